package httpapi_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

func TestATaskCanBeOperated(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(200, "GET /v1/queues", "").has(`{"queues":[]}`)
		c.call(201, "POST /tasks", `{"id":"a","kind":"close","payload":"hi","delay":"30m","max_attempts":3,"timeout":"1m","not_after":"1d"}`).
			has(`"payload":"hi"`, `"due":"2000-01-01T00:30:00Z"`, `"max_attempts":3`, `"timeout":"1m0s"`, `"not_after":"2000-01-02T00:00:00Z"`)
		c.call(409, "POST /tasks", `{"id":"a"}`).has(`"code":"duplicate"`, `"id":"a"`)
		c.call(201, "POST /tasks", `{"id":"a","payload":"new","delay":"1h","if_exists":"replace"}`)
		c.call(200, "PATCH /tasks/a", `{"due":"2000-01-01T03:30:00+01:00"}`).has(`"due":"2000-01-01T02:30:00Z"`)
		c.call(200, "GET /tasks/a", "").has(`"payload":"new"`, `"reason":"not_due"`)
		c.call(200, "GET /forecast?step=1h&steps=4", "").has(`"counts":[0,0,1,0]`)
		c.call(409, "POST /tasks/a/retry", "").has(`"code":"unfinished"`)
		c.call(204, "DELETE /tasks/a", "")
		c.call(409, "PATCH /tasks/a", `{"delay":"1m"}`).has(`"code":"finished"`)
		c.call(409, "POST /tasks", `{"id":"a","if_exists":"refuse_any"}`)
		c.call(200, "POST /tasks/a/retry", "")

		c.receipt("1m")
		c.call(409, "DELETE /tasks/a", "").has(`"code":"running"`)
		c.call(204, "DELETE /tasks/a?force=true", "")
		c.call(409, "POST /tasks/a/purge", "").has(`"code":"too_soon"`)
		c.call(204, "POST /pause", "")
		c.call(200, "GET /stats", "").has(`"cancelled":1`, `"paused":true`)
		c.call(200, "GET /v1/queues", "").has(`["orders"]`)
		c.call(204, "POST /resume", "")
		time.Sleep(2 * time.Minute)
		c.call(204, "POST /tasks/a/purge", "")
		c.call(404, "GET /tasks/a", "").has(`"code":"not_found"`)
	})
}

func TestEveryIDWorksInAURL(t *testing.T) {
	onFakeTime(t, func(c client) {
		for _, id := range []string{"a/b", "/", "//", "a/", ".", "..", "../stats", "batch", "a/retry", "a b+c", "100%", "%2F", "?x=1#y", "订单:42", "-", strings.Repeat("é", 128)} {
			quoted, _ := json.Marshal(id)
			location, _ := url.Parse(c.call(201, "POST /tasks", `{"delay":"1h","id":`+string(quoted)+`}`).Header().Get("Location"))
			path := "/tasks/" + strings.ReplaceAll(url.PathEscape(id), ".", "%2E")
			for _, route := range []string{path, (&url.URL{Path: orders + "/tasks"}).ResolveReference(location).String()} {
				if task := decode[delayqueue.Task](c.call(200, "GET "+route, "")); task.ID != id {
					c.t.Errorf("%s is task %q, want %q", route, task.ID, id)
				}
			}
			c.call(200, "PATCH "+path, `{"delay":"2h"}`)
			c.call(204, "DELETE "+path+"?force=true", "")
			c.call(200, "POST "+path+"/retry", "")
		}
	})
}

