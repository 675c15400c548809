package httpapi_test

import (
	"encoding/json"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

func (a answer) is(want string) {
	a.t.Helper()
	if got := strings.TrimSpace(a.Body.String()); got != want {
		a.t.Errorf("got %s, want %s", got, want)
	}
}

// listed returns the IDs of the tasks that match a query.
func (c client) listed(query string) string {
	c.t.Helper()
	var ids []string
	for _, task := range decode[delayqueue.TaskPage](c.call(200, "GET /tasks?"+query, "")).Tasks {
		ids = append(ids, task.ID)
	}
	return strings.Join(ids, " ")
}

func TestGroupAndPriorityAreWhereverATaskIs(t *testing.T) {
	onFakeTime(t, func(c client) {
		const both = `"group":"tenant:42","priority":-7`
		c.call(201, "POST /tasks", `{"id":"a",`+both+`}`).has(both)
		c.call(200, "GET /tasks/a", "").has(both)
		c.call(200, "GET /tasks", "").has(both)
		c.call(200, "GET /events?from=1&no_follow=true", "").has(both)
		c.call(200, "POST /receive", `{"wait":"1m"}`).has(both)
		c.call(200, "POST /tasks/batch", `{"tasks":[{`+both+`}]}`).has(both)
		c.call(200, "PUT /schedules/report", `{"expr":"@hourly",`+both+`}`).has(both)
		c.call(200, "GET /schedules", "").has(both)
		c.call(201, "POST /schedules/report/run", "").has(both)
	})
}

func TestListAndBulkSelectByGroupAndPriority(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(200, "POST /tasks/batch", `{"tasks":[
			{"id":"a","group":"tenant:1","priority":-5}, {"id":"b","group":"tenant:12"}, {"id":"c","priority":-5}, {"id":"d"}]}`)
		for query, want := range map[string]string{
			"": "a b c d", "group=tenant:1": "a", "group=tenant:*": "a b", "priority=-5": "a c", "priority=0": "b d", "group=*&priority=0": "b",
		} {
			if got := c.listed(query); got != want {
				c.t.Errorf("?%s lists %q, want %q", query, got, want)
			}
		}
		c.call(200, "POST /bulk", `{"action":"cancel","priority":0,"dry_run":true}`).has(`"changed":2`)
		c.call(200, "POST /bulk", `{"action":"cancel","group":"tenant:*","priority":-5}`).has(`"changed":1`)
		c.call(200, "GET /tasks/a", "").has(`"state":"cancelled"`)
	})
}

func TestRulesAreSetPausedAndDeleted(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(200, "GET /groups/rules", "").is(`{"rules":[]}`)
		c.call(204, "PUT /groups/rules?pattern=tenant:*", `{"concurrency":2,"rate":0.5}`)
		c.call(204, "PUT /groups/rules?pattern=order:*", `{"ordered":true}`)
		c.call(204, "POST /groups/pause?pattern=tenant:42", "")
		c.call(200, "GET /groups/rules", "").is(`{"rules":[` +
			`{"pattern":"order:*","concurrency":0,"rate":0,"ordered":true,"paused":false},` +
			`{"pattern":"tenant:*","concurrency":2,"rate":0.5,"ordered":false,"paused":false},` +
			`{"pattern":"tenant:42","concurrency":0,"rate":0,"ordered":false,"paused":true,"pause_only":true}]}`)

		c.call(204, "POST /groups/resume?pattern=tenant:42", "")
		c.call(204, "DELETE /groups/rules?pattern=order:*", "")
		c.call(404, "DELETE /groups/rules?pattern=order:*", "").has(`"code":"not_found"`, `"id":"order:*"`)
		c.call(204, "PUT /groups/rules?pattern=tenant:*", `{}`)
		c.call(200, "GET /groups/rules", "").is(`{"rules":[{"pattern":"tenant:*","concurrency":0,"rate":0,"ordered":false,"paused":false}]}`)
	})
}

func TestGroupStatsNameTheLimitThatHoldsAGroup(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(200, "GET /groups/stats", "").is(`{"groups":[],"partial":false}`)
		c.call(204, "PUT /groups/rules?pattern=tenant:*", `{"concurrency":1}`)
		c.call(200, "POST /tasks/batch", `{"tasks":[{"id":"a","group":"tenant:1"},{"id":"b","group":"tenant:1"}]}`)
		first := c.receipt("1m")
		time.Sleep(time.Second)
		c.call(204, "POST /groups/pause?pattern=other", "")
		c.call(201, "POST /tasks", `{"group":"other"}`)

		const behind = `{"group":"tenant:1","rule":"tenant:*","ready":1,"running":1,"oldest_ready":"2000-01-01T00:00:00Z","reason":"group_concurrency"}`
		c.call(200, "GET /groups/stats", "").has(`{"groups":[`+behind+`,{"group":"other"`, `"reason":"group_paused"`)
		c.call(200, "GET /groups/stats?limit=1", "").is(`{"groups":[` + behind + `],"partial":true}`)
		c.call(200, "GET /groups/stats?pattern=tenant:*", "").is(`{"groups":[` + behind + `],"partial":false}`)
		c.call(200, "GET /tasks/b", "").has(`"reason":"group_concurrency"`)

		c.call(204, "POST /ack", first+"}")
		c.call(200, "POST /receive", `{"wait":"1m"}`).has(`"id":"b"`)
	})
}

