package httpapi_test

import "testing"

func TestAQueuesDefaults(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(200, "GET /settings", "").has(`"max_attempts":25,"timeout":"30m0s","retention":"24h0m0s"`, `"stored":{"max_attempts":false`)
		c.call(200, "PATCH /settings", `{"max_attempts":5,"retention":"7d"}`)
		c.call(200, "PATCH /settings", `{"timeout":"2m"}`).has(`"max_attempts":5,"timeout":"2m0s","retention":"168h0m0s"`, `"stored":{"max_attempts":true`)
		c.call(201, "POST /tasks", `{}`).has(`"max_attempts":5`, `"timeout":"2m0s"`)
		c.call(200, "PUT /schedules/s", `{"expr":"@every 24h"}`).has(`"max_attempts":5`, `"timeout":"2m0s"`)
		for body, mention := range map[string]string{
			`{}`:                  "give the attempts",
			`{"timeout":null}`:    "timeout",
			`{"timeout":""}`:      "timeout",
			`{"timeout":"soon"}`:  "timeout",
			`{"retention":"5s"}`:  "least is 1m",
			`{"max_attempts":-1}`: "max_attempts",
			`{"attempts":1}`:      "attempts",
		} {
			c.call(422, "PATCH /settings", body).has(mention)
		}
		c.call(200, "PATCH /settings", `{"max_attempts":0,"timeout":"0s"}`).has(`"max_attempts":25,"timeout":"30m0s","retention":"168h0m0s"`)
	})
}

func TestDeletingAQueue(t *testing.T) {
	onFakeTime(t, func(c client) {
		const confirmed = "DELETE " + orders + "?confirm=orders"
		c.call(404, confirmed, "").has("no such queue")
		c.call(201, "POST /tasks", `{"id":"a"}`)
		receipt := c.receipt("1m")
		c.call(409, confirmed, "").has(`"code":"in_use"`, "consumer ")
		c.call(204, "POST /ack", receipt+"}")
		c.call(200, "DELETE "+orders+"?dry_run=true", "").has(`"tasks":1`)
		c.call(404, "DELETE /tasks/", "") // as from a script whose ID is empty
		c.call(422, "DELETE "+orders, "").has("add ?confirm=orders")
		c.call(422, "DELETE "+orders+"?confirm=true", "")
		c.call(200, confirmed, "").has(`"tasks":1`)
		c.call(200, "GET /v1/queues", "").has(`"queues":[]`)
		c.call(201, "POST /tasks", `{"id":"a","if_exists":"refuse_any"}`)
	})
}
