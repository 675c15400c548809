//go:build linux

package main

import (
	"bytes"
	"context"
	"errors"
	"net/http"
	"sync"
	"time"
)

// largeHTTP reads every task in two ways, each through a new serve.
func (b *bench) largeHTTP(ctx context.Context) error {
	store, err := b.largeStore(ctx)
	if err != nil {
		return err
	}
	b.reportReader("`serve` for `GET /tasks`", func() (size, error) {
		return b.withServe(ctx, store.server, func(serve *server) error { return listAll(ctx, serve, store.checklist()) })
	})
	b.reportReader("`serve` for a stalled `/events`", func() (size, error) {
		return b.withServe(ctx, store.server, func(serve *server) error { return b.stallEvents(ctx, serve, store.checklist()) })
	})
	return nil
}

func listAll(ctx context.Context, serve *server, listed *checklist) error {
	for after := ""; ; {
		page, err := serve.listTasks(ctx, "limit=1000", after)
		if err != nil {
			return err
		}
		for _, t := range page.Tasks {
			listed.see(t)
		}
		if after = page.Next; after == "" {
			return listed.err()
		}
	}
}

// stallEvents reads the first event, stops reading until the server has stopped growing, and
// then reads the rest. A server may hang up on a stalled client, which then resumes.
func (b *bench) stallEvents(ctx context.Context, serve *server, sent *checklist) error {
	lastID, err := readEvents(ctx, serve, "", sent, func() error { return awaitSteadyHeap(ctx, serve, shrink(b.scale, 10*time.Second)) })
	if !sent.complete() && lastID != "" {
		_, err = readEvents(ctx, serve, lastID, sent, func() error { return nil })
	}
	return errors.Join(sent.err(), err)
}

// readEvents follows the stream until every task has come, and returns the ID of the last
// whole message. It starts after lastID, or at the first revision if that is empty.
func readEvents(ctx context.Context, serve *server, lastID string, sent *checklist, afterFirstTask func() error) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, serve.URL+queuePath+"/events?from=1", nil)
	if err != nil {
		return "", err
	}
	request.Header.Set("Last-Event-ID", lastID)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return "", answer{status: response.StatusCode}.unexpected()
	}
	lines, id, stall := scanLines(response.Body), lastID, sync.OnceValue(afterFirstTask)
	for !sent.complete() && lines.Scan() {
		switch field, value, _ := bytes.Cut(lines.Bytes(), []byte(": ")); string(field) {
		case "id":
			id = string(value)
		case "":
			lastID = id
		case "data":
			sent.seeLine(value)
			if err := stall(); err != nil {
				return "", err
			}
		}
	}
	return lastID, lines.Err()
}

// awaitSteadyHeap returns once a server's heap has not grown by a mebibyte for some time.
func awaitSteadyHeap(ctx context.Context, serve *server, steady time.Duration) error {
	var largest size
	for grewAt := time.Now(); sleep(ctx, memoryInterval) && time.Since(grewAt) < steady; {
		heap, err := serve.heap()
		if err != nil {
			return err
		}
		if heap > largest+mebibyte {
			largest, grewAt = heap, time.Now()
		}
	}
	return ctx.Err()
}
