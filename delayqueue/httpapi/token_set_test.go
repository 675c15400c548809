package httpapi_test

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/httpapi"
)

func mustTokenSet(t *testing.T, lines ...string) *httpapi.TokenSet {
	t.Helper()
	set, err := httpapi.NewTokenSet(mustReadTokens(t, lines...))
	if err != nil {
		t.Fatal(err)
	}
	return set
}

// begin sends a request to the queue of orders, and returns once it waits. The answer comes when it ends.
func (c client) begin(ctx context.Context, route, body string) <-chan answer {
	method, path, _ := strings.Cut(route, " ")
	ended := make(chan answer, 1)
	go func() {
		a := answer{c.t, httptest.NewRecorder()}
		c.front.ServeHTTP(a, httptest.NewRequestWithContext(ctx, method, orders+path, strings.NewReader(body)))
		ended <- a
	}()
	synctest.Wait()
	return ended
}

// wantEnd checks that a request has ended with a text, or goes on if that is empty.
func (c client) wantEnd(route string, request <-chan answer, text string) {
	c.t.Helper()
	select {
	case a := <-request:
		if a.has(text); text == "" || a.Code == http.StatusUnauthorized && a.Header().Get("WWW-Authenticate") != "Bearer" {
			c.t.Errorf("%s has ended with %v and %s", route, a.Header(), a.Body)
		}
	default:
		if text != "" {
			c.t.Errorf("%s goes on", route)
		}
	}
}

func TestReplacingTokensEndsOnlyWhatIsNoLongerAllowed(t *testing.T) {
	requests := []struct{ route, body string }{{"GET /events", ""}, {"GET /tasks/a?wait=1m", ""}, {"POST /receive", `{"wait":"1m"}`}}
	const revoked, otherQueue = `"status":401,"detail":"the token has been revoked`, `"status":403,"detail":"the token is not for the queue`
	for name, row := range map[string]struct {
		line string
		// want has the end of each request, or nothing for one that goes on.
		want [3]string
	}{
		"revoked":       {readToken, [3]string{revoked, revoked, revoked}},
		"another queue": {fullToken + " queues=mail", [3]string{otherQueue, otherQueue, otherQueue}},
		"only read":     {fullToken + " can=read", [3]string{"", "", `right \"work\"`}},
		"only work":     {fullToken + " can=work", [3]string{`right \"read\"`, `right \"read\"`, ""}},
		"still enough":  {fullToken + " name=new queues=orders can=read,work", [3]string{}},
	} {
		t.Run(name, func(t *testing.T) {
			onFakeTime(t, func(c client) {
				set := mustTokenSet(c.t, fullToken)
				c = c.through(set.Guard(c.handler), fullToken)
				c.call(201, "POST /tasks", `{"id":"a","delay":"1h"}`)
				var open []<-chan answer
				for _, request := range requests {
					open = append(open, c.begin(c.t.Context(), request.route, request.body))
				}
				if err := set.Replace(mustReadTokens(c.t, row.line)); err != nil {
					c.t.Fatal(err)
				}
				synctest.Wait()
				for i, want := range row.want {
					c.wantEnd(requests[i].route, open[i], want)
				}
			})
		})
	}
}

func TestABadListLeavesTheOldTokensInForce(t *testing.T) {
	onFakeTime(t, func(c client) {
		set := mustTokenSet(c.t, fullToken)
		old, next := c.through(set.Guard(c.handler), fullToken), c.through(set.Guard(c.handler), readToken)
		for _, bad := range [][]httpapi.Token{nil, {{Secret: "short"}}, {{Secret: readToken, Rights: []httpapi.Right{"write"}}}} {
			if err := set.Replace(bad); !errors.Is(err, delayqueue.ErrInvalid) {
				c.t.Errorf("%#v: got %v", bad, err)
			}
			old.call(200, "GET /stats", "")
			next.call(401, "GET /stats", "")
		}
		if err := set.Replace(mustReadTokens(c.t, readToken)); err != nil {
			c.t.Fatal(err)
		}
		old.call(401, "GET /stats", "")
		next.call(200, "GET /stats", "")
	})
}
