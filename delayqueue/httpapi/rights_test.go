package httpapi_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/delayq/delayq/delayqueue/httpapi"
)

func mustReadTokens(t testing.TB, lines ...string) []httpapi.Token {
	t.Helper()
	tokens, err := httpapi.ReadTokens(strings.NewReader(strings.Join(lines, "\n")))
	if err != nil {
		t.Fatal(err)
	}
	return tokens
}

// as returns a client whose token has the settings of a line of a token file.
func (c client) as(settings string) client {
	c.t.Helper()
	return c.through(httpapi.Guard(c.handler, mustReadTokens(c.t, fullToken+" "+settings)), fullToken)
}

// through returns a client that sends a token to a handler in front of the replica.
func (c client) through(front http.Handler, token string) client {
	c.front = http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set("Authorization", "Bearer "+token)
		front.ServeHTTP(w, r)
	})
	return c
}

// rightOfOperation is the promise of the manual. A new route must be added here.
var rightOfOperation = map[string]string{
	"none own_queues": "getAccess",
	"read own_queues": "listQueues",
	"read queue":      "listTasks countTasks countErrors getSettings getTask watch stats forecast listSchedules getSchedule listGroupRules groupStats",
	"enqueue queue":   "enqueue enqueueBatch reschedule cancel retry",
	"work queue":      "receive ack nack extend",
	"admin queue": "purge bulk undo pause resume putSchedule deleteSchedule pauseSchedule resumeSchedule runSchedule applySchedules " +
		"setDefaults deleteQueue setGroup deleteGroup pauseGroup resumeGroup",
	"admin all_queues": "getBackup",
}

// describedOperation is an operation of the OpenAPI document.
type describedOperation struct {
	ID    string `json:"operationId"`
	Right string `json:"x-right"`
	Scope string `json:"x-right-scope"`
	// method and path are for the queue of orders. The query is refused, so nothing is changed and nothing waits.
	method, path string
}

func (c client) operations() (all []describedOperation) {
	document := decode[struct {
		Paths map[string]map[string]describedOperation
	}](c.call(200, "GET /openapi.json", ""))
	for path, methods := range document.Paths {
		for method, op := range methods {
			op.method = strings.ToUpper(method)
			op.path = regexp.MustCompile(`\{\w+\}`).ReplaceAllString(path, "orders") + "?unknown=1"
			all = append(all, op)
		}
	}
	return all
}

func TestEveryOperationNeedsItsRightOnItsQueue(t *testing.T) {
	onFakeTime(t, func(c client) {
		operations := c.operations()
		if promised := strings.Fields(strings.Join(slices.Collect(maps.Values(rightOfOperation)), " ")); len(operations) != len(promised) {
			c.t.Errorf("the document has %d operations, and the test knows %d", len(operations), len(promised))
		}
		for _, op := range operations {
			if !slices.Contains(strings.Fields(rightOfOperation[op.Right+" "+op.Scope]), op.ID) {
				c.t.Errorf("%s needs %q on %q; if that is so, add it to rightOfOperation and to the manual", op.ID, op.Right, op.Scope)
			}
			if op.Right == "read" && op.method != http.MethodGet {
				c.t.Errorf("%s is a %s that a read-only token may send", op.ID, op.method)
			}
			c.through(httpapi.Guard(c.handler, tokens), "unknown").call(401, op.method+" "+op.path, "")
			for _, right := range []string{"read", "enqueue", "work", "admin"} {
				for _, queues := range []string{"*", "orders", "mail,ord*", "order,orders2,orders-*"} {
					c.checkAccess(op, right, queues)
				}
			}
		}
	})
}

func (c client) checkAccess(op describedOperation, right, queues string) {
	c.t.Helper()
	status, text := 422, "unknown query parameter" // which shows that the request got past the check of its token
	switch {
	case op.Scope == "queue" && strings.HasPrefix(queues, "order,"):
		status, text = 403, `queue \"orders\"`
	case op.Right != "none" && op.Right != right && right != "admin":
		status, text = 403, fmt.Sprintf(`right \"%s\"`, op.Right)
	case op.Scope == "all_queues" && queues != "*":
		status, text = 403, "all queues"
	}
	c.as("queues="+queues+" can="+right).call(status, op.method+" "+op.path, "").has(text)
}

