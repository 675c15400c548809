package httpapi_test

import (
	"strings"
	"testing"

	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/internal/testing/wiretest"
)

func TestABodyOfTinyValuesTakesLittleMemory(t *testing.T) {
	store := memory.New()
	t.Cleanup(func() { _ = store.Close() })
	c := newReplica(t, store)
	c.call(201, "POST /tasks", `{}`) // opens the queue

	const size = 400 << 10
	many := func(value string) string { return strings.Repeat(value+",", size/(len(value)+1)) + value }
	ones, names := "["+many("1")+"]", wiretest.Members(size/8, `""`)
	for _, body := range []struct {
		status            int
		route, text, want string
	}{
		{422, "POST /tasks/batch", `{"tasks":` + ones + `}`, "body.tasks: expected array length <= 1000"},
		{422, "POST /tasks/batch", `{"tasks":[` + many("{}") + `]}`, "1000"},
		{422, "POST /tasks/batch", `{"TASKS":[` + many("{}") + `],"tasks":[]}`, "1000"},
		{422, "POST /tasks/batch", `{"tasks":[{"id":` + ones + `}]}`, "body.tasks[0].id: expected string"},
		{422, "POST /tasks/batch", `{"tasks":[{},{"headers":{` + names + `}}]}`, "body.tasks[1].headers: there are more than 16384"},
		{422, "POST /tasks/batch", `{"tasks":[{"payload":"` + strings.Repeat("x", 5<<20) + `"}]}`, "body.tasks[0].payload: the value is"},
		{422, "POST /tasks", `{` + many(`"headers":{"a":""}`) + `}`, "16 KiB"},
		{422, "POST /tasks", `{"headers":{` + wiretest.Members(16000, "[[[[[[1]]]]]]") + `}}`, "body.headers.0: expected string"},
		{422, "POST /tasks", `{` + names + `}`, "unexpected property"},
		{422, "POST /tasks", `{"payload_base64":` + ones + `}`, "expected string"},
		{422, "POST /tasks", `{"delay":"` + strings.Repeat("0s", size/2) + `"}`, "1024 bytes"},
		{422, "POST /tasks", `{"not_after":"` + strings.Repeat("1", size) + `"}`, "1024 bytes"},
		{400, "POST /tasks", `{"kind":"` + strings.Repeat(`\ud800`, size/6) + `","tasks":` + ones + `}`, "surrogate"},
		{400, "POST /tasks", strings.Repeat("[", size), "max depth"},
		{422, "PATCH /tasks/a", ones, "expected object"},
		{422, "PUT /schedules/a", `{"expr":"@hourly","headers":{` + names + `}}`, "16 KiB"},
		{422, "PUT /schedule-sets/a", `{"schedules":[{}` + strings.Repeat(",{}", 19_999) + `]}`, "body.schedules[1]: expected required"},
		{422, "POST /bulk", `{` + names + `,"action":"cancel"}`, "unexpected property"},
		{422, "POST /receive", `{"max":` + ones + `}`, "expected integer"},
		{422, "POST /ack", `{"receipt":{` + names + `}}`, "expected string"},
		{422, "POST /nack", `{"receipt":"a","error":` + ones + `}`, "expected string"},
		{422, "POST /extend", `{` + names + `}`, "unexpected property"},
		{200, "POST /tasks/batch", `{"tasks":[{"id":"a","payload":` + ones + `},{"id":"a"}]}`, "duplicate"},
	} {
		most := 6 * len(body.text)
		if body.status == 200 {
			most *= 5 // the task is also stored and sent back
		}
		var a answer
		if used := wiretest.Allocated(func() { a = c.call(body.status, body.route, body.text) }); used > most {
			t.Errorf("%s %.40s: %d bytes allocated for a body of %d", body.route, body.text, used, len(body.text))
		}
		if a.has(body.want); body.status != 200 && a.Body.Len() > 500 {
			t.Errorf("%s %.40s: the error takes %d bytes", body.route, body.text, a.Body.Len())
		}
	}
}

func TestUnusualBodiesWithinTheLimitsAreAccepted(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(201, "POST /tasks", ` { "ID" : "a", "K\u0069nd" : "k", "timeout" : null, "max_attempts" : 0, "max_attempts" : 2 } `).
			has(`"id":"a"`, `"kind":"k"`, `"max_attempts":2`)
		c.call(201, "POST /tasks", `{"payload_base64":"`+strings.Repeat(`\/\/\/\/`, 1000)+`"}`)
		headers := `{"headers":{` + wiretest.Members(5800, `""`) + `}}`
		if task := decode[delayqueue.Task](c.call(201, "POST /tasks", headers)); len(task.Headers) != 5800 {
			c.t.Errorf("the task has %d headers", len(task.Headers))
		}
		c.call(200, "POST /tasks/batch", `{"tasks":[{}`+strings.Repeat(",{}", 999)+`]}`)
		c.call(200, "POST /tasks/batch", `{"tasks":[]}`).has(`{"results":[]}`)
	})
}

func TestALineBreakIsRefusedAnywhereInBase64(t *testing.T) {
	onFakeTime(t, func(c client) {
		for _, before := range []int{4, 1024, 4000} {
			for _, rest := range []string{`\nAAAA`, `\rAAAA`, `\u000a`} {
				task := `{"payload_base64":"` + strings.Repeat("A", before) + rest + `"}`
				c.call(422, "POST /tasks", task).has("body.payload_base64")
				c.call(422, "POST /tasks/batch", `{"tasks":[`+task+`]}`).has("body.tasks[0].payload_base64")
			}
		}
	})
}
