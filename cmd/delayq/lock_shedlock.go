package main

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/connect"
	"github.com/delayq/delayq/cmd/delayq/internal/parse"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/lock"
	"github.com/delayq/delayq/delayqueue/lock/shedlock"
)

// shedlockFlags say where Java's ShedLock keeps its locks.
type shedlockFlags struct {
	url   string
	table shedlock.TableOptions
	keys  shedlock.RedisOptions
}

func (f *shedlockFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.Var(parse.Into(&f.url, parse.NonEmpty), "shedlock", "take ShedLock's lock at a postgres://, mysql:// or redis:// `URL` (default $DELAYQ_SHEDLOCK)")
	flags.Var(parse.Into(&f.table.Table, parse.NonEmpty), "shedlock-table", "ShedLock's SQL `TABLE` (default shedlock)")
	flags.Var(parse.Into(&f.keys.Prefix, parse.NonEmpty), "shedlock-prefix", "the `PREFIX` of ShedLock's Redis keys (default job-lock)")
	flags.Var(parse.Into(&f.keys.Environment, parse.NonEmpty), "shedlock-environment", "the `ENVIRONMENT` in ShedLock's Redis keys (default \"default\")")
}

// given counts any of the flags, so that a forgotten URL is an error and not a lock
// that Java cannot see.
func (f *shedlockFlags) given() bool { return *f != shedlockFlags{} || shedlockURL.Text(f.url) != "" }

// run calls job while it holds one of ShedLock's locks.
func (f *shedlockFlags) run(ctx context.Context, name string, options lock.Options, job func(context.Context, int64) error) error {
	if err := options.Validate(name); err != nil {
		return err
	}
	connecting, cancel := context.WithTimeout(ctx, connect.AnswerTimeout)
	defer cancel()
	server, err := f.open(connecting)
	if err != nil {
		return err
	}
	defer server.Close()

	err = shedlock.Run(ctx, server.store, name, options, job)
	if errors.Is(err, delayqueue.ErrUnavailable) {
		return errors.New(err.Error()) // the advice for that cause is about --store
	}
	return err
}
