package delayqueue

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"
	"fmt"
	"slices"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/parallel"
	"github.com/delayq/delayq/delayqueue/internal/schedule"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// ApplySchedules makes the stored schedules of a set match a list. Every replica may call it as
// it starts. Each schedule is stored as by [Queue.PutSchedule], so the same list again writes
// nothing. A schedule that is in no set joins this one.
//
// A version below the set's changes nothing and is no error; see [ApplyResult.Outdated]. So an
// old replica cannot undo a deployment, and calls that overlap end on the highest version.
//
// The whole list is checked before anything is written. A bad schedule, a repeated name and a
// name that another set owns give a [*SetError]. The writes are not one transaction: after
// any other error, call it again to finish.
func (q *Queue) ApplySchedules(ctx context.Context, set ScheduleSet, options ApplyOptions) (ApplyResult, error) {
	result := ApplyResult{Set: set.name(), Version: set.Version}
	applied, err := q.applySchedules(ctx, set, options)
	if result.Outdated = errors.Is(err, ledger.ErrSetTaken); result.Outdated {
		applied = nil
		result.Version, err = q.setVersion(ctx, set.name())
	}
	if err != nil {
		return ApplyResult{}, fail("apply schedules", set.name(), err)
	}
	result.Schedules = append([]AppliedSchedule{}, applied...)
	for _, s := range applied {
		q.warnOfExpr(s.Name, s.Warning)
	}
	return result, nil
}

// applyCall is one call of [Queue.ApplySchedules].
type applyCall struct {
	queue   *Queue
	set     ScheduleSet
	options ApplyOptions
	// definitions are in the order of set.Schedules.
	definitions []schedule.Definition
}

func (q *Queue) applySchedules(ctx context.Context, set ScheduleSet, options ApplyOptions) ([]AppliedSchedule, error) {
	definitions, err := set.definitions()
	if err != nil {
		return nil, err
	}
	if len(definitions) == 0 && options.Prune && !options.AllowEmpty && !options.DryRun {
		return nil, fmt.Errorf("%w; set AllowEmpty if you mean that", ErrEmptySet)
	}
	for i := range definitions {
		if err := q.addQueueDefaults(ctx, &definitions[i]); err != nil {
			return nil, err
		}
	}
	version, err := q.setVersion(ctx, set.name())
	if err != nil {
		return nil, err
	}
	if version > set.Version && !options.ResetVersion {
		return nil, ledger.ErrSetTaken
	}
	a := applyCall{q, set, options, definitions}
	plan, err := a.plan(ctx)
	if err != nil || options.DryRun || version == set.Version && !slices.ContainsFunc(plan, AppliedSchedule.needsWrite) {
		return plan, err
	}
	writer, err := q.takeSet(ctx, set.name(), layout.Set{Version: set.Version, Digest: a.digest()}, options.ResetVersion)
	if err != nil {
		return nil, err
	}
	// Another list may have been written until the set was taken, so the first plan may be out of date.
	if plan, err = a.plan(ctx); err != nil {
		return nil, err
	}
	return plan, a.write(ctx, writer, plan)
}

func (q *Queue) setVersion(ctx context.Context, name string) (int64, error) {
	return ledger.WithRetries(ctx, func(ctx context.Context) (int64, error) {
		set, _, err := q.ledger.ReadSet(ctx, name)
		return set.Version, err
	})
}

func (q *Queue) takeSet(ctx context.Context, name string, set layout.Set, evenIfLower bool) (writer ledger.SetWriter, err error) {
	err = q.inTurn(ctx, q.ledger.Keys.Set.Key(name), func(ctx context.Context) (err error) {
		writer, err = q.ledger.TakeSet(ctx, name, set, evenIfLower)
		return err
	})
	return writer, err
}

// digest is the same for two lists of the same schedules, in any order.
func (a applyCall) digest() string {
	var all [sha256.Size]byte
	for i, d := range a.definitions {
		one := sha256.Sum256(slices.Concat([]byte(a.set.Schedules[i].Name), d.EncodeDetails(), layout.Schedule{Rule: d.Rule}.Encode()))
		subtle.XORBytes(all[:], all[:], one[:])
	}
	return hex.EncodeToString(all[:])
}

