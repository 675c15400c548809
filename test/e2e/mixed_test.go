//go:build unix

package e2e_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
	"github.com/delayq/delayq/backend/redis"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/internal/testing/program"
	"github.com/delayq/delayq/internal/testing/server"
)

// mixedCases each run release 1 beside this one, on a queue with the case's name. A
// feature that stores anything new adds a case.
var mixedCases = map[string]func(t *testing.T, old, current shell){
	"leaders":    leadersChangeBothWays,
	"crashes":    eachRecoversTheOthersClaim,
	"features":   theOlderConsumerIsNamed,
	"no_handler": release1RunsATaskThatLackedAHandler,
	"cursor":     eachGoesOnFromTheOthersCursor,
	"cap":        theCapCoversWhatRelease1Finished,
	"lock":       eachIsKeptOutByTheOthersLock,
	"max_delay":  release1ChangesAndRunsADebouncedTask,
	"undo":       undoLeavesWhatRelease1HasChanged,
	"takeover":   aBusyRelease1LeaderIsNotReplaced,

	"queue_defaults": release1IgnoresDefaultsAndStopsADelete,
	"group_consumer": release1RunsTasksInGroups,
	"group_producer": release1ChangesHeldTasks,
	"group_retry":    anOrderedGroupGoesOnAfterRelease1FailsItsTask,

	"checkpoint_claim":    release1EndsClaimsWithCheckpoints,
	"checkpoint_delivery": release1ExpiresADeliveryWithACheckpoint,
	"checkpoint_record":   release1RunsTasksWithCheckpointsAndResults,

	"schedule_leader":  release1TicksOnlyThePlainSchedules,
	"schedule_changes": theLastPutWinsEvenIfRelease1MadeIt,
	"schedule_export":  release1ImportsOnlyPlainSchedules,
}

func TestRelease1SharesAQueue(t *testing.T) {
	t.Parallel()
	sources := program.Sources(t, program.Release1)
	if err := program.BuildPast(t.Context(), sources, "./cmd/delayq"); err != nil {
		t.Fatal(err)
	}
	release1 := filepath.Join(sources, "delayq")
	for kind, start := range map[string]func(*testing.T) string{
		"etcd":  func(t *testing.T) string { return etcdtest.Start(t, etcdtest.Options{}).URL() },
		"redis": func(t *testing.T) string { return server.DurableRedis(t).URL() },
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			store := start(t)
			for name, test := range mixedCases {
				t.Run(name, func(t *testing.T) {
					t.Parallel()
					current := shell{t: t, store: store, env: []string{"DELAYQ_QUEUE=" + name}}
					old := current
					old.program = release1
					test(t, old, current)
				})
			}
		})
	}
}

func release1ChangesAndRunsADebouncedTask(_ *testing.T, old, current shell) {
	edit := []string{"enqueue", "--id", "doc", "--in", "1h", "--replace", "--max-delay"}
	current.run(append(edit, "30m", "first")...)
	old.run("reschedule", "doc", "--in", "2h")
	current.run(append(edit, "1ms", "second")...)
	current.run(append(edit, "1ms", "third")...) // which keeps its key in due/
	old.start("consume", "--print").stdout.await(`"third"`)
}

// bothWays runs a test with release 1 first, and then with it second.
func bothWays(old, current shell, test func(name string, first, second shell)) {
	test("upgrade", old, current)
	test("rollback", current, old)
}