func TestAnyNameOfAGroupStaysTextInAURL(t *testing.T) {
	onFakeTime(t, func(c client) {
		for _, name := range []string{"/", ".", "..", "../pause", "a/b c", "100%", "%2F", "a+b", "a?b=c&d;e#f", "租户/أ", `<b>"x"</b>`} {
			inJSON, _ := json.Marshal(name) // a string cannot fail
			inQuery := url.QueryEscape(name)
			task := decode[delayqueue.Task](c.call(201, "POST /tasks", `{"group":`+string(inJSON)+`}`))
			c.call(204, "PUT /groups/rules?pattern="+inQuery, `{"concurrency":3}`)
			c.call(204, "POST /groups/pause?pattern="+inQuery, "")

			rules := decode[struct{ Rules []delayqueue.GroupRuleInfo }](c.call(200, "GET /groups/rules", "")).Rules
			if len(rules) != 1 || rules[0].Pattern != name || rules[0].Concurrency != 3 || !rules[0].Paused {
				c.t.Errorf("%q: the rules are %+v", name, rules)
			}
			groups := decode[delayqueue.GroupStats](c.call(200, "GET /groups/stats?pattern="+inQuery, "")).Groups
			if len(groups) != 1 || groups[0].Group != name {
				c.t.Errorf("%q: the groups are %+v", name, groups)
			}
			if got := c.listed("group=" + inQuery); got != task.ID {
				c.t.Errorf("%q: the list has %q, want %s", name, got, task.ID)
			}
			c.call(204, "POST /groups/resume?pattern="+inQuery, "")
			c.call(204, "DELETE /groups/rules?pattern="+inQuery, "")
		}
	})
}

func TestBadInputAboutGroupsNamesTheFieldAndWritesNothing(t *testing.T) {
	onFakeTime(t, func(c client) {
		const badPattern = `must be a group's name or a prefix with one \"*\" at its end`
		for _, bad := range []struct{ route, body, detail string }{
			{"POST /tasks", `{"priority":101}`, "the priority is 101, and must be from -100 to 100"},
			{"POST /tasks", `{"priority":1.5}`, "priority"},
			{"POST /tasks", `{"priority":"high"}`, "body.priority: expected integer"},
			{"POST /tasks", `{"group":"` + strings.Repeat("x", 257) + `"}`, "the group is 257 bytes, and the limit is 256"},
			{"POST /tasks/batch", `{"tasks":[{},{"priority":-101}]}`, "tasks[1]: invalid input: the priority is -101"},
			{"PUT /schedules/report", `{"expr":"@hourly","priority":101}`, "the priority is 101"},
			{"PUT /schedules/report", `{"expr":"@hourly","group":"a\n"}`, "the group must be UTF-8 without control characters"},
			{"PUT /groups/rules", `{}`, "query.pattern: required"},
			{"PUT /groups/rules?pattern=*:1", `{}`, badPattern},
			{"PUT /groups/rules?pattern=a", `{"concurrency":-1}`, "the concurrency is -1, and must be from 1 to"},
			{"PUT /groups/rules?pattern=a", `{"rate":-1}`, "the rate is -1, and must be"},
			{"PUT /groups/rules?pattern=a", `{"ordered":true,"concurrency":2}`, "an ordered group runs one task at a time"},
			{"PUT /groups/rules?pattern=a", `{"concurency":2}`, "body.concurency"},
			{"DELETE /groups/rules?pattern=", "", "query.pattern: required"},
			{"POST /groups/pause?pattern=**", "", badPattern},
			{"POST /groups/pause?pattern=a&pattern=b", "", "pattern: give it once"},
			{"POST /groups/resume?pattern=%ff", "", "the pattern must be UTF-8"},
			{"GET /groups/stats?pattern=*a", "", badPattern},
			{"GET /groups/stats?limit=-1", "", "100"},
			{"GET /groups/stats?limit=101", "", "100"},
			{"GET /tasks?group=*a", "", badPattern},
			{"GET /tasks?group=100%", "", "write a % as %25"},
			{"GET /tasks?priority=101", "", "the priority is 101"},
			{"GET /tasks?priority=high", "", "query.priority"},
			{"POST /bulk", `{"action":"cancel","all":true,"group":""}`, "body.group"},
			{"POST /bulk", `{"action":"cancel","all":true,"priority":null}`, "priority is null"},
			{"POST /bulk", `{"action":"cancel","priority":"0"}`, "body.priority: expected integer"},
			{"POST /bulk", `{"action":"cancel","priority":-101}`, "the priority is -101"},
		} {
			c.call(422, bad.route, bad.body).has(`"code":"invalid"`, bad.detail)
		}
		c.call(200, "GET /v1/queues", "").is(`{"queues":[]}`)
	})
}
