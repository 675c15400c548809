//go:build unix

package longtask_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/delayq/delayq/backend/etcd/etcdtest"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/internal/testing/server"
	"github.com/delayq/delayq/test/fault/internal/cluster"
)

const (
	taskID = "report"
	// patience bounds a whole test. None depends on its length.
	patience = time.Minute
)

// world is a store whose queue has one task.
type world struct {
	t     *testing.T
	ctx   context.Context
	url   string
	queue *delayqueue.Queue
	// wait returns the answer to a Wait that was called before any consumer started.
	wait func() (*delayqueue.Task, error)
}

func onEachStore(t *testing.T, test func(*world)) {
	t.Parallel()
	for kind, start := range map[string]func(*testing.T) string{
		"etcd":  func(t *testing.T) string { return etcdtest.Start(t, etcdtest.Options{}).URL() },
		"redis": func(t *testing.T) string { return server.DurableRedis(t).URL() },
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			test(newWorld(t, start(t)))
		})
	}
}

func newWorld(t *testing.T, url string) *world {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	w := &world{t: t, ctx: ctx, url: url}
	store, err := openStore(ctx, url)
	w.check(err)
	t.Cleanup(func() { _ = store.Close() })
	w.queue, err = delayqueue.New(store, queueName, delayqueue.Options{})
	w.check(err)
	t.Cleanup(func() { _ = w.queue.Close() })
	_, err = w.queue.Enqueue(ctx, delayqueue.Request{ID: taskID})
	w.check(err)

	w.wait = sync.OnceValues(func() (*delayqueue.Task, error) { return w.queue.Wait(ctx, taskID) })
	var waiting sync.WaitGroup
	waiting.Go(func() { _, _ = w.wait() })
	t.Cleanup(waiting.Wait)
	return w
}

func (w *world) check(err error) {
	w.t.Helper()
	if err != nil {
		w.t.Fatal(err)
	}
}

// consumer is a process that runs [steps].
type consumer struct {
	*cluster.Process
	world *world
	name  string
	lines chan string
}

// start returns a consumer that is killed when the test ends. If the test fails, its log is shown.
func (w *world) start(name string, pauseAfter int) *consumer {
	w.t.Helper()
	log, lines := filepath.Join(w.t.TempDir(), "log"), make(chan string, 2*lastStep)
	process, err := cluster.Child[consumerConfig]{
		Role: consumerRole, Config: consumerConfig{Name: name, URL: w.url, PauseAfter: pauseAfter}, Log: log,
		OnLine: func(line []byte) {
			select {
			case lines <- string(line):
			case <-w.ctx.Done():
			}
		},
		OnDeath: func(err error) { w.t.Error(err) },
	}.Start()
	w.check(err)
	w.t.Cleanup(func() {
		process.Kill()
		if text, _ := os.ReadFile(log); w.t.Failed() {
			w.t.Logf("the log of %q:\n%s", name, text)
		}
	})
	return &consumer{Process: process, world: w, name: name, lines: lines}
}

// prints requires the handler's next line to be the one given.
func (c *consumer) prints(want string) {
	t := c.world.t
	t.Helper()
	select {
	case got := <-c.lines:
		if got != want {
			t.Fatalf("%q printed %q, want %q", c.name, got, want)
		}
	case <-c.world.ctx.Done():
		t.Fatalf("%q never printed %q", c.name, want)
	}
}

// stores requires the handler to store just these steps next.
func (c *consumer) stores(first, last int) {
	c.world.t.Helper()
	for step := first; step <= last; step++ {
		c.prints(fmt.Sprintf("step %d is stored", step))
	}
}

// stop ends the process gently, and waits for it.
func (c *consumer) stop() {
	c.world.t.Helper()
	c.world.check(c.Terminate(c.world.ctx))
}
