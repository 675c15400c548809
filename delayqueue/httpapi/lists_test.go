package httpapi_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

func (a answer) lacks(texts ...string) {
	a.t.Helper()
	for _, text := range texts {
		if strings.Contains(a.Body.String(), text) {
			a.t.Errorf("%s is in %.1000s", text, a.Body)
		}
	}
}

func TestTasksAreCountedAndListedWithOptions(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(200, "GET /count", "").has(`{"count":0,"partial":false}`)
		c.call(204, "PUT /groups/rules?pattern=g", `{"ordered":true}`)
		c.call(201, "POST /tasks", `{"id":"a","group":"g","payload":"secret"}`)
		c.call(201, "POST /tasks", `{"id":"b","group":"g","priority":1}`)
		time.Sleep(time.Minute)
		c.call(200, "GET /count?state=ready", "").has(`"count":2`)
		c.call(200, "GET /count?group=g&priority=0", "").has(`"count":1`)
		c.call(422, "GET /count?state=lost", "")
		c.call(200, "GET /tasks", "").has("secret").lacks("waits_for")
		c.call(200, "GET /tasks?no_payload=true&waits_for=true", "").has(`"reason":"group_order","waits_for":"a"`).lacks("secret")
		c.call(422, "GET /tasks?waits_for=true&limit=101", "")
	})
}

func TestSchedulesAreListedWithOptions(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(200, "GET /stats", "").lacks("schedules", "oldest_tick")
		c.call(200, "PUT /schedules/s", `{"expr":"@every 1m","payload":"secret","run_on_create":true}`).lacks("overdue")
		time.Sleep(3 * time.Minute)
		c.call(200, "GET /stats", "").has(`"schedules":1`, `"oldest_tick":"2000-01-01T00:01:00Z"`)
		damaged := backend.Put(layout.NewKeys(delayqueue.DefaultPrefix, "orders").Schedule.Key("damaged"), []byte("?"), 0)
		if _, err := c.store.Commit(t.Context(), backend.Change{Writes: []backend.Write{damaged}}); err != nil {
			c.t.Fatal(err)
		}
		c.call(200, "GET /schedules", "").has(`"overdue":3`, "secret").lacks("last_task")
		c.call(200, "GET /schedules?no_payload=true", "").lacks("secret")
		c.call(200, "GET /schedules?last_task=true&no_payload=true", "").has(`"last_task":{"id":"s@`, `"name":"damaged"`).lacks("secret")
	})
}

func TestLastTasksCountTowardsTheSizeOfAPage(t *testing.T) {
	onFakeTime(t, func(c client) {
		for i := range 5 {
			c.call(200, fmt.Sprint("PUT /schedules/s", i), `{"expr":"@hourly","run_on_create":true,"payload":"`+strings.Repeat("x", delayqueue.MaxPayload)+`"}`)
		}
		for query, want := range map[string]string{"": `4 "s3"`, "&after=s3": `1 ""`, "&no_payload=true": `5 ""`} {
			page := decode[struct {
				Schedules []struct{}
				Next      string
			}](c.call(200, "GET /schedules?last_task=true"+query, ""))
			if got := fmt.Sprintf("%d %q", len(page.Schedules), page.Next); got != want {
				c.t.Errorf("with %q, the page's size and next are %s, want %s", query, got, want)
			}
		}
	})
}
