package main

import (
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/cmd/delayq/internal/failure"
	"github.com/delayq/delayq/cmd/delayq/internal/files"
	"github.com/delayq/delayq/cmd/delayq/internal/parse"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/when"
)

func addZoneFlag(cmd *cobra.Command, zone **time.Location) {
	cmd.Flags().Var(parse.Into(zone, when.Zone), "zone", "the `ZONE` of a time without an offset, such as Europe/Berlin")
}

// dueFlags say when a task is due.
type dueFlags struct {
	in   time.Duration
	at   string
	zone *time.Location
}

func (f *dueFlags) add(cmd *cobra.Command) {
	cmd.Flags().Var(parse.Into(&f.in, when.Duration), "in", "due after a `DURATION` such as 90s, 1h30m or 7d")
	cmd.Flags().Var(parse.Into(&f.at, parse.NonEmpty), "at", "due at a `TIME`: RFC 3339, or Unix seconds or milliseconds")
	addZoneFlag(cmd, &f.zone)
}

// resolve returns the due time, which is now if no flag was given.
func (f *dueFlags) resolve(cmd *cobra.Command) (time.Time, error) {
	switch {
	case f.at != "" && cmd.Flags().Changed("in"):
		return time.Time{}, failure.Invalid("give --in or --at, not both")
	case f.at == "" && f.zone != nil:
		return time.Time{}, failure.Invalid("--zone goes with --at")
	case f.at == "":
		return time.Now().Add(f.in), nil
	}
	return flagTime("at", f.at, f.zone, when.Time)
}

// flagTime reads the value of a flag. It returns the zero time only for no text.
func flagTime(flag, text string, zone *time.Location, read func(string, *time.Location) (time.Time, error)) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	at, err := read(text, zone)
	if err != nil {
		return at, failure.Invalid("--%s %q: %w", flag, text, err)
	}
	if at.IsZero() { // the library would take it for no time at all
		return at, failure.Invalid("--%s %q is before 1970", flag, text)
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
	flags.Var(parse.Into(&r.Headers, addHeader), "header", "a header as `NAME=VALUE`; may be repeated")
	flags.Var(parse.Into(&r.Group, parse.NonEmpty), "group", "the task's `GROUP`, such as a tenant; 'delayq group' sets its limits")
	flags.Var(parse.Into(&r.Priority, parse.Priority), "priority", "a number `N` from -100 to 100; of the due tasks, a higher one goes first (default 0)")
	flags.Var(parse.Into(&r.MaxAttempts, parse.PositiveInt), "attempts", "give up after `N` failed attempts (default: the queue's, or 25)")
	flags.Var(parse.Into(&r.Timeout, parse.PositiveDuration), "timeout", "the `DURATION` that one attempt may take (default: the queue's, or 30m)")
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
	cmd.Flags().Var(parse.Into(&f.state, parse.NonEmpty), "state", "only tasks in a `STATE`: scheduled, ready, running, done, cancelled or dead")
	cmd.Flags().Var(parse.Into(&f.lastError, parse.NonEmpty), "error", "only tasks whose last error contains `TEXT`, which may be as 'delayq errors' prints it")
	f.addFor(cmd, "tasks due")
}

// addFor adds the flags that select events too. An empty value is refused, since it
// would widen the selection.
func (f *filterFlags) addFor(cmd *cobra.Command, timed string) {
	flags := cmd.Flags()
	flags.Var(parse.Into(&f.kind, parse.NonEmpty), "kind", "only tasks of a `KIND`")
	flags.Var(parse.Into(&f.group, parse.NonEmpty), "group", "only tasks whose group matches a `PATTERN`: a name, or a prefix that ends in *")
	flags.Var(parse.Into(&f.priority, parse.Optional(parse.Priority)), "priority", "only tasks of priority `N`")
	flags.Var(parse.Into(&f.idPrefix, parse.NonEmpty), "id-prefix", "only tasks whose ID starts with `TEXT`")
	flags.Var(parse.Into(&f.since, parse.NonEmpty), "since", "only "+timed+" at or after a `TIME`, or a duration ago")
	flags.Var(parse.Into(&f.until, parse.NonEmpty), "until", "only "+timed+" before a `TIME`, or a duration ago")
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
		return at, failure.Invalid("--%s %q: %w", flag, text, err)
	}
	return at, nil
}

// arguments accepts from least to most arguments. Its error quotes none, since a
// stray one may be a URL with a password.
func arguments(least, most int, wanted string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("%s takes %s, and was given %d", cmd.Name(), wanted, len(args))
		}
		return nil
	}
}

var (
	noArguments     = arguments(0, 0, "no arguments")
	oneID           = arguments(1, 1, "one task ID")
	oneFile         = arguments(1, 1, "one file")
	oneOptionalFile = arguments(0, 1, "at most one file")
)

func pathOrDash(args []string) string {
	if len(args) == 0 {
		return "-"
	}
	return args[0]
}

// readPayload returns the optional argument, or standard input if that is "-".
func readPayload(cmd *cobra.Command, args []string) ([]byte, error) {
	switch {
	case len(args) == 0:
		return nil, nil
	case args[0] != "-":
		return []byte(args[0]), nil
	}
	in, err := files.Open(cmd, "-")
	if err != nil {
		return nil, err
	}
	defer in.Close()
	payload, err := io.ReadAll(io.LimitReader(in, delayqueue.MaxPayload+1))
	if err != nil {
		return nil, fmt.Errorf("read the payload: %w", err)
	}
	if len(payload) > delayqueue.MaxPayload {
		return nil, failure.Invalid("the payload is over the limit of %d bytes (%d KiB); store it elsewhere and pass a reference",
			delayqueue.MaxPayload, delayqueue.MaxPayload>>10)
	}
	return payload, nil
}
