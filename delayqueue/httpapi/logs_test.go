package httpapi_test

import (
	"bytes"
	"context"
	"log/slog"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/delayq/delayq/delayqueue/httpapi"
)

// logLines collects a log, without the parts that every line has.
type logLines struct {
	t    *testing.T
	text bytes.Buffer
}

func (l *logLines) logger() *slog.Logger {
	return slog.New(slog.NewTextHandler(&l.text, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
		if slices.Contains([]string{"time", "level", "remote", "bytes"}, a.Key) {
			return slog.Attr{}
		}
		return a
	}}))
}

// gained checks all that has been logged since the last call.
func (l *logLines) gained(want string) {
	l.t.Helper()
	if got := strings.TrimSpace(l.text.String()); got != want {
		l.t.Errorf("the log gained\n%s\nwant\n%s", got, want)
	}
	l.text.Reset()
}

func (c client) audited() (client, *logLines) {
	log := &logLines{t: c.t}
	handler, err := httpapi.New(c.store, httpapi.Options{AuditLogger: log.logger()})
	if err != nil {
		c.t.Fatal(err)
	}
	c.t.Cleanup(func() { _ = handler.Close() })
	c.handler = handler
	return c, log
}

func TestTheAuditLineSaysWhoChangedWhat(t *testing.T) {
	onFakeTime(t, func(c client) {
		c, log := c.audited()
		ops := c.as("name=ops")
		ops.call(201, "POST /tasks", `{"id":"a b","payload":"private","delay":"1h"}`)
		ops.call(200, "GET /tasks", "")
		log.gained("")
		for _, row := range []struct {
			status            int
			route, body, want string
		}{
			{200, "PATCH /tasks/a%20b", `{"due":"2001-01-01T00:00:00Z"}`, `reschedule queue=orders task_id="a b" due=2001-01-01T00:00:00.000Z outcome=ok status=200`},
			{204, "DELETE /tasks/a%20b?force=true", "", `cancel queue=orders task_id="a b" force=true outcome=ok status=204`},
			{404, "POST /tasks/-/retry?exact_id=..", "", `retry queue=orders task_id=.. outcome=not_found status=404`},
			{200, "PATCH /settings", `{"max_attempts":5,"retention":"1h"}`, `setDefaults queue=orders max_attempts=5 retention=1h0m0s outcome=ok status=200`},
			{204, "POST /pause", "", `pause queue=orders outcome=ok status=204`},
			{422, "POST /pause", "private", `pause queue=orders outcome=invalid status=422`},
			{422, "POST /pause?token=private", "", `pause queue=orders outcome=invalid status=422`},
			{204, "PUT /groups/rules?pattern=t:*", `{"rate":2}`, `setGroup queue=orders pattern=t:* concurrency=0 rate=2 ordered=false outcome=ok status=204`},
			{200, "PUT /schedules/sync", `{"expr":"@every 5m","payload":"private"}`, `putSchedule queue=orders name=sync expr="@every 5m" outcome=ok status=200`},
			{200, "PUT /schedule-sets/shop", `{"schedules":[{"name":"n","expr":"@every 5m","payload":"private"}]}`,
				`applySchedules queue=orders name=shop version=0 dry_run=false outdated=false added=1 changed=0 pruned=0 outcome=ok status=200`},
		} {
			ops.call(row.status, row.route, row.body)
			log.gained("msg=audit token_name=ops operation=" + row.want)
		}
		c.as("read-only").call(403, "POST /resume", "")
		log.gained("msg=audit token_name=token-1 operation=resume queue=orders outcome=forbidden status=403")
		c.call(204, "POST /resume", "")
		log.gained("msg=audit operation=resume queue=orders outcome=ok status=204")
	})
}

