package httpapi_test

import (
	"bytes"
	"testing"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/internal/testing/wiretest"
)

func TestAJSONPayloadStaysAsItWasSent(t *testing.T) {
	for name, payload := range wiretest.Payloads() {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(c client) {
				c.call(201, "POST /tasks", `{"payload": `+payload+` }`)
				c.call(200, "POST /tasks/batch", `{"tasks":[{"payload":`+payload+`}]}`)
				c.call(200, "PUT /schedules/s", `{"payload":`+payload+`,"expr":"@hourly"}`)

				// The tasks and the schedule also pass through an export.
				c.copyQueue("orders", "copy")
				c.call(201, "POST /v1/queues/copy/schedules/s/run", "")
				for range 3 {
					received := decode[struct{ Tasks []struct{ Payload string } }](c.call(200, "POST /v1/queues/copy/receive", `{"wait":"1m"}`)).Tasks
					if len(received) != 1 || received[0].Payload != payload {
						c.t.Errorf("got %.100q, want %.100q", received, payload)
					}
				}
			})
		})
	}
}

func (c client) copyQueue(from, to string) {
	c.t.Helper()
	open := func(name string) *delayqueue.Queue {
		q, err := delayqueue.New(c.store, name, delayqueue.Options{})
		if err != nil {
			c.t.Fatal(err)
		}
		c.t.Cleanup(func() { _ = q.Close() })
		return q
	}
	var file bytes.Buffer
	if _, err := open(from).Export(c.t.Context(), &file, delayqueue.ExportOptions{}); err != nil {
		c.t.Fatal(err)
	}
	if _, err := open(to).Import(c.t.Context(), &file, delayqueue.ImportOptions{}); err != nil {
		c.t.Fatal(err)
	}
}