// plan compares the list with the stored schedules.
func (a applyCall) plan(ctx context.Context) ([]AppliedSchedule, error) {
	plan, missing := make([]AppliedSchedule, len(a.definitions)), make(map[string]int, len(a.definitions))
	for i, s := range a.set.Schedules {
		missing[s.Name] = i
	}
	var refused SetError
	planListed := func(i int, s schedule.Schedule) {
		var err error
		if plan[i], err = planPut(s, a.definitions[i], a.queue.ledger.Now()); err != nil {
			refused.add(i, s.Name, err)
		}
	}
	for s, err := range a.queue.ledger.Schedules(ctx, "") {
		if err != nil {
			return nil, err
		}
		switch i, listed := missing[s.Name]; {
		case listed:
			delete(missing, s.Name)
			planListed(i, s)
		case s.Details.Set == a.set.name() && a.options.Prune:
			plan = append(plan, appliedSchedule(s, ApplyPruned, a.queue.ledger.Now()))
		case s.Details.Set == a.set.name():
			plan = append(plan, appliedSchedule(s, ApplyKept, a.queue.ledger.Now()))
		}
	}
	for name, i := range missing {
		planListed(i, schedule.Schedule{Name: name})
	}
	slices.SortFunc(refused.Problems, func(a, b SetProblem) int { return cmp.Compare(a.Index, b.Index) })
	return plan, refused.orNil()
}

// planPut works out what a put would make of a schedule.
func planPut(s schedule.Schedule, d schedule.Definition, now layout.Time) (applied AppliedSchedule, _ error) {
	switch step, err := schedule.Put(d)(s, now); {
	case errors.Is(err, state.ErrNoChange):
		applied = appliedSchedule(s, ApplyUnchanged, now)
	case err != nil:
		return applied, err
	case s.Revision == 0:
		applied = appliedSchedule(s.ResultOf(d, step), ApplyAdded, now)
	default:
		applied = appliedSchedule(s.ResultOf(d, step), ApplyChanged, now)
		if s.Usable() == nil {
			applied.Fields = s.Differences(d)
		}
	}
	applied.Warning = d.Parsed.Warning()
	return applied, nil
}

func appliedSchedule(s schedule.Schedule, action ApplyAction, now layout.Time) AppliedSchedule {
	applied := AppliedSchedule{Name: s.Name, Action: action}
	if s.Expr != nil {
		applied.Zone, applied.Next, applied.Paused, applied.Ended = s.Expr.Zone().String(), s.NextTicks(nextTicksShown), s.Paused, s.Ended(now)
	}
	return applied
}

func (s AppliedSchedule) needsWrite() bool {
	return s.Action != ApplyUnchanged && s.Action != ApplyKept
}

// write carries out a plan, many schedules at once.
func (a applyCall) write(ctx context.Context, writer ledger.SetWriter, plan []AppliedSchedule) error {
	q, writes := a.queue, parallel.NewInserts(ctx)
	for i, s := range plan {
		if !s.needsWrite() {
			continue
		}
		transition, size := schedule.Prune(a.set.name()), 0
		if s.Action != ApplyPruned {
			d := a.definitions[i]
			transition, size = schedule.Put(d), limit.Memory(d.Payload, d.Headers)
		}
		err := writes.Start(size, func() error {
			err := q.inTurn(ctx, q.ledger.Keys.Schedule.Key(s.Name), func(ctx context.Context) error {
				return writer.UpdateSchedule(ctx, s.Name, transition)
			})
			if err == nil || errors.Is(err, state.ErrNoChange) {
				return nil
			}
			return fmt.Errorf("schedule %q: %w", s.Name, err)
		})
		if err != nil {
			return cmp.Or(writes.Wait(), err)
		}
	}
	return writes.Wait()
}
