package recipes

import (
	"context"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

// Reindex is the task that updates the search index. Its payload is a document's ID.
var Reindex = delayqueue.Kind[string]{Name: "reindex"}

// DocumentEdited is called after each edit has been saved.
func DocumentEdited(ctx context.Context, q *delayqueue.Queue, document string) error {
	_, err := Reindex.Enqueue(ctx, q, document, delayqueue.Request{
		ID:       "reindex/" + document, // one task for each document
		IfExists: delayqueue.Replace,
		Delay:    30 * time.Second, // after the last edit
		MaxDelay: 5 * time.Minute,  // after the first edit
	})
	return err
}