func TestPayloadsAndTracesAreStoredAsMeant(t *testing.T) {
	onFakeTime(t, func(c client) {
		for body, want := range map[string]string{
			`{"payload":"a\n\u00e9"}`:                     "a\né",
			`{"payload": {"n": 9007199254740993, "a":1}}`: `{"n": 9007199254740993, "a":1}`,
			`{"payload":"\ud83d\ude00\\ud800"}`:           `😀\ud800`,
			`{"payload_base64":"/wA="}`:                   "\xff\x00",
			"\uFEFF" + `{"payload":null}`:                 "",
		} {
			task := decode[delayqueue.Task](c.call(201, "POST /tasks", body, "Content-Type", "application/x-www-form-urlencoded"))
			if string(task.Payload) != want {
				c.t.Errorf("%s stored %q, want %q", body, task.Payload, want)
			}
		}
		c.call(201, "POST /tasks", `{"payload":"`+strings.Repeat(`\u0001`, delayqueue.MaxPayload)+`"}`)
		c.call(201, "POST /tasks", `{"headers":{"a":"b"}}`, "traceparent", "00-1-2-01").has(`{"a":"b","traceparent":"00-1-2-01"}`)
	})
}

func TestBatchesListsAndBulkChanges(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(422, "POST /tasks/batch", `{"tasks":[{"id":"x"},{"kind":"\n"}]}`).has("tasks[1]", "none was enqueued")
		results := decode[struct {
			Results []struct{ Error struct{ Code string } }
		}](c.call(200, "POST /tasks/batch", `{"tasks":[{"id":"a1"},{"id":"a2"},{"id":"a1"},{"id":"b","kind":"k"}]}`))
		if got := fmt.Sprint(results); got != "{[{{}} {{}} {{duplicate}} {{}}]}" {
			c.t.Errorf("the results are %s", got)
		}
		first := decode[delayqueue.TaskPage](c.call(200, "GET /tasks?limit=2", ""))
		if rest := decode[delayqueue.TaskPage](c.call(200, "GET /tasks?after="+first.Next, "")); len(first.Tasks) != 2 || len(rest.Tasks) != 1 || rest.Next != "" {
			c.t.Errorf("the pages are %v and %v", first, rest)
		}
		c.call(200, "POST /bulk", `{"action":"cancel","all":true,"dry_run":true}`).has(`"changed":3`)
		c.call(200, "POST /bulk", `{"action":"cancel","id_prefix":"a"}`).has(`"changed":2`)
		c.call(200, "GET /tasks?state=cancelled&kind=k", "").has(`"tasks":[]`)
	})
}

