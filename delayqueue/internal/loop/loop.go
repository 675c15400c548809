// Package loop runs background work that is idle most of the time.
//
// A loop is a function that is called again and again: when it is woken, and after the
// wait that it last asked for. It has no goroutine between those calls, so a process can
// have thousands of loops.
package loop

import (
	"context"
	"errors"
	"log/slog"
	"math"
	"sync"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// UntilWoken is the wait of a step that has nothing to do at any set time.
const UntilWoken time.Duration = math.MaxInt64

// Step does a loop's work once, and returns how long to wait before the next call. After
// an error the wait is a pause that grows with each error in a row.
type Step func(context.Context) (wait time.Duration, err error)

// Group is loops and goroutines that stop together. It is safe for concurrent use.
type Group struct {
	ctx     context.Context
	cancel  context.CancelFunc
	logger  *slog.Logger
	running sync.WaitGroup

	mu    sync.Mutex // also guards the fields of the loops, and orders running.Add before Stop's wait
	loops []*Loop
}

// NewGroup returns a group that starts no more work once ctx has ended.
func NewGroup(ctx context.Context, logger *slog.Logger) *Group {
	ctx, cancel := context.WithCancel(ctx)
	return &Group{ctx: ctx, cancel: cancel, logger: logger}
}

// Context ends when the group stops.
func (g *Group) Context() context.Context { return g.ctx }

// Stop ends the group's context, and waits for the work that is running.
func (g *Group) Stop() {
	g.mu.Lock()
	g.cancel()
	for _, l := range g.loops {
		l.timer.Stop()
	}
	g.mu.Unlock()
	g.running.Wait()
}

// Go runs f on a goroutine, unless the group has stopped.
func (g *Group) Go(f func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ctx.Err() == nil {
		g.running.Go(f)
	}
}

// Warn logs an error that will be retried. It leaves out errors that stopping has caused,
// and lost races with other writes.
func Warn(ctx context.Context, logger *slog.Logger, message string, err error) {
	if ctx.Err() == nil && !errors.Is(err, retry.ErrConflict) {
		logger.Warn(message, "err", err)
	}
}

// Loop calls one step, never twice at the same time.
type Loop struct {
	group   *Group
	step    Step
	warning string
	timer   *time.Timer
	// woken says that a call of the step is owed.
	running, woken bool
}

// Add returns a loop that does nothing until it is woken. The step's errors are logged
// with the given warning.
func (g *Group) Add(warning string, step Step) *Loop {
	l := &Loop{group: g, step: step, warning: warning}
	l.timer = time.AfterFunc(UntilWoken, l.Wake)
	g.mu.Lock()
	defer g.mu.Unlock()
	l.timer.Stop()
	g.loops = append(g.loops, l)
	return l
}

// Wake makes sure that a call of the step begins after this one. It does not wait.
func (l *Loop) Wake() {
	l.group.mu.Lock()
	defer l.group.mu.Unlock()
	l.woken = true
	if !l.running && l.group.ctx.Err() == nil {
		l.running = true
		l.group.running.Go(l.run)
	}
}

// WakeAfter is Wake after a wait. Use it only before the first call of the step.
func (l *Loop) WakeAfter(wait time.Duration) { l.timer.Reset(wait) }

func (l *Loop) run() {
	ctx := l.group.ctx
	var pause retry.Pause
	for wait := time.Duration(0); l.shouldRunAgain(wait); {
		var err error
		if wait, err = l.step(ctx); err == nil {
			pause = retry.Pause{}
			continue
		}
		Warn(ctx, l.group.logger, l.warning, err)
		pause.Wait(ctx)
		wait = 0
	}
}

// shouldRunAgain reports whether to call the step now. If not, it sets the timer for the next call.
func (l *Loop) shouldRunAgain(wait time.Duration) bool {
	l.group.mu.Lock()
	defer l.group.mu.Unlock()
	switch {
	case l.group.ctx.Err() != nil:
	case l.woken || wait <= 0:
		l.woken = false
		return true
	case wait == UntilWoken:
		l.timer.Stop()
	default:
		l.timer.Reset(wait)
	}
	l.running = false
	return false
}
