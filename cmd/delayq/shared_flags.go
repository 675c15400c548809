package main

import (
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/when"
)

func addZoneFlag(cmd *cobra.Command, zone **time.Location) {
	cmd.Flags().Var(parsed(zone, when.Zone), "zone", "the `ZONE` of a time without an offset, such as Europe/Berlin")
}

// dueFlags say when a task is due.
type dueFlags struct {
	in   time.Duration
	at   string
	zone *time.Location
}

func (f *dueFlags) add(cmd *cobra.Command) {
	cmd.Flags().Var(parsed(&f.in, when.Duration), "in", "due after a `DURATION` such as 90s, 1h30m or 7d")
	cmd.Flags().Var(parsed(&f.at, nonEmpty), "at", "due at a `TIME`: RFC 3339, or Unix seconds or milliseconds")
	addZoneFlag(cmd, &f.zone)
}

// resolve returns the due time, which is now if no flag was given.
func (f *dueFlags) resolve(cmd *cobra.Command) (time.Time, error) {
	switch {
	case f.at != "" && cmd.Flags().Changed("in"):
		return time.Time{}, invalid("give --in or --at, not both")
	case f.at == "" && f.zone != nil:
		return time.Time{}, invalid("--zone goes with --at")
	case f.at == "":
		return time.Now().Add(f.in), nil
	}
	return flagTime("at", f.at, f.zone)
}

// flagTime reads the value of a flag. It returns the zero time only for no text.
func flagTime(flag, text string, zone *time.Location) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	at, err := when.Time(text, zone)
	if err != nil {
		return at, invalid("--%s %q: %w", flag, text, err)
	}
	if at.IsZero() { // the library would take it for no time at all
		return at, invalid("--%s %q is before 1970", flag, text)
	}
	return at, nil
}

// addTaskFlags adds the flags that describe a task, apart from its ID and time.
func addTaskFlags(cmd *cobra.Command, r *delayqueue.Request) {
	addHeader := func(text string) (map[string]string, error) {
		name, value, found := strings.Cut(text, "=")
		if !found {
			return nil, errors.New("write NAME=VALUE")
		}
		r.Headers[name] = value
		return r.Headers, nil
	}
	r.Headers = map[string]string{}
	flags := cmd.Flags()
	flags.StringVar(&r.Kind, "kind", "", "the task's `KIND`, which chooses its handler")
	flags.Var(parsed(&r.Headers, addHeader), "header", "a header as `NAME=VALUE`; may be repeated")
	flags.Var(parsed(&r.Group, nonEmpty), "group", "the task's `GROUP`, such as a tenant; 'delayq group' sets its limits")
	flags.Var(parsed(&r.Priority, priority), "priority", "a number `N` from -100 to 100; of the due tasks, a higher one goes first (default 0)")
	flags.Var(parsed(&r.MaxAttempts, positiveInt), "attempts", "give up after `N` failed attempts (default: the queue's, or 25)")
	flags.Var(parsed(&r.Timeout, positiveDuration), "timeout", "the `DURATION` that one attempt may take (default: the queue's, or 30m)")
}

// filterFlags select tasks.
type filterFlags struct {
	state, kind, idPrefix string
	group, lastError      string
	priority              *int
	since, until          string
	zone                  *time.Location
}

func (f *filterFlags) add(cmd *cobra.Command) {
	cmd.Flags().Var(parsed(&f.state, nonEmpty), "state", "only tasks in a `STATE`: scheduled, ready, running, done, cancelled or dead")
	cmd.Flags().Var(parsed(&f.lastError, nonEmpty), "error", "only tasks whose last error contains `TEXT`, which may be as 'delayq errors' prints it")
	f.addFor(cmd, "tasks due")
}

// addFor adds the flags that select events too. An empty value is refused, since it
// would widen the selection.
func (f *filterFlags) addFor(cmd *cobra.Command, timed string) {
	flags := cmd.Flags()
	flags.Var(parsed(&f.kind, nonEmpty), "kind", "only tasks of a `KIND`")
	flags.Var(parsed(&f.group, nonEmpty), "group", "only tasks whose group matches a `PATTERN`: a name, or a prefix that ends in *")
	flags.Var(parsed(&f.priority, optional(priority)), "priority", "only tasks of priority `N`")
	flags.Var(parsed(&f.idPrefix, nonEmpty), "id-prefix", "only tasks whose ID starts with `TEXT`")
	flags.Var(parsed(&f.since, nonEmpty), "since", "only "+timed+" at or after a `TIME`, or a duration ago")
	flags.Var(parsed(&f.until, nonEmpty), "until", "only "+timed+" before a `TIME`, or a duration ago")
	addZoneFlag(cmd, &f.zone)
}

func (f *filterFlags) resolve() (filter delayqueue.Filter, err error) {
	filter = delayqueue.Filter{State: delayqueue.State(f.state), Kind: f.kind, IDPrefix: f.idPrefix, Group: f.group, Priority: f.priority, Error: f.lastError}
	if filter.Since, err = f.bound("since", f.since); err != nil {
		return filter, err
	}
	filter.Until, err = f.bound("until", f.until)
	return filter, err
}

func (f *filterFlags) bound(flag, text string) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	at, err := when.TimeOrAgo(text, f.zone, time.Now())
	if err != nil {
		return at, invalid("--%s %q: %w", flag, text, err)
	}
	return at, nil
}
