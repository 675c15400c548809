package httpapi_test

import (
	"sync"
	"testing"
	"time"
)

// answersAfter checks how long a GET takes, while something else happens five seconds into it.
func (c client) answersAfter(want time.Duration, status int, path string, meanwhile func()) answer {
	c.t.Helper()
	var other sync.WaitGroup
	defer other.Wait()
	if meanwhile != nil {
		other.Go(func() {
			time.Sleep(5 * time.Second)
			meanwhile()
		})
	}
	began := time.Now()
	a := c.call(status, "GET "+path, "")
	if took := time.Since(began); took != want {
		c.t.Errorf("%s took %v, want %v", path, took, want)
	}
	return a
}

func TestAWaitEndsWithItsTask(t *testing.T) {
	for state, end := range map[string]func(c client, receipt string){
		`"result":"9 rows"`:   func(c client, receipt string) { c.call(204, "POST /ack", receipt+`,"result":"9 rows"}`) },
		`"state":"dead"`:      func(c client, receipt string) { c.call(204, "POST /nack", receipt+`,"permanent":true}`) },
		`"state":"cancelled"`: func(c client, _ string) { c.call(204, "DELETE /tasks/a?force=true", "") },
	} {
		t.Run(state, func(t *testing.T) {
			onFakeTime(t, func(c client) {
				receipt, other := c.running("a"), newReplica(c.t, c.store)
				c.answersAfter(5*time.Second, 200, "/tasks/a?wait=20s", func() { end(other, receipt) }).has(state)
				c.answersAfter(0, 200, "/tasks/a?wait=20s", nil).has(state)
			})
		})
	}
}

func TestAWaitThatRunsOutGivesTheTaskAsItIsThen(t *testing.T) {
	onFakeTime(t, func(c client) {
		receipt := c.running("a")
		c.answersAfter(20*time.Second, 200, "/tasks/a?wait=20s", func() { c.call(204, "POST /nack", receipt+`,"delay":"1h"}`) }).
			has(`"state":"scheduled"`, `"reason":"backing_off"`)
		c.answersAfter(time.Minute, 200, "/tasks/a?wait=1m", nil).has(`"state":"scheduled"`)
		c.answersAfter(0, 200, "/tasks/a?wait=0s", nil).has(`"state":"scheduled"`)
	})
}

func TestAWaitThatCannotEndWellIsRefusedAtOnce(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(201, "POST /tasks", `{"id":"a"}`)
		c.answersAfter(0, 404, "/tasks/unknown?wait=20s", nil).has(`"code":"not_found"`)
		c.answersAfter(0, 422, "/tasks/a?wait=61s", nil).has("wait", "the limit is 1m")
		c.answersAfter(0, 422, "/tasks/a?wait=soon", nil).has("wait")
		c.answersAfter(0, 422, "/tasks/a?wait=-1s", nil).has("wait")
	})
}

func TestCloseEndsAWaitWithTheTaskAsItIs(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(201, "POST /tasks", `{"id":"a","delay":"1h"}`)
		c.answersAfter(5*time.Second, 200, "/tasks/a?wait=20s", func() { _ = c.handler.Close() }).has(`"state":"scheduled"`)
	})
}

func TestAStreamCanFollowOneTask(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(200, "POST /tasks/batch", `{"tasks":[{"id":"a,b/c","delay":"1h"},{"id":"a","delay":"1h"},{"id":"a,b/cd","delay":"1h"}]}`)
		c.call(204, "DELETE /tasks/a", "")
		c.call(204, "DELETE /tasks/a,b%2Fc", "")
		const route = "GET /events?from=1&no_follow=true&id=a,b%2Fc"
		stream := c.call(200, route, "").has(`"enqueued"`, `"cancelled"`)
		stream.lacks(`"id":"a"`, "a,b/cd")
		events := message.FindAllStringSubmatch(stream.Body.String(), -1)
		if len(events) != 2 {
			c.t.Fatalf("got %q, want two events", events)
		}
		c.call(200, route, "", "Last-Event-ID", events[0][1]).has(`"cancelled"`).lacks(`"enqueued"`)
		c.call(200, route+"&type=enqueued", "").has(`"enqueued"`).lacks(`"cancelled"`)
		c.call(200, "GET /events?from=1&no_follow=true&id=unknown", "").lacks(`"task"`)
		c.call(422, "GET /events?no_follow=true&id=%FF", "").has("ID")
	})
}
