package httpapi_test

import (
	"fmt"
	"testing"
	"time"
)

func undoOf(a answer) string { return decode[struct{ Undo string }](a).Undo }

func dueOf(c client, id string) time.Time {
	return decode[struct{ Due time.Time }](c.call(200, "GET /tasks/"+id, "")).Due
}

func TestABulkCancelIsUndone(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(201, "POST /tasks", `{"id":"a","delay":"1h"}`)
		c.call(201, "POST /tasks", `{"id":"b","delay":"1h"}`)
		token := undoOf(c.call(200, "POST /bulk", `{"action":"cancel","all":true}`))
		c.call(204, "DELETE /tasks/b", "")
		c.call(422, "POST /undo", fmt.Sprintf(`{"undo":%q,"dry_run":null}`, token))
		for _, dryRun := range []bool{true, false} {
			c.call(200, "GET /tasks/a", "").has(`"state":"cancelled"`)
			c.call(200, "POST /undo", fmt.Sprintf(`{"undo":%q,"dry_run":%t}`, token, dryRun)).
				has(`{"restored":1,"not_restored":{"cancelled_again":1},"left":[{"id":"b","outcome":"cancelled_again"}]}`)
		}
		c.call(200, "GET /tasks/a", "").has(`"state":"scheduled"`)
		c.call(422, "POST /undo", `{"undo":"aaaaaaaaaaaaaaaa.other"}`).has(`from the queue \"other\"`)
	})
}

func TestAShiftWithTheTokenOfItsDryRunIsSafeToRepeat(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(201, "POST /tasks", `{"id":"a","delay":"5h"}`)
		before := dueOf(c, "a")
		token := undoOf(c.call(200, "POST /bulk", `{"action":"shift","by":"-2h","all":true,"dry_run":true}`))
		c.call(404, "POST /undo", fmt.Sprintf(`{"undo":%q}`, token)).has("no task has this token")
		for _, changed := range []string{`"changed":1`, `"changed":0`} {
			c.call(200, "POST /bulk", fmt.Sprintf(`{"action":"shift","by":"-2h","all":true,"undo":%q}`, token)).has(changed, token)
		}
		if moved := dueOf(c, "a").Sub(before); moved != -2*time.Hour {
			t.Errorf("the task moved by %v, want -2h", moved)
		}
		for _, bad := range []string{`"action":"shift"`, `"action":"shift","by":"--2h"`, `"action":"cancel","by":"2h"`, `"action":"retry","over":"-1m"`} {
			c.call(422, "POST /bulk", `{"all":true,`+bad+`}`)
		}
	})
}

func TestErrorsLeadToASpreadRetry(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(200, "GET /errors", "").has(`{"errors":[],"others":0,"partial":false}`)
		for _, id := range []string{"1", "2"} {
			c.call(201, "POST /tasks", `{"id":"`+id+`","max_attempts":1}`)
			c.call(204, "POST /nack", c.receipt("1m")+`,"error":"node `+id+` is down"}`)
		}
		c.call(200, "GET /errors", "").has(`"pattern":"node * is down","dead":2,"retrying":0`, `"example":"node 2 is down"`)
		c.call(200, "GET /errors?max_tasks=1", "").has(`"dead":1`, `"partial":true`)
		c.call(200, "GET /count?error=node+2", "").has(`"count":1`)
		c.call(200, "POST /bulk", `{"action":"retry","error":"node * is down","over":"10m"}`).has(`{"changed":2,"skipped":0}`)
		if gap := dueOf(c, "2").Sub(dueOf(c, "1")); gap != 5*time.Minute {
			t.Errorf("the retries are %v apart, want 5m", gap)
		}
	})
}
