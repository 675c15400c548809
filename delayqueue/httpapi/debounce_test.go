package httpapi_test

import (
	"testing"
	"time"
)

func TestMaxDelayLimitsTheDueTime(t *testing.T) {
	onFakeTime(t, func(c client) {
		const task, due = `{"id":"a","delay":"1h","if_exists":"replace","max_delay":"5m"}`, `"due":"2000-01-01T00:05:00Z"`
		c.call(201, "POST /tasks", task).has(due)
		time.Sleep(time.Minute)
		c.call(200, "POST /tasks/batch", `{"tasks":[`+task+`]}`).has(due)

		c.call(422, "POST /tasks", `{"max_delay":"5m"}`).has(`\"if_exists\": \"replace\"`)
		c.call(422, "POST /tasks/batch", `{"tasks":[{},{"max_delay":"5m"}]}`).has("tasks[1]", "if_exists")
		c.call(422, "POST /tasks", `{"if_exists":"replace","max_delay":"5"}`).has("max_delay: a duration needs a unit")
	})
}
