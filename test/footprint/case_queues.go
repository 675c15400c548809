//go:build linux

package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/delayq/delayq/delayqueue"
)

// manyQueues lists and scrapes a store in which each of many queues has one scheduled task.
func (b *bench) manyQueues(ctx context.Context) error {
	names := make([]string, b.scale.count(2000))
	for i := range names {
		names[i] = fmt.Sprintf("queue-%07d", i)
	}
	store, err := b.startStore(ctx, roomyQuota)
	if err != nil {
		return err
	}
	defer store.close()
	if err := fillQueues(ctx, store, names); err != nil {
		return err
	}
	peak, err := b.withServe(ctx, store, func(serve *server) error {
		report := func(what string, read func(context.Context, *server, []string) (time.Duration, error)) {
			if took, err := read(ctx, serve, names); err != nil {
				b.table.wrong(what, err)
			} else {
				b.table.timeUnder(what, took, quickAnswer)
			}
		}
		report("`GET /v1/queues`", listQueues)
		report("`GET /metrics`", scrape)
		return nil
	})
	if err == nil {
		b.table.note("peak memory of `serve`", peak)
	}
	return err
}

func fillQueues(ctx context.Context, s *server, names []string) error {
	store, err := s.openStore(ctx)
	if err != nil {
		return err
	}
	defer store.Close()
	producers, ctx := errgroup.WithContext(ctx)
	producers.SetLimit(64)
	for _, name := range names {
		producers.Go(func() error {
			return withQueue(store, name, func(q *delayqueue.Queue) error { return fill(ctx, q, 1, delayqueue.Request{At: tomorrow()}) })
		})
	}
	return producers.Wait()
}

// listQueues returns the time that all the pages took together.
func listQueues(ctx context.Context, serve *server, want []string) (total time.Duration, err error) {
	var got []string
	for query := ""; ; {
		var page struct {
			Queues []string
			Next   string
		}
		took, err := serve.getJSON(ctx, "/v1/queues"+query, &page)
		if err != nil {
			return 0, err
		}
		got, total, query = append(got, page.Queues...), total+took, "?after="+url.QueryEscape(page.Next)
		if page.Next == "" {
			break
		}
	}
	if !slices.Equal(got, want) {
		return 0, fmt.Errorf("the %d queues that were listed are not the %d that were made", len(got), len(want))
	}
	return total, nil
}

var oneScheduledTask = regexp.MustCompile(`(?m)^delayq_tasks\{queue="[^"]+",state="scheduled"\} 1$`)

// scrape fails unless the store is up, and each queue shows its task or is counted as left out.
func scrape(ctx context.Context, serve *server, names []string) (time.Duration, error) {
	a, err := serve.request(ctx, http.MethodGet, "/metrics", nil)
	if err != nil {
		return 0, err
	}
	has := func(line string) bool { return strings.Contains(string(a.body), "\n"+line+"\n") }
	reported := len(oneScheduledTask.FindAll(a.body, -1))
	switch {
	case a.status != http.StatusOK:
		return 0, a.unexpected()
	case !has("delayq_store_up 1"):
		return 0, fmt.Errorf("store_up is not 1, after %v", a.took.Round(time.Millisecond))
	case reported == 0 || !has(fmt.Sprint(`delayq_unreported{what="queues"} `, len(names)-reported)):
		return 0, fmt.Errorf("%d of %d queues show their task, and the rest are not counted as left out", reported, len(names))
	}
	return a.took, nil
}
