package embedded_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/embedded"
	"github.com/delayq/delayq/delayqueue"
)

func Example() {
	ctx := context.Background()
	dir, err := os.MkdirTemp("", "delayq") // a service would keep its folder
	if err != nil {
		log.Panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	server, err := embedded.Start(ctx, embedded.Options{Dir: dir})
	if err != nil {
		log.Panic(err)
	}
	defer server.Close()

	store, err := etcd.Open(ctx, server.URL())
	if err != nil {
		log.Panic(err)
	}
	defer store.Close()
	fmt.Println(delayqueue.Queues(ctx, store, delayqueue.Options{}))
	// Output: [] <nil>
}
