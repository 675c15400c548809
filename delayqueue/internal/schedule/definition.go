package schedule

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/cron"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// Definition is what an owner asks a schedule to be, in the form in which it is stored.
type Definition struct {
	layout.Rule
	Parsed      *cron.Expr
	RunOnCreate bool
	// QueueDefaults matter only if the rule has a value of its own that equals the built-in one.
	QueueDefaults layout.Defaults
}

// Define checks the times of a rule whose expression is as its owner wrote it. It then decides how
// the rule is stored: in a form that release 1 ticks rightly if there is one, and else as extended.
func Define(rule layout.Rule, runOnCreate bool) (Definition, error) {
	rule = asStored(rule)
	details := &rule.Details
	expr, err := cron.ParseDialect(rule.Expr, rule.Zone, cron.Dialect(details.Dialect))
	if err != nil {
		return Definition{}, err
	}
	plain, hasPlain := expr.Plain()
	rule.Extended = !hasPlain || details.Start != 0 || details.End != 0
	if details.Dialect != "" {
		details.Expr, rule.Zone = rule.Expr, expr.Zone().String()
		if !rule.Extended {
			rule.Expr = plain
		}
	}
	d := Definition{Rule: rule, Parsed: expr, RunOnCreate: runOnCreate}
	return d, cmp.Or(d.checkWindow(), d.checkJitter())
}

func (d Definition) checkWindow() error {
	start, end := d.Details.Start, d.Details.End
	switch {
	case start != 0 && end != 0 && end < start:
		return fmt.Errorf("%w: the end, %s, is before the start, %s; correct one of them",
			backend.ErrInvalid, end.Std().Format(time.RFC3339), start.Std().Format(time.RFC3339))
	case start != 0 && (Schedule{}).with(d).after(start-1) == 0:
		return fmt.Errorf("%w: %q has no tick between its start and its end; check them, and note that a date alone means 00:00", backend.ErrInvalid, d.Written())
	}
	return nil
}

func (d Definition) checkJitter() error {
	if d.Details.Jitter == 0 {
		return nil
	}
	if gap, found := d.Parsed.ShortestGap(d.Details.Jitter); found {
		return fmt.Errorf("%w: the jitter is %v, and %q has ticks that are %v apart; make the jitter shorter than that",
			backend.ErrInvalid, d.Details.Jitter, d.Written(), gap)
	}
	return nil
}

// with returns the schedule under another rule, with all else as it was.
func (s Schedule) with(d Definition) Schedule {
	d.Details.Set, d.Details.Unknown = cmp.Or(d.Details.Set, s.Details.Set), s.Details.Unknown
	s.Rule, s.Expr = d.Rule, d.Parsed
	return s
}

// ResultOf returns the schedule that a step of [Put] leaves.
func (s Schedule) ResultOf(d Definition, step Step) Schedule {
	s.Schedule, s.Expr = *step.Next, d.Parsed
	return s
}

// Warning is [cron.Expr.Warning] for the expression as its owner wrote it.
func (s Schedule) Warning() string {
	if s.Details.Dialect != "" {
		return ""
	}
	return s.Expr.Warning()
}

// Differences names the fields of a usable schedule that a definition would change, as JSON does.
func (s Schedule) Differences(d Definition) (fields []string) {
	next := s.with(d)
	was, given := AsGiven(s.Rule), AsGiven(next.Rule)
	for _, field := range []struct {
		name string
		same bool
	}{
		{"expr", s.Written() == next.Written()},
		{"zone", s.Expr.Zone().String() == next.Expr.Zone().String()},
		{"dialect", s.Details.Dialect == next.Details.Dialect},
		{"start", s.Details.Start == next.Details.Start},
		{"end", s.Details.End == next.Details.End},
		{"jitter", s.Details.Jitter == next.Details.Jitter},
		{"missed", s.Missed == next.Missed},
		{"overlap", s.Overlap == next.Overlap},
		{"kind", s.Kind == next.Kind},
		{"payload", bytes.Equal(s.Payload, next.Payload)},
		{"headers", maps.Equal(s.Headers, next.Headers)},
		{"group", s.Group == next.Group},
		{"priority", s.Priority == next.Priority},
		{"max_attempts", sameLimit(was.MaxAttempts, given.MaxAttempts, d.QueueDefaults.MaxAttempts, builtInAttempts)},
		{"timeout", sameLimit(was.Timeout, given.Timeout, d.QueueDefaults.Timeout, layout.BuiltIn().Timeout)},
		{"set", s.Details.Set == next.Details.Set},
	} {
		if !field.same {
			fields = append(fields, field.name)
		}
	}
	return fields
}
