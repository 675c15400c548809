package delayqueue_test

import (
	"context"
	"errors"
	"flag"
	"maps"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
)

// modelTask is all that the model knows of a task. Its handler fails on the
// first failures attempts, and asks for each retry a minute later.
type modelTask struct {
	state              delayqueue.State // scheduled stands for ready too
	due                time.Time
	attempts, failures int
}

const modelAttempts = 3

// model runs random operations on a queue and on a map, and compares the two.
type model struct {
	ctx   context.Context
	store *memory.Store
	q     *delayqueue.Queue
	tasks map[string]*modelTask
	stop  func() // stops the consumer, and is nil if there is none
}

func TestRandomOperationsMatchAModel(t *testing.T) {
	if seed := flag.Lookup("rapid.seed"); seed.Value.String() == "0" {
		if err := seed.Value.Set("20261225"); err != nil {
			t.Fatal(err)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			m := &model{ctx: t.Context(), store: memory.New(), tasks: make(map[string]*modelTask)}
			defer m.store.Close()
			var err error
			if m.q, err = delayqueue.New(m.store, "orders", delayqueue.Options{}); err != nil {
				t.Fatal(err)
			}
			defer m.q.Close()
			t.Repeat(map[string]func(*rapid.T){
				"enqueue": m.enqueue, "cancel": m.cancel, "reschedule": m.reschedule,
				"wait": m.wait, "toggle the consumer": m.toggle, "compact": m.compact, "": m.compare,
			})
		})
	})
}

var (
	anyID    = rapid.SampledFrom([]string{"a", "a/b", "ab", "b"})
	anyDelay = rapid.SampledFrom([]time.Duration{0, time.Millisecond, time.Second, 20 * time.Second, 90 * time.Second})
)

func expect(t *rapid.T, got, want error) {
	if !errors.Is(got, want) {
		t.Fatalf("got error %v, want %v", got, want)
	}
}

func (m *model) enqueue(t *rapid.T) {
	r := delayqueue.Request{
		ID: anyID.Draw(t, "id"), Delay: anyDelay.Draw(t, "delay"), MaxAttempts: modelAttempts,
		Payload:  make([]byte, rapid.IntRange(0, modelAttempts).Draw(t, "failures")),
		IfExists: rapid.SampledFrom([]delayqueue.IfExists{delayqueue.RefuseUnfinished, delayqueue.Replace, delayqueue.RefuseAny}).Draw(t, "if exists"),
	}
	_, err := m.q.Enqueue(m.ctx, r)
	old := m.tasks[r.ID]
	if old != nil && (r.IfExists == delayqueue.RefuseAny || r.IfExists == delayqueue.RefuseUnfinished && old.state == delayqueue.StateScheduled) {
		expect(t, err, delayqueue.ErrDuplicate)
		return
	}
	expect(t, err, nil)
	m.tasks[r.ID] = &modelTask{state: delayqueue.StateScheduled, due: time.Now().Add(r.Delay), failures: len(r.Payload)}
}

// refusal returns why a task cannot be cancelled or moved, or nil.
func (m *model) refusal(id string) error {
	switch {
	case m.tasks[id] == nil:
		return delayqueue.ErrNotFound
	case m.tasks[id].state != delayqueue.StateScheduled:
		return delayqueue.ErrFinished
	}
	return nil
}

func (m *model) cancel(t *rapid.T) {
	id := anyID.Draw(t, "id")
	want := m.refusal(id)
	if want == nil || m.tasks[id] != nil && m.tasks[id].state == delayqueue.StateCancelled {
		want, m.tasks[id].state = nil, delayqueue.StateCancelled
	}
	expect(t, m.q.Cancel(m.ctx, id), want)
}

func (m *model) reschedule(t *rapid.T) {
	id, at := anyID.Draw(t, "id"), time.Now().Add(anyDelay.Draw(t, "delay"))
	_, err := m.q.Reschedule(m.ctx, id, at)
	if expect(t, err, m.refusal(id)); err == nil {
		m.tasks[id].due = at
	}
}

func (m *model) wait(t *rapid.T) { time.Sleep(anyDelay.Draw(t, "time")) }

func (m *model) compact(*rapid.T) { m.store.Compact(1 << 62) }

func (m *model) toggle(t *rapid.T) {
	if m.stop != nil {
		m.stop()
		m.stop = nil
		return
	}
	for _, task := range m.tasks {
		if task.state == delayqueue.StateScheduled && task.due.Before(time.Now()) {
			task.due = time.Now()
		}
	}
	ctx, cancel := context.WithCancel(m.ctx)
	var consumer sync.WaitGroup
	consumer.Go(func() {
		err := m.q.Consume(ctx, delayqueue.HandlerFunc(func(_ context.Context, task *delayqueue.Task) error {
			if task.Attempt <= len(task.Payload) {
				return delayqueue.RetryAfter(time.Minute, errors.New("not yet"))
			}
			return nil
		}), delayqueue.ConsumeOptions{})
		if err != nil {
			t.Error(err)
		}
	})
	m.stop = func() {
		cancel()
		consumer.Wait()
	}
}

// run makes the attempts that have fallen due.
func (task *modelTask) run() {
	for task.state == delayqueue.StateScheduled && !task.due.After(time.Now()) {
		task.attempts++
		switch {
		case task.attempts > task.failures:
			task.state = delayqueue.StateDone
		case task.attempts == modelAttempts:
			task.state = delayqueue.StateDead
		default:
			task.due = task.due.Add(time.Minute)
		}
	}
}

func (m *model) compare(t *rapid.T) {
	synctest.Wait()
	expect(t, checkKeys(m.ctx, m.store), nil)
	page, err := m.q.List(m.ctx, delayqueue.ListOptions{})
	expect(t, err, nil)
	if got, want := idsOf(page.Tasks), slices.Sorted(maps.Keys(m.tasks)); !slices.Equal(got, want) {
		t.Fatalf("the queue has %v, and the model %v", got, want)
	}
	for _, got := range page.Tasks {
		want := m.tasks[got.ID]
		if m.stop != nil {
			want.run()
		}
		if got.State == delayqueue.StateReady {
			got.State = delayqueue.StateScheduled
		}
		if got.State != want.state || got.Attempt != want.attempts {
			t.Fatalf("the queue has %+v, and the model %+v", got, want)
		}
	}
}
