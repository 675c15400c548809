package httpapi_test

import (
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/internal/testing/wiretest"
)

// running enqueues a task and receives it for ten seconds. It returns what [client.receipt] does.
func (c client) running(id string) string {
	c.t.Helper()
	c.call(201, "POST /tasks", `{"id":"`+id+`"}`)
	return c.receipt("10s")
}

// stringOf returns a JSON string that stands for n bytes.
func stringOf(n int) string { return `"` + strings.Repeat("x", n) + `"` }

func TestAnAckStoresItsResult(t *testing.T) {
	for name, result := range map[string]struct{ sent, shown string }{
		"a string":       {`"result":"9 rows\n"`, `"result":"9 rows\n"`},
		"a number":       {`"result":1.10`, `"result":"1.10"`},
		"binary":         {`"result_base64":"/wBB"`, `"result_base64":"/wBB"`},
		"text in base64": {`"result_base64":"aGk="`, `"result":"hi"`},
		"the longest":    {`"result":` + stringOf(delayqueue.MaxResult), `"result":` + stringOf(delayqueue.MaxResult)},
		"empty":          {sent: `"result":""`},
		"null":           {sent: `"result":null`},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(c client) {
				c.call(204, "POST /ack", c.running("a")+","+result.sent+"}")
				task := c.call(200, "GET /tasks/a", "").has(`"state":"done"`, result.shown)
				task.lacks(`"error"`)
				if result.shown == "" {
					task.lacks(`"result`)
				}
			})
		})
	}
}

func TestAJSONResultOrCheckpointStaysAsItWasSent(t *testing.T) {
	for name, value := range wiretest.Payloads() {
		if len(value) > delayqueue.MaxResult {
			continue
		}
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(c client) {
				type task struct{ Checkpoint, Result string }
				stored := func() task { return decode[task](c.call(200, "GET /tasks/a", "")) }
				receipt := c.running("a")
				c.call(200, "POST /extend", receipt+`,"checkpoint": `+value+` }`)
				if got := stored().Checkpoint; got != value {
					c.t.Errorf("the checkpoint is %.100q, want %.100q", got, value)
				}
				c.call(204, "POST /ack", receipt+`,"result": `+value+` }`)
				if got := stored().Result; got != value {
					c.t.Errorf("the result is %.100q, want %.100q", got, value)
				}
			})
		})
	}
}

func TestAnAckThatCannotBeReadChangesNothing(t *testing.T) {
	onFakeTime(t, func(c client) {
		receipt := c.running("a")
		c.call(422, "POST /ack", receipt+`,"result":"a","result_base64":"Yg=="}`).has("give result or result_base64, not both")
		c.call(422, "POST /ack", receipt+`,"result_base64":"not base64"}`).has("result_base64")
		c.call(200, "GET /tasks/a", "").has(`"state":"running"`)
		c.call(204, "POST /ack", receipt+"}")
	})
}

func TestAReceiptCanBeAnsweredAgainAfterAResultThatIsTooLong(t *testing.T) {
	onFakeTime(t, func(c client) {
		tooLong := `,"result":` + stringOf(delayqueue.MaxResult+1) + "}"
		receipt := c.running("shorter")
		c.call(422, "POST /ack", receipt+tooLong).has(`"code":"invalid"`, "64 KiB")
		c.call(200, "GET /tasks/shorter", "").has(`"state":"running"`)
		c.call(204, "POST /ack", receipt+`,"result":"see the file"}`)
		c.call(200, "GET /tasks/shorter", "").has(`"state":"done"`, `"result":"see the file"`).lacks(`"error"`)
		c.call(409, "POST /ack", receipt+tooLong).has(`"code":"stale"`)

		// After a nack, the next attempt has to earn its own success.
		receipt = c.running("failed")
		c.call(422, "POST /ack", receipt+tooLong)
		c.call(204, "POST /nack", receipt+"}")
		c.receipt("10s")
		c.receipt("10s")
		c.call(200, "GET /tasks/failed", "").has(`"attempt":3`, "not acknowledged in time")
	})
}

func TestAResultThatIsTooLongNeverMakesTheWorkRunAgain(t *testing.T) {
	for name, size := range map[string]int{"by a byte": delayqueue.MaxResult + 1, "by megabytes": 2 << 20, "past the limit of a body": 5 << 20} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(c client) {
				c.call(422, "POST /ack", c.running("a")+`,"result":`+stringOf(size)+"}").has("64 KiB")
				c.call(200, "POST /receive", `{"wait":"1m"}`).has(`"tasks":[]`)
				c.call(200, "GET /tasks/a", "").
					has(`"state":"done"`, `"attempt":1`, `"outcome":"succeeded"`, "the result was not stored", "64 KiB").lacks(`"result"`)
			})
		})
	}
}

func TestAHugeAckThatDoesNotStartWithItsReceiptIsNoAnswer(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(413, "POST /ack", `{"result":`+stringOf(5<<20)+","+c.running("a")[1:]+"}").has("4 MiB")
		c.call(200, "POST /receive", `{"wait":"1m"}`).has(`"attempt":2`)
	})
}

func TestNoPayloadLeavesOutResultsAndCheckpoints(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(204, "POST /ack", c.running("text")+`,"result":"9 rows"}`)
		c.call(204, "POST /ack", c.running("binary")+`,"result_base64":"/w=="}`)
		for id, checkpoint := range map[string]string{"half": `"checkpoint":"row 4"`, "raw": `"checkpoint_base64":"/g=="`} {
			receipt := c.running(id)
			c.call(200, "POST /extend", receipt+","+checkpoint+"}")
			c.call(204, "POST /nack", receipt+`,"delay":"1h"}`)
		}
		for _, route := range []string{"GET /tasks?limit=10", "GET /events?from=1&no_follow=true"} {
			c.call(200, route, "").has(`"result":"9 rows"`, `"result_base64":"/w=="`, `"checkpoint":"row 4"`, `"checkpoint_base64":"/g=="`)
			c.call(200, route+"&no_payload=true", "").has(`"id":"text"`, `"id":"raw"`).lacks(`"result`, `"checkpoint`)
		}

		c.call(200, "PUT /schedules/s", `{"expr":"@hourly"}`)
		c.call(204, "DELETE /tasks/half", "")
		c.call(204, "DELETE /tasks/raw", "")
		time.Sleep(time.Hour - time.Second)
		c.call(204, "POST /ack", c.receipt("10s")+`,"result":"balanced"}`)
		c.call(200, "GET /schedules?last_task=true", "").has(`"result":"balanced"`)
		c.call(200, "GET /schedules?last_task=true&no_payload=true", "").has(`"state":"done"`).lacks(`"result`)
	})
}
