package httpapi_test

import (
	"cmp"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue/httpapi"
)

const orders = "/v1/queues/orders"

// client calls one replica.
type client struct {
	t       *testing.T
	store   backend.Store
	handler *httpapi.Handler
	// front, if set, gets the requests in place of handler.
	front http.Handler
}

// onFakeTime runs a test against a replica on the memory backend.
func onFakeTime(t *testing.T, test func(c client)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		store := memory.New()
		t.Cleanup(func() { _ = store.Close() })
		test(newReplica(t, store))
	})
}

func newReplica(t *testing.T, store backend.Store) client {
	t.Helper()
	handler, err := httpapi.New(store, httpapi.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = handler.Close() })
	return client{t: t, store: store, handler: handler}
}

// answer is a response to check.
type answer struct {
	t *testing.T
	*httptest.ResponseRecorder
}

// call sends a request such as "GET /tasks", by default to the queue of orders, with
// headers as names and values in turn. It expects a status.
func (c client) call(status int, route, body string, headers ...string) answer {
	c.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	if !strings.HasPrefix(path, "/v1") && path != "/openapi.json" {
		path = orders + path
	}
	request := httptest.NewRequest(method, "http://localhost"+path, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	a := answer{c.t, httptest.NewRecorder()}
	cmp.Or[http.Handler](c.front, c.handler).ServeHTTP(a, request)
	if a.Code != status {
		c.t.Fatalf("%s %.200s: got %d, want %d: %.500s", route, body, a.Code, status, a.Body)
	}
	if label := a.Header().Get("Content-Type"); status >= http.StatusBadRequest && label != "application/problem+json" {
		c.t.Errorf("%s: an error came as %s", route, label)
	}
	return a
}

func (a answer) has(texts ...string) answer {
	a.t.Helper()
	for _, text := range texts {
		if !strings.Contains(a.Body.String(), text) {
			a.t.Errorf("no %s in %.1000s", text, a.Body)
		}
	}
	return a
}

func decode[T any](a answer) (value T) {
	a.t.Helper()
	if err := json.Unmarshal(a.Body.Bytes(), &value); err != nil {
		a.t.Fatalf("%v in %s", err, a.Body)
	}
	return value
}

// receipt waits for one task, and returns the start of a body that answers for it.
func (c client) receipt(visibility string) string {
	c.t.Helper()
	got := decode[struct{ Tasks []struct{ Receipt string } }](c.call(200, "POST /receive", `{"wait":"1m","visibility":"`+visibility+`"}`))
	if len(got.Tasks) != 1 {
		c.t.Fatalf("received %v, want one task", got.Tasks)
	}
	return `{"receipt":"` + got.Tasks[0].Receipt + `"`
}
