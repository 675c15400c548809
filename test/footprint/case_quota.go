//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

const (
	quotaPayload   = 8000
	quotaProducers = 8
	// fullPause is how long a producer waits before it repeats.
	fullPause = 500 * time.Millisecond
)

// smallQuota runs more tasks than the store can retain.
func (b *bench) smallQuota(ctx context.Context) error {
	limit := b.scale.stretch(5 * time.Minute)
	ran := newChecklist(b.scale.count(6000), payloadOf(quotaPayload))
	peak, err := b.withUsualServe(ctx, 32*mebibyte, func(serve *server) error {
		ctx, cancel := context.WithTimeoutCause(ctx, limit, fmt.Errorf("gave up after %v", limit))
		defer cancel()
		began := time.Now()
		var refusals atomic.Int64
		clients, running := errgroup.WithContext(ctx)
		clients.Go(func() error { return b.consumeAll(running, serve, ran) })
		for first := range quotaProducers {
			clients.Go(func() error {
				for n := first; n < ran.count; n += quotaProducers {
					if err := enqueueUntilStored(running, serve, taskID(n), ran.payload, &refusals); err != nil {
						return err
					}
				}
				return nil
			})
		}
		if err := clients.Wait(); err != nil {
			return errors.Join(ran.err(), err)
		}
		b.table.timeUnder(fmt.Sprintf("until all %d tasks have run", ran.count), time.Since(began), limit)
		b.table.note("enqueues refused as full", refusals.Load())
		return nil
	})
	if err == nil {
		b.table.note("peak memory of `serve`", peak)
	}
	return err
}

// consumeAll runs a consumer until it has printed every task.
func (b *bench) consumeAll(ctx context.Context, serve *server, ran *checklist) error {
	consumer, err := start(ctx, b.binary, "consume", "--print", "--store", serve.StoreURL)
	if err != nil {
		return err
	}
	for !ran.complete() && consumer.lines.Scan() {
		ran.seeLine(consumer.lines.Bytes())
	}
	if err := consumer.stop(); err != nil {
		return err
	}
	return ran.err()
}

func enqueueUntilStored(ctx context.Context, serve *server, id string, payload []byte, refusals *atomic.Int64) error {
	body := fmt.Appendf(nil, `{"id":%q,"payload":%q,"if_exists":"refuse_any"}`, id, payload)
	for {
		a, err := serve.request(ctx, http.MethodPost, queuePath+"/tasks", body)
		if err != nil {
			return err
		}
		switch a.status {
		case http.StatusCreated, http.StatusConflict: // a conflict is with an earlier try whose outcome was unknown
			return nil
		case http.StatusInsufficientStorage:
			refusals.Add(1)
		case http.StatusServiceUnavailable:
		default:
			return a.unexpected()
		}
		sleep(ctx, fullPause)
	}
}
