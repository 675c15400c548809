package httpapi_test

import (
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

func TestATaskIsReceivedOnTimeAndAnsweredAtAnyReplica(t *testing.T) {
	onFakeTime(t, func(c client) {
		other := newReplica(c.t, c.store)
		c.call(200, "POST /receive", "").has(`{"tasks":[]}`)
		began := time.Now()
		other.call(201, "POST /tasks", `{"id":"a","delay":"40s"}`)
		receipt := c.receipt("10s")
		if waited := time.Since(began); waited != 40*time.Second {
			c.t.Errorf("received after %v, want 40s", waited)
		}
		other.call(200, "POST /extend", receipt+`,"visibility":"5m"}`).has(`"deadline":"2000-01-01T00:05:40`)
		time.Sleep(time.Minute)
		c.call(200, "GET /stats", "").has(`"consumers":[]`)
		other.call(204, "POST /ack", receipt+"}")
		c.call(409, "POST /ack", receipt+"}").has(`"code":"stale"`)
		c.call(200, "GET /tasks/a", "").has(`"state":"done"`)
	})
}

func TestAReceiveThatCanGetNothingSaysWhy(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(204, "POST /pause", "")
		c.call(200, "POST /receive", "").has(`{"tasks":[],"reason":"the queue is paused; resume it"}`)
	})
}

func TestEachWayToFailAnAttempt(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(201, "POST /tasks", `{"id":"a"}`)
		late, receipt := c.receipt("5s"), c.receipt("1m")
		for _, route := range []string{"POST /ack", "POST /nack", "POST /extend"} {
			c.call(409, route, late+"}")
		}
		c.call(204, "POST /nack", receipt+`,"error":"no stock","delay":"50s"}`)
		c.call(200, "GET /tasks/a", "").has(`"attempt":2`, `"error":"no stock"`, `"reason":"backing_off"`)
		c.call(200, "POST /receive", `{"wait":"49s"}`).has(`"tasks":[]`)
		c.call(204, "POST /nack", c.receipt("1m")+`,"snooze":true,"delay":"10s"}`)
		c.call(200, "GET /tasks/a", "").has(`"attempt":2`, `"reason":"snoozed"`)
		c.call(204, "POST /nack", c.receipt("1m")+`,"permanent":true}`)
		c.call(200, "GET /tasks/a", "").has(`"attempt":3`, `"state":"dead"`)
	})
}

func TestCloseEndsPollsAndStreamsAtOnce(t *testing.T) {
	onFakeTime(t, func(c client) {
		var waiting sync.WaitGroup
		waiting.Go(func() { c.call(200, "POST /receive", `{"wait":"1m"}`).has(`"tasks":[]`) })
		waiting.Go(func() { c.call(200, "GET /events", "") })
		synctest.Wait()
		began := time.Now()
		_ = c.handler.Close()
		if waiting.Wait(); time.Since(began) > time.Second {
			c.t.Errorf("closing took %v", time.Since(began))
		}
		c.call(503, "POST /tasks", `{}`).has("stopping")
	})
}
