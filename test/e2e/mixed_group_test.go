//go:build unix

package e2e_test

import (
	"context"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

// Release 1 knows nothing of lanes and holds, so it leaves them behind.

func release1RunsTasksInGroups(t *testing.T, old, current shell) {
	const queue = "group_consumer"
	holdGroups(current, queue, "a")
	current.run("group", "set", "tenant/*", "--concurrency", "1")
	current.run("enqueue", "--id", "limited", "--group", "tenant/1", "--priority", "5")
	current.run("enqueue", "--id", "urgent", "--priority", "100")
	old.run("reschedule", "a-held", "--in", "0s")

	old.run("consume", "--count", "4", "--backoff", "10ms", "--", "sh", "-c", `test "$DELAYQ_ATTEMPT" -gt 1`)
	wantTask(t, current.task("a-held"), delayqueue.StateDone, 2, delayqueue.OutcomeSnoozed, delayqueue.OutcomeFailed, delayqueue.OutcomeSucceeded)
	for _, id := range []string{"a-next", "limited", "urgent"} {
		wantTask(t, current.task(id), delayqueue.StateDone, 2, delayqueue.OutcomeFailed, delayqueue.OutcomeSucceeded)
	}
	wantLeftovers(current, queue)

	current.run("enqueue", "--id", "a-later", "--group", "order/a")
	current.run("enqueue", "--id", "limited-later", "--group", "tenant/1")
	awaitEach(current.start("consume", "--print").stdout, []string{`"a-later"`, `"limited-later"`})
	awaitNoGroupKeys(current, queue)
}

// Here the leader is of this release throughout.
func release1ChangesHeldTasks(t *testing.T, old, current shell) {
	const queue = "group_producer"
	holdGroups(current, queue, "cancelled", "replaced", "moved", "reused")
	current.run("enqueue", "--id", "waiting", "--group", "tenant/1", "--in", "1h")
	leader := current.start("consume", "--print")
	leader.stderr.await("status=leader")
	standby := old.start("consume", "--print")
	standby.stderr.await("status=standby")

	old.run("cancel", "cancelled-held")
	old.run("enqueue", "--id", "replaced-held", "--replace")
	old.run("reschedule", "moved-held", "--in", "0s")
	old.run("cancel", "reused-held")
	old.run("enqueue", "--id", "reused-held", "--in", "1h")
	old.run("enqueue", "--id", "waiting", "--replace")
	awaitEach(leader.stdout, []string{
		`"cancelled-next"`, `"replaced-held"`, `"replaced-next"`, `"moved-held"`, `"moved-next"`, `"reused-next"`, `"waiting"`,
	})
	wantTask(t, current.task("reused-held"), delayqueue.StateScheduled, 0)

	standby.signal(syscall.SIGTERM) // the leader sweeps the lanes when a consumer leaves
	standby.exits(0)
	awaitNoGroupKeys(current, queue)
}

// Release 1 drops the group of a task that it writes, so the group no longer waits for that one.
func anOrderedGroupGoesOnAfterRelease1FailsItsTask(t *testing.T, old, current shell) {
	const queue = "group_retry"
	holdGroups(current, queue, "a")
	current.run("reschedule", "a-next", "--in", "1h")
	current.run("reschedule", "a-held", "--in", "0s")
	failing := old.start("consume", "--backoff", "1h", "--", "false")
	failing.stderr.await("attempt failed")
	failing.signal(syscall.SIGTERM)
	failing.exits(0)
	wantLeftovers(current, queue)

	current.run("reschedule", "a-next", "--in", "0s")
	current.run("consume", "--print", "--count", "1")
	wantTask(t, current.task("a-next"), delayqueue.StateDone, 1, delayqueue.OutcomeSucceeded)
	current.run("reschedule", "a-held", "--in", "0s")
	current.start("consume", "--print").stdout.await(`"a-held"`)
	awaitNoGroupKeys(current, queue)
}

// holdGroups makes an ordered group "order/NAME" for each name. It waits for the task
// "NAME-held", which has snoozed for an hour, and has the due task "NAME-next" behind that.
func holdGroups(current shell, queue string, names ...string) {
	t := current.t
	t.Helper()
	current.run("group", "set", "order/*", "--ordered")
	q := current.openQueue(queue, delayqueue.Options{})
	for _, name := range names {
		current.run("enqueue", "--id", name+"-held", "--group", "order/"+name)
		current.run("enqueue", "--id", name+"-next", "--group", "order/"+name)
		ctx, stop := context.WithTimeout(t.Context(), patience)
		snooze := delayqueue.HandlerFunc(func(context.Context, *delayqueue.Task) error {
			stop()
			return delayqueue.Snooze(time.Hour)
		})
		if err := q.Consume(ctx, snooze, delayqueue.ConsumeOptions{}); err != nil {
			t.Fatal(err)
		}
	}
}

// groupKeys returns a queue's lanes, holds and permits, without the queue's prefix.
func groupKeys(t testing.TB, store backend.Store, queue string) (keys []string) {
	t.Helper()
	root := delayqueue.DefaultPrefix + "/v1/q/" + queue + "/"
	for _, folder := range []string{"hold/", "lane/", "permit/"} {
		page, err := store.List(t.Context(), backend.Query{Range: backend.Prefix(root + folder), KeysOnly: true})
		if err != nil {
			t.Fatal(err)
		}
		for _, entry := range page.Entries {
			keys = append(keys, strings.TrimPrefix(entry.Key, root))
		}
	}
	return keys
}

// wantLeftovers makes sure that the next leader has something to sweep.
func wantLeftovers(s shell, queue string) {
	s.t.Helper()
	keys := groupKeys(s.t, s.openStore(), queue)
	for _, folder := range []string{"hold/", "lane/"} {
		if !slices.ContainsFunc(keys, func(key string) bool { return strings.HasPrefix(key, folder) }) {
			s.t.Fatalf("release 1 left %q, want a key in %s", keys, folder)
		}
	}
}

func awaitNoGroupKeys(s shell, queue string) {
	s.t.Helper()
	store, deadline := s.openStore(), time.Now().Add(patience)
	for range time.Tick(50 * time.Millisecond) {
		if keys := groupKeys(s.t, store, queue); len(keys) == 0 {
			return
		} else if time.Now().After(deadline) {
			s.t.Fatalf("%q are left", keys)
		}
	}
}
