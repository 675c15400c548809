package httpapi_test

import (
	"bufio"
	"context"
	"fmt"
	"iter"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
	"github.com/delayq/delayq/backend/memory"
)

var message = regexp.MustCompile(`id: (.*)\ndata: .*\n\n`)

func TestAStreamResumesExactlyAfterAnyMessage(t *testing.T) {
	onFakeTime(t, func(c client) {
		// Their timers end in one revision.
		c.call(200, "POST /tasks/batch", `{"tasks":[{"delay":"5s"},{"delay":"5s"},{"delay":"5s"}]}`)
		time.Sleep(time.Minute)
		c.call(201, "POST /tasks", `{"delay":"1h"}`)
		stream := c.call(200, "GET /events?from=1&no_follow=true", "").has(`.2` + "\n").Body.String()
		all := message.FindAllString(stream, -1)
		if len(all) != 7 {
			c.t.Fatalf("got %d events, want 7:\n%s", len(all), stream)
		}
		for i, m := range all {
			resumed := c.call(200, "GET /events?from=1&no_follow=true", "", "Last-Event-ID", message.FindStringSubmatch(m)[1]).Body.String()
			if rest := message.FindAllString(resumed, -1); !slices.Equal(rest, all[i+1:]) {
				c.t.Errorf("after %s came %s", m, resumed)
			}
		}
		if due := c.call(200, "GET /events?back=1000&type=due,dead&no_follow=true", "").Body.String(); len(message.FindAllString(due, -1)) != 3 {
			c.t.Errorf("want three due events in %s", due)
		}
	})
}

func TestAStreamCanLeaveOutPayloads(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(201, "POST /tasks", `{"id":"a","payload":"large","delay":"1h"}`)
		c.call(200, "GET /events?from=1&no_follow=true", "").has(`"payload":"large"`)
		c.call(200, "GET /events?from=1&no_follow=true&no_payload=true", "").has(`"id":"a"`, `"payload":""`)
	})
}

func TestAStreamNeverHidesAGap(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(201, "POST /tasks", `{"id":"old","delay":"1h"}`)
		now := decode[struct{ Revision int64 }](c.call(201, "POST /tasks", `{"delay":"1h"}`)).Revision
		c.store.(*memory.Store).Compact(now)
		c.call(410, "GET /events", "", "Last-Event-ID", "1").has(fmt.Sprint("the oldest revision left is ", now+1))
		c.call(200, "GET /events?from=1&rebuild=true&no_follow=true", "").has(`"type":"gap"`, `"id":"old"`)
		c.call(409, "GET /events?from=1000", "").has(`"code":"ahead"`)
		c.call(422, "GET /events", "", "Last-Event-ID", "x").has("Last-Event-ID")
	})
}

// lastID returns what a client would send as Last-Event-ID after a stream.
func lastID(stream string) string {
	id, _, _ := strings.Cut(stream[strings.LastIndex(stream, "id: ")+len("id: "):], "\n")
	return id
}

func TestAQuietStreamResumesAfterCompaction(t *testing.T) {
	onFakeTime(t, func(c client) {
		ctx, disconnect := context.WithCancel(c.t.Context())
		defer disconnect()
		stream := httptest.NewRecorder()
		go c.handler.ServeHTTP(stream, httptest.NewRequestWithContext(ctx, http.MethodGet, orders+"/events", nil))
		synctest.Wait()
		now := decode[struct{ Revision int64 }](c.call(201, "POST /v1/queues/other/tasks", `{"delay":"1h"}`)).Revision
		time.Sleep(time.Minute)
		synctest.Wait()
		c.store.(*memory.Store).Compact(now)
		c.call(200, "GET /events?no_follow=true", "", "Last-Event-ID", lastID(stream.Body.String()))
	})
}

func TestAGapThatWasRebuiltWholeDoesNotComeAgain(t *testing.T) {
	onFakeTime(t, func(c client) {
		const route = "GET /events?from=1&rebuild=true&no_follow=true"
		c.store.(*memory.Store).Compact(decode[struct{ Revision int64 }](c.call(201, "POST /tasks", `{"delay":"1h"}`)).Revision)
		first := c.call(200, route, "").has(`"rebuilt":true`).Body.String()
		if second := c.call(200, route, "", "Last-Event-ID", lastID(first)).Body.String(); message.MatchString(second) {
			c.t.Errorf("after %s came %s", first, second)
		}
	})
}