func TestATokenOfRelease1AllowsWhatItDid(t *testing.T) {
	onFakeTime(t, func(c client) {
		for _, op := range c.operations() {
			c.as("").call(422, op.method+" "+op.path, "")
			if op.method == http.MethodGet && op.Right != "admin" {
				c.as("read-only").call(422, op.method+" "+op.path, "")
			} else {
				c.as("read-only").call(403, op.method+" "+op.path, "").has("the token is read-only")
			}
		}
	})
}

func TestTheListHasOnlyTheTokensQueues(t *testing.T) {
	onFakeTime(t, func(c client) {
		for _, queue := range []string{"mail", "mail-eu", "orders", "orders2"} {
			c.call(201, "POST /v1/queues/"+queue+"/tasks", `{"delay":"1h"}`)
		}
		c.as("queues=orders,mail-*").call(200, "GET /v1/queues", "").has(`{"queues":["mail-eu","orders"]}`)
		c.as("queues=other").call(200, "GET /v1/queues", "").has(`{"queues":[]}`)
		c.as("").call(200, "GET /v1/queues", "ignored").has(`["mail","mail-eu","orders","orders2"]`)
		c.as("queues=mail*").call(403, "GET /events", "", asEventSource("")...)
		c.as("queues=mail*").call(403, "DELETE /tasks/%2F", "")
		c.as("queues=mail*").call(422, "GET /v1/queues/mail%2F..%2Forders/tasks", "").has("a queue name is")
	})
}

func TestAChangeShowsNoDataToATokenThatCannotRead(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(201, "POST /tasks", `{"id":"a","payload":"private","headers":{"h":"private"}}`)
		receipt := c.receipt("1m")
		c.call(200, "POST /extend", receipt+`,"checkpoint":"private"}`)
		c.call(204, "POST /nack", receipt+`,"error":"private","permanent":true}`)
		producer := c.as("can=enqueue")
		producer.call(200, "POST /tasks/a/retry", "").has(`"id":"a"`, `"payload":""`, `"headers":{}`, `"history":[]`).lacks("private")
		producer.call(200, "PATCH /tasks/a", `{"delay":"1h"}`).has(`"state":"scheduled"`).lacks("private")
		producer.call(409, "POST /tasks", `{"id":"a"}`).lacks("private")
		c.as("can=enqueue,read").call(200, "PATCH /tasks/a", `{"delay":"2h"}`).has(`"payload":"private"`, `"h":"private"`)
		producer.call(201, "POST /tasks", `{"id":"a","if_exists":"replace"}`).lacks("private")
	})
}

func TestAnotherHandlerNeedsRightsOnAllQueues(t *testing.T) {
	for settings, want := range map[string][2]int{
		"":                        {200, 200},
		"can=admin":               {200, 200},
		"can=read,enqueue,work":   {200, 403},
		"can=work":                {403, 403},
		"queues=orders can=admin": {403, 403},
	} {
		guard := httpapi.Guard(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}), mustReadTokens(t, fullToken+" "+settings))
		for i, method := range []string{http.MethodGet, http.MethodPost} {
			r, w := httptest.NewRequest(method, "/", nil), httptest.NewRecorder()
			r.Header.Set("Authorization", "Bearer "+fullToken)
			if guard.ServeHTTP(w, r); w.Code != want[i] {
				t.Errorf("%s with %q: got %d, want %d", method, settings, w.Code, want[i])
			}
		}
	}
}

func TestEmptyListsAllowNothing(t *testing.T) {
	onFakeTime(t, func(c client) {
		for _, token := range []httpapi.Token{
			{Secret: fullToken, Queues: []string{}},
			{Secret: fullToken, Rights: []httpapi.Right{}},
			{Secret: fullToken, Rights: []httpapi.Right{httpapi.RightWork}, ReadOnly: true},
		} {
			c.through(httpapi.Guard(c.handler, []httpapi.Token{token}), fullToken).call(403, "GET /stats", "")
		}
	})
}