func leadersChangeBothWays(t *testing.T, old, current shell) {
	producers := map[string]shell{"old": old, "current": current}
	var watchers []*process
	for name, producer := range producers {
		producer.run("schedule", "put", name, "* * * * * *", "--missed", "each")
		watchers = append(watchers, producer.start("watch", "--json", "--from-revision", "1"))
	}
	due := make(map[string]time.Time)
	enqueue := func(label string, delay time.Duration) (ids []string) {
		for name, producer := range producers {
			id := label + "-by-" + name
			due[id], ids = time.Now().Add(delay), append(ids, id)
			producer.run("enqueue", "--id", id, "--at", due[id].Format(time.RFC3339Nano))
		}
		return ids
	}

	leader := old.start("consume", "--print")
	for term, next := range []shell{current, old, current} {
		leader.stderr.await("status=leader")
		standby := next.start("consume", "--print")
		standby.stderr.await("status=standby")
		// This leader runs tasks from both releases, and ticks the schedules of both.
		awaitEach(leader.stdout, append(enqueue(fmt.Sprint("now", term), 500*time.Millisecond), `"old@`, `"current@`))
		enqueue(fmt.Sprint("later", term), 2*time.Second)
		leader.signal(syscall.SIGTERM)
		leader.exits(0)
		leader = standby
	}
	old.run("schedule", "pause", "current")
	current.run("schedule", "pause", "old")
	enqueue("last", 0)

	events := readUntilAllAreDone(watchers[0], len(due))
	if other := readUntilAllAreDone(watchers[1], len(due)); !slices.EqualFunc(events, other, sameEvent) {
		t.Errorf("the two releases saw different events:\n%+v\n%+v", events, other)
	}
	wantEachRunOnceAndNotEarly(t, events, due)
	wantNoTickLeftOut(t, events)
	old.run("doctor", "-q", "leaders")
	current.run("doctor", "-q", "leaders")
}

// awaitEach reads until each of some texts has come, in any order.
func awaitEach(s *stream, texts []string) {
	s.t.Helper()
	for deadline := time.Now().Add(patience); len(texts) > 0; {
		line := s.await("{")
		if texts = slices.DeleteFunc(texts, func(text string) bool { return strings.Contains(line, text) }); time.Now().After(deadline) {
			s.t.Fatalf("still waiting for %q", texts)
		}
	}
}

// readUntilAllAreDone reads a watcher's events until it has seen a number of tasks, not
// counting ticks, and every task and tick that it has seen is done.
func readUntilAllAreDone(watcher *process, tasks int) (events []delayqueue.Event) {
	watcher.t.Helper()
	for unfinished := 0; tasks > 0 || unfinished > 0; {
		var event delayqueue.Event
		if err := json.Unmarshal([]byte(watcher.stdout.await("{")), &event); err != nil {
			watcher.t.Fatal(err)
		}
		switch events = append(events, event); event.Type {
		case delayqueue.EventEnqueued:
			if unfinished++; !strings.Contains(event.Task.ID, "@") {
				tasks--
			}
		case delayqueue.EventDone:
			unfinished--
		}
	}
	return events
}

func sameEvent(a, b delayqueue.Event) bool {
	return a.Revision == b.Revision && a.Type == b.Type && a.Task.ID == b.Task.ID
}

func wantEachRunOnceAndNotEarly(t *testing.T, events []delayqueue.Event, due map[string]time.Time) {
	t.Helper()
	for _, event := range events {
		task := event.Task
		if event.Type == delayqueue.EventStarted && (task.Started.Before(due[task.ID]) || task.Started.Before(task.ScheduledFor)) {
			t.Errorf("%s started at %v, and was due at %v", task.ID, task.Started, task.ScheduledFor)
		}
		if event.Type == delayqueue.EventDone && task.Attempt != 1 {
			t.Errorf("%s took %d attempts: %+v", task.ID, task.Attempt, task.History)
		}
	}
}

func wantNoTickLeftOut(t *testing.T, events []delayqueue.Event) {
	t.Helper()
	last := make(map[string]time.Time)
	for _, event := range events {
		if name, _, isTick := strings.Cut(event.Task.ID, "@"); isTick && event.Type == delayqueue.EventEnqueued {
			if before, ok := last[name]; ok && event.Task.ScheduledFor.Sub(before) != time.Second {
				t.Errorf("%s came after the tick of %v", event.Task.ID, before)
			}
			last[name] = event.Task.ScheduledFor
		}
	}
}

func eachRecoversTheOthersClaim(t *testing.T, old, current shell) {
	bothWays(old, current, func(id string, first, second shell) {
		second.run("enqueue", "--id", id)
		leader := first.start("consume", "--lease", "5s", "--", "sh", "-c", stuck)
		leader.stdout.await("started")
		standby := second.start("consume", "--print", "--count", "1")
		standby.stderr.await("status=standby")
		leader.signal(syscall.SIGKILL)
		standby.exits(0)
		wantTask(t, first.task(id), delayqueue.StateDone, 2, delayqueue.OutcomeLost, delayqueue.OutcomeSucceeded)
	})
}

