//go:build linux

package main

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/delayq/delayq/delayqueue"
)

// tinyValues sends batches of 16 MiB that hold millions of numbers in place of tasks.
func (b *bench) tinyValues(ctx context.Context) error {
	body := []byte(`{"tasks":` + arrayOfOnes(shrink(b.scale, 16<<20)-len(`{"tasks":}`)) + `}`)
	refused := func(a answer) error {
		if !slices.Contains([]int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}, a.status) {
			return a.unexpected()
		}
		return nil
	}
	peak, err := b.withUsualServe(ctx, roomyQuota, func(serve *server) error {
		slowest, err := postBatches(ctx, serve, b.scale.count(1), body, refused)
		if err != nil {
			return err
		}
		b.table.timeUnder("the slowest refusal", slowest, quickAnswer)
		return serve.expectWaiting(ctx, 0)
	})
	if err == nil {
		b.table.sizeUnder("peak memory of `serve`", peak, 200*mebibyte)
	}
	return err
}

// arrayPayloads sends valid batches whose payloads are arrays of the largest size.
func (b *bench) arrayPayloads(ctx context.Context) error {
	const tasks = 30
	payload := arrayOfOnes(shrink(b.scale, delayqueue.MaxPayload))
	body := []byte(`{"tasks":[` + strings.Join(slices.Repeat([]string{`{"payload":` + payload + `}`}, tasks), ",") + `]}`)
	stored := func(a answer) error {
		var reply struct{ Results []struct{ Task task } }
		if err := a.decode(&reply); err != nil {
			return err
		}
		for i, result := range reply.Results {
			if result.Task.Payload != payload {
				return fmt.Errorf("result %d has no task with the payload that was sent", i)
			}
		}
		return nil
	}
	store, err := b.startStore(ctx, roomyQuota)
	if err != nil {
		return err
	}
	defer store.close()
	peak, err := b.withServe(ctx, store, func(serve *server) error {
		if _, err := postBatches(ctx, serve, b.scale.count(1), body, stored); err != nil {
			return err
		}
		return serve.expectWaiting(ctx, tasks*b.scale.count(1))
	})
	if err == nil {
		b.table.sizeUnder("peak memory of `serve`", peak, largeTaskTarget)
	}
	return err
}

// arrayOfOnes returns a JSON array of at most length bytes, unless that is under 3.
func arrayOfOnes(length int) string { return "[" + strings.Repeat("1,", max(0, length-3)/2) + "1]" }

// postBatches sends a body from count clients at once, and checks the last answer that each
// gets. A client repeats when it is told to. It returns the time of the slowest answer.
func postBatches(ctx context.Context, serve *server, count int, body []byte, check func(answer) error) (time.Duration, error) {
	slowest := make([]time.Duration, count)
	clients, ctx := errgroup.WithContext(ctx)
	for i := range count {
		clients.Go(func() error {
			for {
				a, err := serve.request(ctx, http.MethodPost, queuePath+"/tasks/batch", body)
				if err != nil {
					return err
				}
				slowest[i] = max(slowest[i], a.took)
				seconds, err := strconv.Atoi(a.header.Get("Retry-After"))
				if a.status != http.StatusServiceUnavailable || err != nil {
					return check(a)
				}
				sleep(ctx, time.Duration(seconds)*time.Second)
			}
		})
	}
	err := clients.Wait()
	return slices.Max(slowest), err
}
