//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
)

// largeCommands runs each command that reads every task.
func (b *bench) largeCommands(ctx context.Context) error {
	store, err := b.largeStore(ctx)
	if err != nil {
		return err
	}
	for _, command := range []string{"list --json", "watch --json --from-revision 1 --no-follow", "replay --json", "export"} {
		args := strings.Fields(command)
		b.reportReader("`"+args[0]+"`", func() (size, error) {
			printed := store.checklist()
			peak, err := b.runCommand(ctx, store.server, args, printed.seeLine)
			return peak, errors.Join(err, printed.err())
		})
	}
	b.reportReader("`doctor`", func() (size, error) {
		want, found := fmt.Sprintf("(%d checked)", store.count), false
		peak, err := b.runCommand(ctx, store.server, []string{"doctor"}, func(line []byte) { found = found || bytes.Contains(line, []byte(want)) })
		if err == nil && !found {
			err = fmt.Errorf("the report does not say %q", want)
		}
		return peak, err
	})
	return nil
}

// runCommand returns the peak memory of a command that must succeed.
func (b *bench) runCommand(ctx context.Context, store *server, args []string, onLine func([]byte)) (size, error) {
	p, err := start(ctx, b.binary, append(args, "--store", store.StoreURL)...)
	if err != nil {
		return 0, err
	}
	for p.lines.Scan() {
		onLine(p.lines.Bytes())
	}
	if err := p.lines.Err(); err != nil {
		p.kill(err)
	}
	err = p.wait()
	return p.peak(), err
}
