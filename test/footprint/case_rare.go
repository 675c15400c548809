//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/delayq/delayq/delayqueue"
)

// rareKind asks for a kind that only the last of many tasks has. Following next all the way
// there would take minutes, so it also asks for a kind that is nearer the start.
func (b *bench) rareKind(ctx context.Context) error {
	count := b.scale.count(300_000)
	rare := delayqueue.Request{ID: taskID(count), Kind: "rare"}
	nearer := delayqueue.Request{ID: taskID(min(count/2, 30_000)) + "-nearer", Kind: "nearer"}
	store, err := b.startStore(ctx, roomyQuota)
	if err != nil {
		return err
	}
	defer store.close()
	err = store.withQueue(ctx, func(q *delayqueue.Queue) error {
		results := q.EnqueueBatch(ctx, []delayqueue.Request{rare, nearer})
		return errors.Join(results[0].Err, results[1].Err, fill(ctx, q, count, delayqueue.Request{Kind: "common", At: tomorrow()}))
	})
	if err != nil {
		return err
	}
	peak, err := b.withServe(ctx, store, func(serve *server) error {
		page, err := listKind(ctx, serve, rare, "")
		if err != nil {
			return err
		}
		b.table.timeUnder("`GET /tasks?kind=rare&limit=1`", page.took, quickAnswer)
		for page = (taskPage{}); err == nil && len(page.Tasks) == 0; {
			page, err = listKind(ctx, serve, nearer, page.Next)
		}
		return err
	})
	if err == nil {
		b.table.note("peak memory of `serve`", peak)
	}
	return err
}

// listKind asks for the kind that only one task has. The page must hold that task, or lead on.
func listKind(ctx context.Context, serve *server, only delayqueue.Request, after string) (taskPage, error) {
	page, err := serve.listTasks(ctx, "limit=1&kind="+only.Kind, after)
	found := len(page.Tasks) == 1 && page.Tasks[0].ID == only.ID
	leadsOn := len(page.Tasks) == 0 && page.Next != "" && page.Next != after
	if err == nil && !found && !leadsOn {
		err = fmt.Errorf("the page for kind %s has the tasks %v and the next %q", only.Kind, page.Tasks, page.Next)
	}
	return page, err
}
