package httpapi_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue/httpapi"
)

// BenchmarkEnqueue shows what a request costs with no network and no disk. Read its allocations.
func BenchmarkEnqueue(b *testing.B) {
	store := memory.New()
	defer store.Close()
	api, err := httpapi.New(store, httpapi.Options{})
	if err != nil {
		b.Fatal(err)
	}
	defer api.Close()
	handler := httpapi.Guard(api, mustReadTokens(b, fullToken+" name=billing queues=mail-*,orders can=enqueue"))
	body := `{"id":"a","if_exists":"replace","payload":"` + strings.Repeat("x", 100) + `"}`
	request := httptest.NewRequest(http.MethodPost, orders+"/tasks", strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+fullToken)
	b.ReportAllocs()
	for b.Loop() {
		request.Body = io.NopCloser(strings.NewReader(body))
		response := httptest.NewRecorder()
		if handler.ServeHTTP(response, request); response.Code != http.StatusCreated {
			b.Fatal(response.Body)
		}
	}
}
