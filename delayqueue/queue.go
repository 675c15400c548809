package delayqueue

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/consumer"
	"github.com/delayq/delayq/delayqueue/internal/format"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/state"
	"github.com/delayq/delayq/delayqueue/internal/turns"
	"github.com/delayq/delayq/delayqueue/internal/waiters"
)

// DefaultPrefix is "/delayq", where the keys go unless [Options] says otherwise.
const DefaultPrefix = limit.DefaultPrefix

// Options are a queue's settings in this process. The zero value is the default.
type Options struct {
	// Prefix is the start of every key. The default is [DefaultPrefix].
	Prefix string
	// Retention is how long a task that this process finishes as done or
	// cancelled can still be read, a minute at least. The default is what the queue
	// has stored with [Queue.SetDefaults], or else 24 hours. It ends sooner if the store
	// runs short of space. Dead tasks are kept until they are purged.
	Retention time.Duration
	// MaxRetained is the most done and cancelled tasks that the queue keeps. Above that number the oldest
	// are deleted early, but never within a minute of finishing. It is stored in the queue when this
	// process first consumes or finishes a task, and then holds for all processes. Zero leaves the stored
	// value, which is 200,000 at first.
	MaxRetained int
	// StayJoined is for a server that calls [Queue.Receive], and may be the queue's only consumer. It keeps
	// this process a consumer while its deliveries wait for their answers. Schedules then tick and missed
	// deadlines fail their attempts, even while nobody calls Receive. It has no effect while the queue has
	// a consumer with handlers.
	StayJoined bool
	// Logger takes the queue's logs, which hold no payloads. Nil is silent.
	Logger *slog.Logger
	// Clock is the wall clock that due times are set and judged by. The default is
	// [time.Now]. It is for tests of skew and jumps; for fake time use synctest.
	Clock func() time.Time
}

// Queue is a named set of tasks in a store. It is safe for concurrent use, and
// concurrent writes share commits, so use one Queue for a name in each process.
type Queue struct {
	name     string
	ledger   *ledger.Ledger
	turns    *turns.Turns
	logger   *slog.Logger
	receiver *consumer.Receiver
	waiters  *waiters.Waiters
	// stayJoined is from the [Options].
	stayJoined bool

	// open ends when Close is called.
	open      context.Context
	close     context.CancelFunc
	mu        sync.Mutex // orders consumers.Add before Close's wait
	consumers sync.WaitGroup
}

// New returns the queue with a name: 1 to 64 letters, digits, ".", "_" and "-".
// It does not touch the store, and a queue needs no creating.
func New(store backend.Store, name string, options Options) (*Queue, error) {
	prefix, err := limit.Prefix(options.Prefix)
	err = cmp.Or(
		err,
		limit.Name("queue", name),
		limit.AtLeast("Retention", cmp.Or(options.Retention, state.MinRetention), state.MinRetention),
		limit.NotNegative("MaxRetained", options.MaxRetained),
	)
	if store == nil {
		err = fmt.Errorf("%w: the store is nil", ErrInvalid)
	}
	if err != nil {
		return nil, fail("open queue", "", err)
	}
	q := &Queue{name: name, logger: cmp.Or(options.Logger, slog.New(slog.DiscardHandler)).With("queue", name)}
	q.ledger = ledger.New(store, layout.NewKeys(prefix, name), ledger.Options{
		Retention: options.Retention, MaxRetained: options.MaxRetained, Logger: q.logger,
	})
	q.stayJoined = options.StayJoined
	q.turns = turns.New(writeTimeout, q.logger)
	if options.Clock != nil {
		q.ledger.Clock = options.Clock
	}
	defaults, _ := ConsumeOptions{}.config()
	q.receiver = consumer.NewReceiver(q.ledger, defaults, q.runConsumer)
	q.waiters = waiters.New(q.ledger, q.logger)
	q.open, q.close = context.WithCancel(context.Background())
	return q, nil
}

// Name returns the queue's name.
func (q *Queue) Name() string { return q.name }

// Close stops the queue's watchers and consumers, and waits for the consumers to
// drain. Later writes fail with [ErrClosed]. It leaves the store open, and
// closing twice is safe.
func (q *Queue) Close() error {
	q.mu.Lock()
	q.close()
	q.mu.Unlock()
	q.consumers.Wait()
	q.waiters.Close()
	q.ledger.Close()
	return nil
}

// whileOpen returns a context that also ends when the queue is closed.
func (q *Queue) whileOpen(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(q.open, func() { cancel(ErrClosed) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// Pause stops the queue's consumers from claiming, from the moment that it returns until [Queue.Resume].
// Claimed tasks run, and tasks can still be enqueued and become due. Pausing twice is no error.
func (q *Queue) Pause(ctx context.Context) error { return fail("pause", "", q.setPaused(ctx, true)) }

// Resume ends a pause, if there is one. The tasks that became due meanwhile are taken oldest first.
func (q *Queue) Resume(ctx context.Context) error { return fail("resume", "", q.setPaused(ctx, false)) }

func (q *Queue) setPaused(ctx context.Context, paused bool) error {
	return q.inTurn(ctx, q.ledger.Keys.Paused, func(ctx context.Context) error { return q.ledger.SetPaused(ctx, paused) })
}

// Revision returns the store's present revision. Whatever is written later has a higher one.
// See [BulkOptions.IfRevision] for a use.
func (q *Queue) Revision(ctx context.Context) (int64, error) {
	revision, err := q.ledger.Revision(ctx)
	return revision, fail("read revision", "", err)
}

// Queues returns, in order, the names of the queues that have anything in a
// store. Of the options it uses only Prefix.
func Queues(ctx context.Context, store backend.Store, options Options) ([]string, error) {
	prefix, err := limit.Prefix(options.Prefix)
	if err != nil {
		return nil, fail("list queues", "", err)
	}
	names, err := new(ledger.QueueFinder).Sorted(ctx, format.Checked(store, prefix), prefix)
	return names, fail("list queues", "", err)
}
