package delayqueue

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/retention"
	"github.com/delayq/delayq/delayqueue/internal/state"
	"github.com/delayq/delayq/delayqueue/internal/wire"
)

// Settings are a queue's stored settings, with the built-in value for each one that is not stored. They are
// the same for all processes, so they do not show this process's [Options].
type Settings struct {
	_ [0]func() // not comparable, so that it can gain any field

	Queue string
	// MaxAttempts and Timeout are for a [Request] that has none.
	MaxAttempts int
	Timeout     time.Duration
	// Retention is for a process that has no [Options.Retention].
	Retention time.Duration
	// MaxRetained is set by [Options.MaxRetained].
	MaxRetained int
	Stored      StoredSettings
	Paused      bool
	// Deleting says that a [Queue.Delete] is under way, or was interrupted.
	Deleting bool
}

// StoredSettings says which values of [Settings] are stored. The others are built in.
type StoredSettings struct {
	MaxAttempts bool `json:"max_attempts"`
	Timeout     bool `json:"timeout"`
	Retention   bool `json:"retention"`
	MaxRetained bool `json:"max_retained"`
}

// MarshalJSON writes the fields in snake case, and durations as text such as "30m0s".
func (s Settings) MarshalJSON() ([]byte, error) {
	return json.Marshal(wire.Settings[StoredSettings]{
		Queue: s.Queue, MaxAttempts: s.MaxAttempts, Timeout: s.Timeout.String(), Retention: s.Retention.String(),
		MaxRetained: s.MaxRetained, Stored: s.Stored, Paused: s.Paused, Deleting: s.Deleting,
	})
}

// Settings reads the queue's settings. A queue that holds nothing has the built-in ones.
func (q *Queue) Settings(ctx context.Context) (Settings, error) {
	stored, err := q.ledger.Settings(ctx)
	if err != nil {
		return Settings{}, fail("read settings", "", err)
	}
	own, all := stored.Defaults, stored.Defaults.Or(layout.BuiltIn())
	return Settings{
		Queue: q.name, MaxAttempts: all.MaxAttempts, Timeout: all.Timeout, Retention: all.Retention,
		MaxRetained: cmp.Or(stored.MaxRetained, retention.DefaultCap), Paused: stored.Paused, Deleting: stored.Deleting,
		Stored: StoredSettings{
			MaxAttempts: own.MaxAttempts != 0, Timeout: own.Timeout != 0, Retention: own.Retention != 0, MaxRetained: stored.MaxRetained != 0,
		},
	}, nil
}

// DefaultsChange says which of a queue's defaults to change. A nil field stays as it is, and a
// zero value goes back to the built-in default.
type DefaultsChange struct {
	_ [0]func() // not comparable, so that it can gain any field

	MaxAttempts *int
	Timeout     *time.Duration
	// Retention is from a minute to 100 years.
	Retention *time.Duration
}

// SetDefaults stores defaults in the queue, for all processes. A value in a [Request], a [Schedule] or
// [Options] is still used in place of the default. Concurrent calls do not undo each other's fields.
//
// This Queue uses them at once, and any other within five seconds. Tasks that are stored keep their
// attempts and timeout, and those that have finished keep their retention. Release 1 ignores them.
func (q *Queue) SetDefaults(ctx context.Context, change DefaultsChange) error {
	if change.MaxAttempts == nil && change.Timeout == nil && change.Retention == nil {
		return fail("set defaults", "", fmt.Errorf("%w: give the attempts, the timeout or the retention", ErrInvalid))
	}
	err := checkDefaults(change.applyTo(layout.Defaults{}))
	if err == nil {
		err = q.updateDefaults(ctx, change.applyTo)
	}
	return fail("set defaults", "", err)
}

func (q *Queue) updateDefaults(ctx context.Context, change func(layout.Defaults) layout.Defaults) error {
	return q.inTurn(ctx, q.ledger.Keys.Defaults, func(ctx context.Context) error { return q.ledger.UpdateDefaults(ctx, change) })
}

func (c DefaultsChange) applyTo(d layout.Defaults) layout.Defaults {
	d.MaxAttempts = *cmp.Or(c.MaxAttempts, &d.MaxAttempts)
	d.Timeout = *cmp.Or(c.Timeout, &d.Timeout)
	d.Retention = *cmp.Or(c.Retention, &d.Retention)
	return d
}

func checkDefaults(d layout.Defaults) error {
	if d.Retention > state.MaxDelay {
		return fmt.Errorf("%w: the retention is %v, and the limit is 100 years", ErrInvalid, d.Retention)
	}
	return cmp.Or(
		limit.NotNegative("the number of attempts", d.MaxAttempts),
		limit.NotNegative("the timeout", d.Timeout),
		limit.AtLeast("the retention", cmp.Or(d.Retention, state.MinRetention), state.MinRetention),
	)
}
