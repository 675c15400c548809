package dashboard_test

import (
	"context"
	"fmt"
	"io"
	"net/http/httptest"
	"os"

	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/delayqueue/httpapi"
)

// childStoreVariable makes the test binary a server of the etcd that it names. That gives a
// test a process to stop, and saves building the delayq command.
const childStoreVariable = "DELAYQ_DASHBOARD_TEST_STORE"

// serveAsChild prints the dashboard's URL, and serves it until standard input is closed.
func serveAsChild(storeURL string) {
	store := must(etcd.Open(context.Background(), storeURL))
	server := httptest.NewServer(mount(httpapi.Guard(must(httpapi.New(store, httpapi.Options{})), nil)))
	fmt.Println(server.URL + mountPath + "/")
	_, _ = io.Copy(io.Discard, os.Stdin)
}
