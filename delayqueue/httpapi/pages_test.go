package httpapi_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/readtest"
)

// pageSizes follows next from a route with a query, and returns the length of each page.
func (c client) pageSizes(route string) string {
	c.t.Helper()
	var sizes []int
	for after, more := "", true; more; more = after != "" {
		page := decode[struct {
			Tasks, Schedules []struct{}
			Next             string
		}](c.call(200, route+"&after="+after, ""))
		sizes, after = append(sizes, len(page.Tasks)+len(page.Schedules)), page.Next
	}
	return fmt.Sprint(sizes)
}

func TestASearchForARareTaskTakesSeveralRequests(t *testing.T) {
	onFakeTime(t, func(c client) {
		for range 3 {
			c.call(200, "POST /tasks/batch", `{"tasks":[{"delay":"1h"}`+strings.Repeat(`,{"delay":"1h"}`, 699)+`]}`)
		}
		c.call(201, "POST /tasks", `{"id":"last","kind":"rare"}`)
		if got := c.pageSizes("GET /tasks?kind=rare&limit=1"); got != "[0 1]" {
			c.t.Errorf("the pages have %s tasks, want an empty page and then the task", got)
		}
	})
}

func TestPagesOfLargeTasksAndSchedulesAreShort(t *testing.T) {
	onFakeTime(t, func(c client) {
		q, err := delayqueue.New(c.store, "orders", delayqueue.Options{})
		if err != nil {
			c.t.Fatal(err)
		}
		defer q.Close()
		task := delayqueue.Request{Payload: []byte(strings.Repeat("x", delayqueue.MaxPayload))}
		for i := range 10 {
			if err := q.PutSchedule(c.t.Context(), delayqueue.Schedule{Name: fmt.Sprint(i), Expr: "@hourly", Task: task, RunOnCreate: true}); err != nil {
				c.t.Fatal(err)
			}
		}
		for _, route := range []string{"GET /tasks?limit=1000", "GET /schedules?limit=1000"} {
			if got := c.pageSizes(route); got != "[8 2]" {
				c.t.Errorf("%s: the pages have %s, want [8 2]", route, got)
			}
		}

		meter := &readtest.Meter{Store: c.store}
		newReplica(c.t, meter).call(200, "GET /schedules?after=8", "")
		if got := meter.Take().Values; got != 1 {
			c.t.Errorf("a page with the last schedule read %d of them", got)
		}
	})
}