func TestBadInputIsNamedAndStoresNothing(t *testing.T) {
	onFakeTime(t, func(c client) {
		for _, bad := range []struct {
			status            int
			route, body, want string
		}{
			{400, "POST /tasks", `{"id":`, "unexpected end"},
			{400, "POST /tasks", "{\"payload\":\"\xff\"}", "not UTF-8"},
			{400, "POST /tasks", "", "body is required"},
			{422, "POST /tasks", `{"dealy":"1m"}`, "dealy"},
			{422, "POST /tasks", `{"delay":30}`, "delay"},
			{422, "POST /tasks", `{"delay":"30"}`, "needs a unit"},
			{422, "POST /tasks", `{"delay":"1m","due":"2030-01-01T00:00:00Z"}`, "not both"},
			{422, "POST /tasks", `{"due":"2030-01-01 09:00"}`, "no offset"},
			{422, "POST /tasks", `{"due":"0001-01-01T00:00:00Z"}`, "before 1970"},
			{422, "POST /tasks", `{"payload":"a","payload_base64":"YQ=="}`, "not both"},
			{422, "POST /tasks", `{"if_exists":"keep"}`, "refuse_any"},
			{422, "POST /tasks", `{"payload":"` + strings.Repeat("x", delayqueue.MaxPayload+1) + `"}`, "512 KiB"},
			{413, "POST /tasks", strings.Repeat(" ", 5<<20), "4194304"},
			{422, "POST /tasks/batch", `{"tasks":[{}` + strings.Repeat(",{}", 1000) + `]}`, "1000"},
			{422, "POST /v1/queues/a%20b/tasks", `{}`, "queue name"},
			{422, "PATCH /tasks/a", `{}`, "give delay or due"},
			{422, "GET /tasks?stat=dead", "", "stat"},
			{422, "GET /tasks?limit=5000", "", "1000"},
			{422, "POST /bulk", `{"action":"cancel"}`, "give a filter"},
			{422, "POST /bulk", `{"action":"cancel","state":"ready","id_prefix":""}`, "id_prefix"},
			{422, "POST /bulk", `{"action":"cancel","state":"ready","id_prefix":null}`, "id_prefix is null"},
			{422, "POST /tasks/a/retry", `{"delay":"1h"}`, "takes none"},
			{422, "GET /events?id=a&id=b", "", "id: give it once"},
			{400, "POST /tasks", `{"id":"a\ud800"}`, "surrogate"},
			{400, "POST /tasks", `{"payload":"a\ud800"}`, "surrogate"},
			{400, "POST /tasks/batch", `{"tasks":[{"payload":["\ud800"]},{"kind":"\udc00"}]}`, "surrogate"},
			{400, "POST /tasks", `{"payload":` + strings.Repeat("[", 10_000) + strings.Repeat("]", 10_000) + `}`, "max depth"},
			{422, "POST /tasks", `{"max_attempts":1e999}`, "max_attempts"},
			{422, "POST /tasks", `{"payload":1e999,"dealy":"1m"}`, "dealy"},
			{422, "POST /tasks", `1e999`, "object"},
			{422, "POST /receive", `{"max":101}`, "100"},
			{422, "POST /receive", `{"wait":"2m"}`, "1m"},
			{422, "POST /ack", `{"receipt":"x"}`, "receipt is not valid"},
			{422, "POST /nack", `{"receipt":"x","snooze":true}`, "give a delay"},
			{422, "GET /events?type=finished", "", "choose from"},
			{404, "GET /tasks/a/b", "", "%2F"},
			{405, "PUT /tasks", "", "GET, POST"},
		} {
			if a := c.call(bad.status, bad.route, bad.body).has(bad.want); a.Body.Len() > 500 {
				c.t.Errorf("%s: the error takes %d bytes", bad.route, a.Body.Len())
			}
		}
		c.call(200, "GET /v1/queues", "").has(`[]`)
	})
}

// failingStore fails each commit.
type failingStore struct {
	backend.Store
	err error
}

func (s failingStore) Commit(context.Context, ...backend.Change) ([]backend.Outcome, error) {
	return nil, s.err
}

func TestAStoreThatFailsIsToldApart(t *testing.T) {
	onFakeTime(t, func(c client) {
		through := func(err error) client { return newReplica(c.t, failingStore{c.store, err}) }
		through(backend.ErrUnavailable).call(503, "POST /tasks", `{}`).has(`"code":"unavailable"`)
		through(backend.ErrOutcomeUnknown).call(503, "POST /tasks/batch", `{"tasks":[{"id":"a"},{"id":"b"}]}`).has(`"ids":["a","b"]`)
		through(backend.ErrDenied).call(502, "POST /tasks", `{}`).has(`"code":"store_denied"`)
		through(backend.ErrFull).call(507, "POST /tasks", `{}`).has(`"code":"full"`)
		unknown := decode[struct{ Code, ID string }](through(backend.ErrOutcomeUnknown).call(503, "POST /tasks", `{}`))
		if unknown.Code != "outcome_unknown" || len(unknown.ID) != 36 {
			c.t.Errorf("got %+v, want an unknown outcome with the UUID", unknown)
		}
	})
}

func TestMoreQueuesThanStayOpenAllWork(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(201, "POST /tasks", `{"id":"a"}`)
		receipt := c.receipt("1m")
		for i := range 1100 {
			c.call(404, fmt.Sprintf("GET /v1/queues/q%d/tasks/a", i), "")
		}
		c.call(204, "POST /ack", receipt+"}")
	})
}
