package httpapi_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/delayq/delayq/delayqueue/httpapi"
)

func TestAccessSaysWhatTheTokenAllows(t *testing.T) {
	onFakeTime(t, func(c client) {
		_ = c.store.Close() // which the route does not need
		const everything = `"queues":["*"],"rights":["read","enqueue","work","admin"],"read_only":false}`
		scoped := mustReadTokens(c.t, fullToken+" name=billing queues=orders,mail-* can=enqueue,read")
		for _, row := range []struct {
			handler     http.Handler
			token, want string
		}{
			{c.handler, readToken, `{` + everything},
			{httpapi.Guard(c.handler, nil), "", `{` + everything},
			{httpapi.Guard(c.handler, tokens), fullToken, `{"name":"token-1",` + everything},
			{httpapi.Guard(c.handler, tokens), readToken, `{"name":"token-2","queues":["*"],"rights":["read"],"read_only":true}`},
			{httpapi.Guard(c.handler, scoped), fullToken, `{"name":"billing","queues":["orders","mail-*"],"rights":["read","enqueue"],"read_only":false}`},
			{httpapi.Guard(c.handler, tokens), "wrong", `"status":401`},
		} {
			r, a := httptest.NewRequest(http.MethodGet, "http://localhost/v1/access", nil), answer{c.t, httptest.NewRecorder()}
			r.Header.Set("Authorization", "Bearer "+row.token)
			row.handler.ServeHTTP(a, r)
			a.has(row.want)
		}
	})
}
