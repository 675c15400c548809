package httpapi_test

import (
	"fmt"
	"testing"
	"time"
)

func revisionOf(a answer) int64 { return decode[struct{ Revision int64 }](a).Revision }

func TestActionsTakeIfRevision(t *testing.T) {
	for _, row := range []struct {
		route, body  string
		finished     bool
		first, again int
	}{
		{"POST /tasks?", `{"id":"a"}`, true, 201, 409},
		{"POST /tasks?", `{"id":"a","if_exists":"replace"}`, false, 201, 409},
		{"PATCH /tasks/a?", `{"delay":"2h"}`, false, 200, 409},
		{"DELETE /tasks/a?", "", false, 204, 409},
		{"DELETE /tasks/a?force=true&", "", false, 204, 409},
		{"POST /tasks/a/retry?", "", true, 200, 409},
		{"POST /tasks/a/purge?", "", true, 204, 404},
	} {
		t.Run(row.route, func(t *testing.T) {
			onFakeTime(t, func(c client) {
				route := row.route + "if_revision"
				c.call(404, route+"=1", row.body)
				c.call(201, "POST /tasks", `{"id":"a","delay":"1h"}`)
				if row.finished {
					c.call(204, "DELETE /tasks/a", "")
					time.Sleep(time.Minute)
				}
				seen := revisionOf(c.call(200, "GET /tasks/a", ""))
				for _, bad := range []string{"", "=", "=0", "=-1", "=undefined", "=1.5", "=%20", "=1;", "=99999999999999999999", "=&if_revision=1"} {
					c.call(422, route+bad, row.body)
				}
				c.call(409, fmt.Sprint(route, "=", seen-1), row.body).has(`"code":"changed"`, `"id":"a"`)
				c.call(row.first, fmt.Sprint(route, "=", seen), row.body)
				c.call(row.again, fmt.Sprint(route, "=", seen), row.body)
			})
		})
	}
}

func TestAConditionIsNeverIgnored(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(422, "POST /tasks?if_revision=1", `{}`)
		c.call(422, "POST /tasks/batch?if_revision=1", `{"tasks":[{"id":"a"}]}`)
		c.call(422, "POST /bulk?if_revision=1", `{"action":"cancel","all":true}`)
		for _, bad := range []string{"0", "-1", "null", `""`, "1.5"} {
			c.call(422, "POST /bulk", `{"action":"cancel","all":true,"if_revision":`+bad+`}`)
		}
		c.call(201, "POST /tasks", `{"id":"a"}`)
		c.call(409, "DELETE /tasks/a?if%5Frevision=1", "")
		c.call(422, "DELETE /tasks/a?force=true;if_revision=1", "")
	})
}

func TestBulkChangesWhatItsDryRunCounted(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(201, "POST /tasks", `{"id":"counted"}`)
		revision := revisionOf(c.call(200, "POST /bulk", `{"action":"cancel","all":true,"dry_run":true}`).has(`"changed":1`))
		c.call(201, "POST /tasks", `{"id":"later"}`)
		body := fmt.Sprintf(`{"action":"cancel","all":true,"if_revision":%d}`, revision)
		c.call(200, "POST /bulk", body).has(`{"changed":1,"skipped":0,`)
		c.call(200, "POST /tasks/counted/retry", "")
		c.call(200, "POST /bulk", body).has(`{"changed":0,"skipped":0,`)
	})
}
