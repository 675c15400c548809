package dashboard_test

import (
	"testing"
	"time"

	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
	"github.com/delayq/delayq/delayqueue"
)

// This file tests the HTTP API. It is in this package because the browser is.

// listen opens an EventSource under a name. It gathers the IDs of its events' tasks in
// "tasks", with "end" for that message, and the details of its problems in "problems".
func (b *tab) listen(name, query string) {
	b.t.Helper()
	b.until(`((source) => {
		window[%q] = Object.assign(source, { tasks: [], problems: [] });
		source.onmessage = (message) => source.tasks.push(JSON.parse(message.data).task.id);
		source.addEventListener('end', () => source.tasks.push('end'));
		source.addEventListener('problem', (message) => source.problems.push(JSON.parse(message.data).detail));
		return true;
	})(new EventSource(%q))`, name, "v1/queues/orders/events?"+query)
}

// received waits for an EventSource to close or to get its last task, and checks all that it got.
func (b *tab) received(name, want string) {
	b.t.Helper()
	b.until(`%[1]s.readyState === EventSource.CLOSED || %[1]s.tasks.at(-1) === %[2]q.split(',').at(-1)`, name, want)
	if got := evaluate[string](b, "%s.tasks.join()", name); got != want {
		b.t.Fatalf("%s received %q, want %q", name, got, want)
	}
}

func TestAnEventSourceResumesAfterEveryOutageAndEndsWithNoFollow(t *testing.T) {
	t.Parallel()
	sharedChromium(t)
	server := etcdtest.Start(t, etcdtest.Options{})
	store := etcd.New(server.Client())
	t.Cleanup(func() { _ = store.Close() })
	s := serve(t, store)
	b := s.open("")
	q := s.queue("orders")
	enqueue := func(id string) { must(q.Enqueue(t.Context(), delayqueue.Request{ID: id, Delay: time.Hour})) }
	enqueue("a")
	b.listen("live", "from=1")
	b.received("live", "a")

	// The connection breaks.
	s.server.CloseClientConnections()
	enqueue("b")
	b.received("live", "a,b")

	// The server is stopping.
	s.stopAPI()
	enqueue("c")
	b.listen("past", "from=1&no_follow=true")
	b.until(`[live, past].every((source) => source.problems.join().includes('the server is stopping'))`)

	// The next server finds the store down.
	server.Stop()
	s.startAPI()
	b.until(`[live, past].every((source) => source.problems.join().includes('store is unavailable'))`)
	server.Restart()

	b.until(`past.readyState === EventSource.CLOSED`)
	enqueue("d")
	b.received("live", "a,b,c,d")
	b.received("past", "a,b,c,end")
}
