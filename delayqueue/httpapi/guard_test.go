package httpapi_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/httpapi"
)

const (
	fullToken = "0123456789abcdef"
	readToken = "fedcba9876543210"
)

var tokens = []httpapi.Token{{Secret: fullToken}, {Secret: readToken, ReadOnly: true}}

func TestGuard(t *testing.T) {
	for _, c := range []struct {
		tokens               []httpapi.Token
		method, host, header string
		want                 int
	}{
		{nil, "POST", "127.0.0.1:7420", "", 200},
		{nil, "POST", "[::1]:7420", "", 200},
		{nil, "POST", "localhost:7420", "Origin: http://localhost:7420", 200},
		{nil, "GET", "rebound.example:7420", "", 403},
		{nil, "GET", "localhost.example", "", 403},
		{nil, "GET", "localhost:7420", "Origin: http://localhost:3000", 403},
		{nil, "POST", "localhost:7420", "Origin: null", 403},
		{tokens, "GET", "localhost", "", 401},
		{tokens, "GET", "queue.example", "Authorization: Bearer " + fullToken[1:], 401},
		{tokens, "GET", "queue.example", "Authorization: Basic " + fullToken, 401},
		{tokens, "POST", "queue.example", "Authorization: bearer " + fullToken, 200},
		{tokens, "GET", "queue.example", "Authorization: Bearer " + readToken, 200},
		{tokens, "DELETE", "queue.example", "Authorization: Bearer " + readToken, 403},
		{[]httpapi.Token{{}}, "GET", "queue.example", "Authorization: Bearer ", 401},
	} {
		r, w := httptest.NewRequest(c.method, "http://"+c.host+"/", nil), httptest.NewRecorder()
		if name, value, ok := strings.Cut(c.header, ": "); ok {
			r.Header.Set(name, value)
		}
		reached := false
		httpapi.Guard(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached = true }), c.tokens).ServeHTTP(w, r)
		if w.Code != c.want || reached != (c.want == http.StatusOK) {
			t.Errorf("%+v: got %d, and reached the handler: %v", c, w.Code, reached)
		}
	}
}

func TestAnotherPageCannotWriteEvenWithNoGuard(t *testing.T) {
	onFakeTime(t, func(c client) {
		c.call(403, "POST /tasks", `{}`, "Sec-Fetch-Site", "cross-site")
		c.call(403, "POST /tasks", `{}`, "Origin", "https://other.example")
		c.call(201, "POST /tasks", `{}`, "Origin", "http://localhost")
	})
}

func TestTokenFiles(t *testing.T) {
	clean := "# producers\n" + fullToken + "\n\n" + readToken + " read-only\n"
	for _, text := range []string{
		clean,
		"\uFEFF" + strings.ReplaceAll(clean, "\n", " \r\n"),
		"\xff\xfe" + strings.Join(strings.Split(clean, ""), "\x00") + "\x00",
		fullToken + "\tfull\r" + readToken + "  Read-Only",
	} {
		if got, err := httpapi.ReadTokens(strings.NewReader(text)); err != nil || !reflect.DeepEqual(got, tokens) {
			t.Errorf("%q: got %#v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		"# none":                         "no token",
		"\n" + fullToken[1:]:             "line 2: a token is 16",
		fullToken + " readonly":          "read-only",
		"read-only " + fullToken:         "write a token, and then",
		clean + fullToken + " read-only": "same token",
		fullToken + "\x00":               "not UTF-8",
		strings.Repeat("x", 2<<20):       "1 MiB",
	} {
		_, err := httpapi.ReadTokens(strings.NewReader(text))
		if !errors.Is(err, delayqueue.ErrInvalid) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), fullToken[1:]) {
			t.Errorf("%.40q: got %v, want %q and no token", text, err, want)
		}
	}
	if printed := fmt.Sprintf("%v %+v", tokens, tokens); strings.Contains(printed, fullToken) {
		t.Errorf("a token prints as %s", printed)
	}
}
