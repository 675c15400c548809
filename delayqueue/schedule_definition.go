package delayqueue

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/delayq/delayq/delayqueue/cron"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/schedule"
)

const (
	// A schedule's start and end are within these years.
	firstScheduleYear, lastScheduleYear = 1970, 2199
	maxJitter                           = 365 * 24 * time.Hour
)

// definition checks a schedule, and returns it as it is stored.
func (s Schedule) definition() (schedule.Definition, error) {
	missed, overlap := cmp.Or(s.Missed, MissedOnce), cmp.Or(s.Overlap, OverlapSkip)
	if missed == MissedEach {
		overlap = cmp.Or(s.Overlap, OverlapWait)
	}
	err := cmp.Or(limit.Name("schedule", s.Name), limit.Text("expression", s.Expr), checkPolicies(missed, overlap), s.checkTask(), s.checkTimes())
	if err != nil {
		return schedule.Definition{}, err
	}
	return schedule.Define(layout.Rule{
		Expr: s.Expr, Zone: s.Zone, Missed: string(missed), Overlap: string(overlap),
		Kind: s.Task.Kind, Headers: s.Task.Headers, Payload: s.Task.Payload, Group: s.Task.Group, Priority: s.Task.Priority,
		MaxAttempts: s.Task.MaxAttempts, Timeout: s.Task.Timeout,
		Details: layout.Details{Dialect: string(s.Dialect), Start: layout.TimeOf(s.Start), End: layout.TimeOf(s.End), Jitter: s.Jitter},
	}, s.RunOnCreate)
}

// addQueueDefaults gives a definition the stored defaults, if it needs them.
func (q *Queue) addQueueDefaults(ctx context.Context, d *schedule.Definition) (err error) {
	if d.Details.OwnAttempts || d.Details.OwnTimeout {
		d.QueueDefaults, err = ledger.WithRetries(ctx, q.ledger.Defaults)
	}
	return err
}

// publicSchedule is the inverse of [Schedule.definition].
func publicSchedule(name string, r layout.Rule) Schedule {
	return Schedule{
		Name: name, Expr: r.Written(), Zone: r.Zone, Dialect: cron.Dialect(r.Details.Dialect),
		Start: r.Details.Start.Std(), End: r.Details.End.Std(), Jitter: r.Details.Jitter,
		Missed: MissedPolicy(r.Missed), Overlap: OverlapPolicy(r.Overlap),
		Task: Request{
			Kind: r.Kind, Payload: bytes.Clone(r.Payload), Headers: r.Headers, Group: r.Group, Priority: r.Priority,
			MaxAttempts: r.MaxAttempts, Timeout: r.Timeout,
		},
	}
}

func (s Schedule) checkTimes() error {
	if s.Jitter > maxJitter {
		return fmt.Errorf("%w: the jitter is %v, and the limit is 365 days", ErrInvalid, s.Jitter)
	}
	return cmp.Or(checkYear("start", s.Start), checkYear("end", s.End), limit.NotNegative("the jitter", s.Jitter))
}

func checkYear(what string, t time.Time) error {
	if year := t.UTC().Year(); !t.IsZero() && (year < firstScheduleYear || year > lastScheduleYear) {
		return fmt.Errorf("%w: the %s must be in the years %d to %d, not in %d; leave it out to give none",
			ErrInvalid, what, firstScheduleYear, lastScheduleYear, year)
	}
	return nil
}

func (s Schedule) checkTask() error {
	if r := s.Task; r.ID != "" || r.Delay != 0 || !r.At.IsZero() || !r.NotAfter.IsZero() || r.MaxDelay != 0 || cmp.Or(r.IfExists, RefuseUnfinished) != RefuseUnfinished {
		return fmt.Errorf("%w: each tick sets its task's ID and times, so leave ID, Delay, At, NotAfter, MaxDelay and IfExists unset", ErrInvalid)
	}
	return s.Task.Validate()
}

func checkPolicies(missed MissedPolicy, overlap OverlapPolicy) error {
	switch {
	case !slices.Contains([]MissedPolicy{MissedOnce, MissedEach, MissedSkip}, missed):
		return fmt.Errorf("%w: the policy for missed ticks is once, each or skip, not %.40q", ErrInvalid, missed)
	case !slices.Contains([]OverlapPolicy{OverlapSkip, OverlapWait, OverlapAllow}, overlap):
		return fmt.Errorf("%w: the policy for overlap is skip, wait or allow, not %.40q", ErrInvalid, overlap)
	case missed == MissedEach && overlap == OverlapSkip:
		return fmt.Errorf("%w: overlap skip would drop the ticks that missed each catches up on; use overlap wait or allow", ErrInvalid)
	}
	return nil
}
