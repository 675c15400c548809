package httpapi_test

import (
	"bufio"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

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
