// Package turns runs callers' writes so that none fails because of another.
//
// A write reads a key and then changes it, provided that it is still as it was read. Of
// many such writes at once only one succeeds. So within a process the writes to one key
// take turns, and a write that loses to another process waits and tries again.
package turns

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// maxSilence is the longest that a key goes without an answer while the store is up.
// It is twice the longest pause after a conflict.
const maxSilence = 2 * time.Second

// Write is one try. It fails with [retry.ErrConflict] if it lost to another write and
// changed nothing. Contended says that the key has probably just been written.
type Write func(ctx context.Context, contended bool) error

// Turns orders one process's writes. It is safe for concurrent use.
type Turns struct {
	timeout time.Duration
	logger  *slog.Logger

	mu    sync.Mutex
	lines map[string]*line // only for the keys that have callers
}

// line is the callers that want to write one key.
type line struct {
	// turn is full while one of them is writing.
	turn chan struct{}

	// The rest is guarded by Turns.mu.
	callers int
	// answers counts the tries that the store has answered, and answered is when it last did.
	answers  int
	answered time.Time
}

// New returns turns in which a write fails once the store has not answered for timeout.
// No try takes longer than that.
func New(timeout time.Duration, logger *slog.Logger) *Turns {
	return &Turns{timeout: timeout, logger: logger, lines: make(map[string]*line)}
}

// Do runs a write in its turn, and again after each conflict. Waiting for other writes
// does not count towards the timeout, so only ctx limits that. Processes take no turns
// with each other: one that writes a key without a pause can keep a slower one waiting.
func (t *Turns) Do(ctx context.Context, key string, write Write) error {
	c := t.join(key)
	defer t.leave(key)
	if err := c.awaitTurn(ctx); err != nil {
		return c.explain(ctx, err)
	}
	defer func() { <-c.line.turn }()
	warnAt := time.Now().Add(t.timeout)
	return c.explain(ctx, retry.While(ctx, isConflict, func() error {
		if time.Now().After(warnAt) {
			t.logger.Warn("a write is still waiting, because other processes keep writing the same key", "key", key)
			warnAt = time.Now().Add(t.timeout)
		}
		return c.try(ctx, write)
	}))
}

func (t *Turns) join(key string) call {
	t.mu.Lock()
	defer t.mu.Unlock()
	l := t.lines[key]
	if l == nil {
		l = &line{turn: make(chan struct{}, 1)}
		t.lines[key] = l
	}
	l.callers++
	return call{Turns: t, line: l, began: time.Now(), answersBefore: l.answers}
}

func (t *Turns) leave(key string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.lines[key].callers--; t.lines[key].callers == 0 {
		delete(t.lines, key)
	}
}

// call is one call of [Turns.Do].
type call struct {
	*Turns
	line          *line
	began         time.Time
	answersBefore int
}

// progress returns when the call times out, and whether the store has answered a try
// on its key since it began. Each such answer starts the timeout again.
func (c call) progress() (deadline time.Time, contended bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.line.answers == c.answersBefore {
		return c.began.Add(c.timeout), false
	}
	return c.line.answered.Add(c.timeout), true
}

// silence returns how long the call has seen no answer on its key.
func (c call) silence() time.Duration {
	deadline, _ := c.progress()
	return c.timeout - time.Until(deadline)
}

func (c call) awaitTurn(ctx context.Context) error {
	select {
	case c.line.turn <- struct{}{}: // the usual case, which needs no timer
		return nil
	default:
	}
	for deadline, _ := c.progress(); time.Now().Before(deadline); deadline, _ = c.progress() {
		select {
		case c.line.turn <- struct{}{}:
			return nil
		case <-ctx.Done():
			if silence := c.silence(); silence >= maxSilence {
				return noAnswer(silence)
			}
			return ctx.Err()
		case <-time.After(time.Until(deadline)):
		}
	}
	return noAnswer(c.timeout)
}

func (c call) try(ctx context.Context, write Write) error {
	deadline, contended := c.progress()
	limited, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	err := write(limited, contended)
	switch {
	case answered(err):
		c.mu.Lock()
		defer c.mu.Unlock()
		c.line.answers, c.line.answered = c.line.answers+1, time.Now()
	case ctx.Err() == nil && err == limited.Err(): //nolint:errorlint // only the bare error lacks a cause
		return noAnswer(c.timeout)
	}
	return err
}

func noAnswer(silence time.Duration) error {
	return fmt.Errorf("%w: no answer in %v", backend.ErrUnavailable, silence.Round(time.Second))
}

// isConflict reports whether a try lost to another write, and surely changed nothing.
func isConflict(err error) bool {
	return errors.Is(err, retry.ErrConflict) && !errors.Is(err, backend.ErrOutcomeUnknown)
}

// answered reports whether the store answered a try that ended with err.
func answered(err error) bool {
	return !retry.Transient(err) && !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded)
}

// explain adds the caller's context to the error of a call, if that has ended.
func (c call) explain(ctx context.Context, err error) error {
	if err == nil || ctx.Err() == nil {
		return err
	}
	// A store calls itself unavailable when a context cuts a read short. If it was
	// answering until just now, the time went to other writes.
	_, contended := c.progress()
	if contended && c.silence() < maxSilence && !answered(err) && !errors.Is(err, backend.ErrOutcomeUnknown) {
		err = retry.ErrConflict
	}
	if errors.Is(err, ctx.Err()) {
		return err
	}
	return fmt.Errorf("%w: %w", err, ctx.Err())
}