func TestABulkCallLogsItsUndoTokenBeforeItsFirstWrite(t *testing.T) {
	onFakeTime(t, func(c client) {
		c, log := c.audited()
		c.call(201, "POST /tasks", `{"kind":"mail","delay":"1h"}`)
		token := undoOf(c.call(200, "POST /bulk", `{"action":"cancel","kind":"mail"}`))
		line := "msg=audit operation=bulk queue=orders action=cancel dry_run=false undo=" + token + " kind=mail"
		log.gained(line + " outcome=started\n" + line + " changed=1 outcome=ok status=200")
		c.call(200, "POST /undo", `{"undo":"`+token+`"}`)
		log.gained("msg=audit operation=undo queue=orders undo=" + token + " dry_run=false changed=1 outcome=ok status=200")

		c.call(200, "POST /bulk", `{"action":"retry","error":"private","dry_run":true}`)
		log.gained("msg=audit operation=bulk queue=orders action=retry dry_run=true by_error=true changed=0 outcome=ok status=200")
		c.call(422, "POST /undo", `{"undo":"private"}`)
		log.gained("msg=audit operation=undo queue=orders outcome=invalid status=422")
		c.call(422, "POST /bulk", `{"action":"cancel","all":true,"undo":"private"}`)
		log.gained("msg=audit operation=bulk queue=orders outcome=invalid status=422")
	})
}

func TestEveryChangeButEnqueueingAndWorkIsAudited(t *testing.T) {
	onFakeTime(t, func(c client) {
		c, log := c.audited()
		for _, op := range c.operations() {
			log.text.Reset()
			c.call(422, op.method+" "+op.path, "")
			want := op.Right == "admin" || op.Right == "enqueue" && !strings.HasPrefix(op.ID, "enqueue")
			if got := strings.Contains(log.text.String(), "operation="+op.ID+" "); got != want {
				c.t.Errorf("%s is audited: %v", op.ID, got)
			}
		}
	})
}

func TestTheAccessLogHasALineForEachRequest(t *testing.T) {
	onFakeTime(t, func(c client) {
		log := &logLines{t: c.t}
		mux := http.NewServeMux()
		mux.Handle("/v1/", httpapi.Guard(c.handler, mustReadTokens(c.t, fullToken+" name=billing queues=orders")))
		front := httpapi.Observe(mux, httpapi.AccessLog(log.logger()))
		for _, row := range []struct {
			status            int
			route, body, want string
		}{
			{201, "POST /tasks", `{"id":"private","payload":"private","delay":"1h"}`, "POST route=/v1/queues/{queue}/tasks queue=orders status=201 duration_ms=0"},
			{200, "GET /tasks/private?wait=2s", "", "GET route=/v1/queues/{queue}/tasks/{id} queue=orders status=200 duration_ms=2000"},
			{422, "GET /stats?token=private", "", "GET route=/v1/queues/{queue}/stats queue=orders status=422 code=invalid duration_ms=0"},
			{403, "POST /v1/queues/a%0Ab/pause", "", `POST route=/v1/queues/{queue}/pause queue="a\nb" status=403 code=forbidden duration_ms=0`},
			{404, "PRIVATE /v1/private", "", "other route=/v1/ status=404 code=no_route duration_ms=0"},
		} {
			c.through(front, fullToken).call(row.status, row.route, row.body)
			log.gained("msg=request method=" + row.want + " token_name=billing")
		}
		c.through(front, "private").call(401, "GET /stats", "")
		log.gained("msg=request method=GET route=/v1/queues/{queue}/stats status=401 code=unauthorized duration_ms=0")
	})
}

func TestLongPollsAndStreamsAreMarked(t *testing.T) {
	onFakeTime(t, func(c client) {
		var last httpapi.RequestInfo
		c.front = httpapi.Observe(c.handler, func(_ context.Context, info httpapi.RequestInfo) { last = info })
		c.call(201, "POST /tasks", `{"id":"a","delay":"1h"}`)
		for _, row := range []struct {
			route, body string
			want        bool
		}{
			{"GET /tasks/a", "", false},
			{"GET /tasks/a?wait=1s", "", true},
			{"POST /receive", "", false},
			{"POST /receive", `{"wait":"1s"}`, true},
			{"GET /events?from=1&no_follow=true", "", true},
		} {
			if a := c.call(200, row.route, row.body); last.LongLived != row.want || last.Bytes != int64(a.Body.Len()) {
				c.t.Errorf("%s %s: got %+v for %d bytes", row.route, row.body, last, a.Body.Len())
			}
		}
	})
}
