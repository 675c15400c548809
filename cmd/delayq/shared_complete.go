package main

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/cmd/delayq/internal/connect"
	"github.com/delayq/delayq/delayqueue"
)

// completionTimeout is how long a press of Tab may wait for the store.
const completionTimeout = time.Second

// plainName matches the names that a shell takes as one word and nothing more. Valid
// names all match, unless they look like a flag, but a store may hold any key.
var plainName = regexp.MustCompile(`^\w[\w.-]*$|^\.[\w.-]+$`)

// nameLister returns names from a store, at least those that start with typed. With an
// error it returns those that it has found.
type nameLister func(ctx context.Context, cmd *cobra.Command, store backend.Store, typed string) ([]string, error)

// addCompletions has the shell complete the names of queues and schedules, for cmd and the commands under it.
func (a *app) addCompletions(cmd *cobra.Command) {
	for _, name := range []string{"queue", "to-queue"} {
		if cmd.LocalFlags().Lookup(name) != nil {
			_ = cmd.RegisterFlagCompletionFunc(name, completeWith(a.queueNames)) // it fails only for a missing flag, or a second time
		}
	}
	if cmd.LocalFlags().Lookup("state") != nil {
		states := []cobra.Completion{"scheduled", "ready", "running", "done", "cancelled", "dead"}
		_ = cmd.RegisterFlagCompletionFunc("state", cobra.FixedCompletions(states, cobra.ShellCompDirectiveNoFileComp)) // as above
	}
	if words := strings.Fields(cmd.Use); cmd.HasParent() && cmd.Parent().Name() == "schedule" && slices.Index(words, "NAME") == 1 {
		cmd.ValidArgsFunction = firstArgumentOnly(completeWith(a.scheduleNames))
	}
	for _, sub := range cmd.Commands() {
		a.addCompletions(sub)
	}
}

func firstArgumentOnly(complete cobra.CompletionFunc) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		if len(args) > 0 {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return complete(cmd, args, typed)
	}
}

func completeWith(list nameLister) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
		ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
		defer cancel()
		var names []string
		// An error would be printed into the line that is being typed. The command itself will report it.
		_ = connect.With(ctx, storeURL(cmd), func(ctx context.Context, store backend.Store) (err error) {
			names, err = list(ctx, cmd, store, typed)
			return err
		})
		names = slices.DeleteFunc(names, func(name string) bool { return !strings.HasPrefix(name, typed) || !plainName.MatchString(name) })
		return names, cobra.ShellCompDirectiveNoFileComp
	}
}

func (a *app) queueNames(ctx context.Context, _ *cobra.Command, store backend.Store, _ string) ([]string, error) {
	return delayqueue.Queues(ctx, store, delayqueue.Options{Prefix: a.prefix})
}

func (a *app) scheduleNames(ctx context.Context, cmd *cobra.Command, store backend.Store, typed string) (names []string, _ error) {
	q, err := delayqueue.New(store, queueName(cmd), delayqueue.Options{Prefix: a.prefix})
	if err != nil {
		return nil, err
	}
	defer q.Close()
	// Names come in order, so those that match are together, and after typed without its last byte.
	for schedule, err := range q.SchedulesAfter(ctx, typed[:max(len(typed)-1, 0)]) {
		if err != nil || schedule.Name > typed && !strings.HasPrefix(schedule.Name, typed) {
			return names, err
		}
		names = append(names, schedule.Name)
	}
	return names, nil
}
