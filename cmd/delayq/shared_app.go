package main

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/cmd/delayq/internal/connect"
	"github.com/delayq/delayq/cmd/delayq/internal/env"
	"github.com/delayq/delayq/cmd/delayq/internal/output"
	"github.com/delayq/delayq/cmd/delayq/internal/stderr"
	"github.com/delayq/delayq/delayqueue"
)

const (
	defaultAddress = "127.0.0.1:2379"
	defaultStore   = "etcd://" + defaultAddress
	defaultQueue   = "default"
)

// app holds the global flags, and opens what they name.
type app struct {
	prefix  string
	json    bool
	jsonLog bool
}

// withStore runs work on the store that the flags name, dialled at its first use.
func (a *app) withStore(cmd *cobra.Command, work func(context.Context, backend.Store) error) error {
	return connect.With(cmd.Context(), storeURL(cmd), work)
}

// withQueue runs work on the queue that the flags name.
func (a *app) withQueue(cmd *cobra.Command, work func(context.Context, *delayqueue.Queue) error) error {
	return a.withQueueOptions(cmd, a.queueOptions(cmd), work)
}

// withScheduleQueue is [app.withQueue] for a command that prints the warnings about
// expressions itself, so that the queue must not log them too.
func (a *app) withScheduleQueue(cmd *cobra.Command, work func(context.Context, *delayqueue.Queue) error) error {
	options := a.queueOptions(cmd)
	options.Logger = nil
	return a.withQueueOptions(cmd, options, work)
}

func (a *app) withQueueOptions(cmd *cobra.Command, options delayqueue.Options, work func(context.Context, *delayqueue.Queue) error) error {
	return a.withStore(cmd, func(ctx context.Context, store backend.Store) error {
		q, err := delayqueue.New(store, queueName(cmd), options)
		if err != nil {
			return err
		}
		defer q.Close()
		return work(ctx, q)
	})
}

func (a *app) openQueue(cmd *cobra.Command, store backend.Store, name string) (*delayqueue.Queue, error) {
	return delayqueue.New(store, name, a.queueOptions(cmd))
}

func (a *app) queueOptions(cmd *cobra.Command) delayqueue.Options {
	return delayqueue.Options{Prefix: a.prefix, Logger: stderr.Logger(cmd)}
}

func queueName(cmd *cobra.Command) string {
	return env.Setting(cmd, "queue", defaultQueue)
}

func (a *app) printer(cmd *cobra.Command) *output.Printer {
	return output.New(cmd.OutOrStdout(), a.json)
}

func storeURL(cmd *cobra.Command) string {
	return env.Setting(cmd, "store", defaultStore)
}

func tasksPhrase(count int) string { return numberOf(count, "task") }

func numberOf(count int, noun string) string {
	if count == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", count, noun)
}