// asEventSource returns the headers of a browser's request for events.
func asEventSource(last string) []string {
	return []string{"Accept", "text/event-stream", "Cache-Control", "no-cache", "User-Agent", "Mozilla/5.0", "Last-Event-ID", last}
}

func TestOnlyAnEventSourceIsToldToStopAfterNoFollow(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(201, "POST /tasks", `{"delay":"1h"}`)
		c.call(200, "GET /events?from=1&no_follow=true", "", asEventSource("")...).has(`"enqueued"`, "event: end\nid: end\n")
		c.call(204, "GET /events?from=1&no_follow=true", "", asEventSource("end")...)

		// Any other client can ask again with the last id that it got.
		var last string
		for _, id := range []string{"a", "b"} {
			c.call(201, "POST /tasks", `{"delay":"1h","id":"`+id+`"}`)
			stream := c.call(200, "GET /events?from=1&no_follow=true", "", "Accept", "text/event-stream", "Cache-Control", "no-cache", "Last-Event-ID", last).
				has(`"id":"` + id + `"`).Body.String()
			last = lastID(stream)
		}
	})
}

// breakingStore ends each watch with an error, after its first few updates.
type breakingStore struct {
	backend.Store
	updates int
	err     error
}

func (s breakingStore) Watch(ctx context.Context, keys backend.Range, from int64) iter.Seq2[backend.Update, error] {
	return func(yield func(backend.Update, error) bool) {
		left := s.updates
		for update, err := range s.Store.Watch(ctx, keys, from) {
			if left--; left < 0 {
				yield(backend.Update{}, s.err)
				return
			}
			if !yield(update, err) {
				return
			}
		}
	}
}

func TestAnEventSourceStopsOnlyForAFaultThatCannotPass(t *testing.T) {
	onFakeTime(t, func(c client) {
		const route = "GET /events?from=1&no_follow=true"
		c.call(201, "POST /tasks", `{"delay":"1h"}`)
		compacted := &backend.CompactedError{Oldest: 9}
		for _, fault := range []struct {
			err     error
			updates int
			code    string
			// status is what other clients get, and browserStatus what an EventSource gets.
			status, browserStatus int
			stopped               bool
		}{
			{backend.ErrUnavailable, 0, "unavailable", 503, 200, false},
			{backend.ErrDenied, 0, "store_denied", 502, 200, false},
			{compacted, 0, "compacted", 410, 410, true},
			{backend.ErrClosed, 1, "unavailable", 200, 200, false},
			{compacted, 1, "compacted", 200, 200, true},
			{backend.ErrAhead, 1, "ahead", 200, 200, true},
		} {
			broken := newReplica(c.t, breakingStore{c.store, fault.updates, fault.err})
			code := `"code":"` + fault.code + `"`
			if other := broken.call(fault.status, route, "", "Accept", "text/event-stream").has(code); strings.Contains(other.Body.String(), "id: end") {
				c.t.Errorf("%v: a client that is no EventSource got %s", fault.err, other.Body)
			}
			browser := broken.call(fault.browserStatus, route, "", asEventSource("1.1")...).has(code)
			if !fault.stopped {
				browser.has("id: 1.1\n")
			}
			if stopped := browser.Code != http.StatusOK || strings.Contains(browser.Body.String(), "id: end"); stopped != fault.stopped {
				c.t.Errorf("%v after %d updates: an EventSource got %s", fault.err, fault.updates, browser.Body)
			}
		}
	})
}

func TestEventsArriveAsTheyHappen(t *testing.T) {
	t.Parallel()
	c := newReplica(t, etcdtest.New(t))
	server := httptest.NewServer(c.handler)
	defer server.Close()
	c.call(201, "POST /tasks", `{"id":"before","delay":"1h"}`)
	response, err := (&http.Client{Timeout: time.Minute}).Get(server.URL + orders + "/events")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	c.call(201, "POST /tasks", `{"id":"after","delay":"1h","payload":"a\n\ndata: b"}`)
	lines := bufio.NewScanner(response.Body)
	for lines.Scan() && !strings.HasPrefix(lines.Text(), "data: ") {
		continue
	}
	if line := lines.Text(); !strings.Contains(line, `"id":"after"`) || !strings.HasSuffix(line, "}") || response.Header.Get("Content-Type") != "text/event-stream" {
		t.Errorf("the first event is %q, with %v", line, response.Header)
	}
}
