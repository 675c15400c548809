package httpapi_test

import (
	"testing"

	"github.com/delayq/delayq/delayqueue"
)

func TestTheNextDeliveryHasTheCheckpoint(t *testing.T) {
	for name, next := range map[string]struct{ sent, delivered string }{
		"text":         {`,"checkpoint":"row 2"`, `"checkpoint":"row 2"`},
		"binary":       {`,"checkpoint_base64":"/wBB"`, `"checkpoint_base64":"/wBB"`},
		"the longest":  {`,"checkpoint":` + stringOf(delayqueue.MaxCheckpoint), `"checkpoint":` + stringOf(delayqueue.MaxCheckpoint)},
		"left out":     {``, `"checkpoint":"row 1"`},
		"null":         {`,"checkpoint":null`, `"checkpoint":"row 1"`},
		"empty":        {sent: `,"checkpoint":""`},
		"empty base64": {sent: `,"checkpoint_base64":""`},
	} {
		for _, ending := range []string{"a nack", "a missed deadline"} {
			t.Run(name+" after "+ending, func(t *testing.T) {
				onFakeTime(t, func(c client) {
					// The first attempt leaves a checkpoint for the second to change.
					receipt := c.running("a")
					c.call(200, "POST /extend", receipt+`,"checkpoint":"row 1"}`)
					c.call(204, "POST /nack", receipt+"}")

					receipt = c.receipt("10s")
					c.call(200, "POST /extend", receipt+next.sent+"}")
					if ending == "a nack" {
						c.call(204, "POST /nack", receipt+"}")
					}
					delivery := newReplica(c.t, c.store).call(200, "POST /receive", `{"wait":"1m"}`).has(`"attempt":3`, next.delivered)
					if next.delivered == "" {
						delivery.lacks(`"checkpoint`)
					}
				})
			})
		}
	}
}

func TestACheckpointShowsAtOnceAndIsNoEvent(t *testing.T) {
	onFakeTime(t, func(c client) {
		receipt := c.running("a")
		before := decode[struct{ Revision int64 }](c.call(200, "GET /tasks/a", ""))
		position := lastID(c.call(200, "GET /events?from=1&no_follow=true", "").Body.String())

		c.call(200, "POST /extend", receipt+`,"visibility":"5m","checkpoint":"row 1"}`).has(`"deadline":"2000-01-01T00:05:00`)
		if after := decode[struct{ Revision int64 }](c.call(200, "GET /tasks/a", "").has(`"checkpoint":"row 1"`)); after != before {
			c.t.Errorf("the revision went from %d to %d", before.Revision, after.Revision)
		}
		c.call(200, "GET /tasks", "").has(`"checkpoint":"row 1"`)
		c.call(200, "GET /events?no_follow=true", "", "Last-Event-ID", position).lacks(`"id":"a"`)

		c.call(204, "POST /ack", receipt+"}")
		c.call(200, "GET /tasks/a", "").lacks(`"checkpoint`)
	})
}

func TestARefusedCheckpointChangesNothing(t *testing.T) {
	onFakeTime(t, func(c client) {
		first := c.running("a")
		c.call(200, "POST /extend", first+`,"checkpoint":"row 1"}`)
		c.call(422, "POST /extend", first+`,"visibility":"10m","checkpoint":`+stringOf(delayqueue.MaxCheckpoint+1)+"}").has("checkpoint", "64 KiB")
		c.call(422, "POST /extend", first+`,"visibility":"10m","checkpoint":"a","checkpoint_base64":"Yg=="}`).has("not both")

		c.receipt("10s") // within a minute, so the deadline has not moved
		c.call(409, "POST /extend", first+`,"checkpoint":"too late"}`).has(`"code":"stale"`)
		c.call(200, "GET /tasks/a", "").has(`"attempt":2`, `"checkpoint":"row 1"`)
	})
}
