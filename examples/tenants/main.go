// Tenants shares one queue fairly among the tenants of a mail service; mailer.go
// has the pattern. It prints a few mails in the order in which they are sent,
// from an etcd of its own.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"os"

	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/embedded"
	"github.com/delayq/delayq/delayqueue"
)

func main() {
	if err := run(context.Background(), os.Stdout); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, out io.Writer) error {
	dir, err := os.MkdirTemp("", "delayq-tenants-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	server, err := embedded.Start(ctx, embedded.Options{Dir: dir})
	if err != nil {
		return err
	}
	defer server.Close()
	store, err := etcd.Open(ctx, server.URL())
	if err != nil {
		return err
	}
	defer store.Close()
	q, err := delayqueue.New(store, "mail", delayqueue.Options{})
	if err != nil {
		return err
	}
	defer q.Close()

	return sendSome(ctx, &mailer{queue: q, deliver: func(_ context.Context, m mail) error {
		_, err := fmt.Fprintf(out, "%s to %s: %s\n", m.Tenant, m.To, m.Subject)
		return err
	}})
}

// sendSome enqueues a newsletter first, and then mails that should not wait for it.
func sendSome(ctx context.Context, m *mailer) error {
	readers := []string{"ann", "ben", "cat", "dan", "eve", "fay"}
	err := errors.Join(
		m.setRules(ctx),
		m.sendNewsletter(ctx, "megastore", "Spring sale", readers),
		m.sendPasswordReset(ctx, "megastore", "gus"),
		m.sendOrderEvent(ctx, "bakery", "hal", "1001", "paid"),
		m.sendOrderEvent(ctx, "bakery", "hal", "1001", "shipped"),
	)
	if err != nil {
		return err
	}
	// One handler makes the order easy to see. A service would leave both settings
	// out, and consume until it is told to stop.
	return m.consume(ctx, delayqueue.ConsumeOptions{Concurrency: 1, Count: len(readers) + 3})
}