func theOlderConsumerIsNamed(t *testing.T, old, current shell) {
	old.start("consume", "--print").stderr.await("status=leader")
	var stats delayqueue.Stats
	if err := json.Unmarshal([]byte(current.run("stats", "--json")), &stats); err != nil {
		t.Fatal(err)
	}
	older := stats.Consumers[0].ID
	if line := current.start("consume", "--print").stderr.await("lacks features"); !strings.Contains(line, older) {
		t.Errorf("the log says %q, want it to name %s", line, older)
	}
	if report := current.run("doctor", "-q", "features"); !strings.Contains(report, older+`" lacks`) {
		t.Errorf("the doctor does not name %s:\n%s", older, report)
	}
}

// The attempt that lacked a handler has a field that release 1 does not know.
func release1RunsATaskThatLackedAHandler(t *testing.T, old, current shell) {
	old.run("enqueue", "--id", "a")
	ctx, stop := context.WithTimeout(t.Context(), patience)
	defer stop()
	noHandler := delayqueue.HandlerFunc(func(ctx context.Context, task *delayqueue.Task) error {
		stop()
		return new(delayqueue.Mux).Handle(ctx, task)
	})
	if err := current.openQueue("no_handler", delayqueue.Options{}).Consume(ctx, noHandler, delayqueue.ConsumeOptions{}); err != nil {
		t.Fatal(err)
	}
	old.run("reschedule", "a", "--in", "0s")
	old.run("consume", "--print", "--count", "1")
	wantTask(t, current.task("a"), delayqueue.StateDone, 1, delayqueue.OutcomeSnoozed, delayqueue.OutcomeSucceeded)
}

// The cap is a key that release 1 does not know, and the tasks have no index of their age.
func theCapCoversWhatRelease1Finished(t *testing.T, old, current shell) {
	run := func(id string) {
		old.run("enqueue", "--id", id)
		old.run("consume", "--print", "--count", "1")
	}
	run("b")
	run("a")
	ctx, stop := context.WithTimeout(t.Context(), patience)
	defer stop()
	later := func() time.Time { return time.Now().Add(2 * time.Minute) }
	q := current.openQueue("cap", delayqueue.Options{MaxRetained: 1, Clock: later})
	go func() { _ = q.Consume(ctx, new(delayqueue.Mux), delayqueue.ConsumeOptions{}) }()
	for _, err := q.Get(ctx, "b"); !errors.Is(err, delayqueue.ErrNotFound); _, err = q.Get(ctx, "b") {
		if err != nil {
			t.Fatal(err)
		}
	}
	_ = q.Close()
	wantTask(t, old.task("a"), delayqueue.StateDone, 1, delayqueue.OutcomeSucceeded)
	run("c")
	old.run("doctor", "-q", "cap")
}

// openStore opens the shell's store in this process.
func (s shell) openStore() backend.Store {
	s.t.Helper()
	var store backend.Store
	var err error
	if strings.HasPrefix(s.store, "redis:") {
		store, err = redis.Open(s.t.Context(), s.store)
	} else {
		store, err = etcd.Open(s.t.Context(), s.store)
	}
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = store.Close() })
	return store
}

// openQueue opens a queue of the shell's store in this process, for what only Go can do.
func (s shell) openQueue(name string, options delayqueue.Options) *delayqueue.Queue {
	s.t.Helper()
	q, err := delayqueue.New(s.openStore(), name, options)
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = q.Close() })
	return q
}

func eachGoesOnFromTheOthersCursor(t *testing.T, old, current shell) {
	watch := []string{"watch", "--name", "audit", "--no-follow", "--type", "enqueued"}
	bothWays(old, current, func(id string, first, second shell) {
		first.run(watch...)
		first.run("enqueue", "--id", id, "--in", "1h")
		if events := second.run(watch...); strings.Count(events, "\n") != 1 || !strings.Contains(events, id) {
			t.Errorf("got the events %q, want only that of %s", events, id)
		}
	})
}

func eachIsKeptOutByTheOthersLock(_ *testing.T, old, current shell) {
	bothWays(old, current, func(name string, first, second shell) {
		first.start("lock", "run", name, "--", "sh", "-c", stuck).stdout.await("started")
		second.start("lock", "run", name, "--", "true").exits(4)
	})
}
