package httpapi_test

import (
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"

	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue/httpapi"
)

func Example() {
	store := memory.New()
	defer store.Close()
	api, err := httpapi.New(store, httpapi.Options{})
	if err != nil {
		log.Panic(err)
	}
	defer api.Close()
	server := httptest.NewServer(httpapi.Guard(api, nil)) // with no tokens, for loopback alone
	defer server.Close()

	response, err := http.Post(server.URL+"/v1/queues/orders/tasks", "application/json", strings.NewReader(`{"delay": "30m"}`))
	if err != nil {
		log.Panic(err)
	}
	defer response.Body.Close()
	fmt.Println(response.Status)
	// Output: 201 Created
}
