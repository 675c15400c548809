package recipes

import (
	"context"
	"errors"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

// OldTask is a waiting task of the system that you are leaving.
type OldTask struct {
	ID, Kind string // the ID must be unique among all the tasks that you move
	Payload  []byte
	Due      time.Time
}

// OldQueue is what you write around asynq's Inspector or River's Client.
type OldQueue interface {
	// FirstPage returns some of the waiting tasks, and none only if none is left.
	FirstPage(ctx context.Context) ([]OldTask, error)
	Delete(ctx context.Context, id string) error
}

// Move moves every waiting task to q. After an error or a crash, call it again.
func Move(ctx context.Context, old OldQueue, q *delayqueue.Queue) error {
	for {
		page, err := old.FirstPage(ctx)
		if err != nil || len(page) == 0 {
			return err
		}
		for _, task := range page {
			_, err := q.Enqueue(ctx, delayqueue.Request{
				ID: "moved/" + task.ID, Kind: task.Kind, Payload: task.Payload, At: task.Due, IfExists: delayqueue.RefuseAny,
			})
			if err != nil && !errors.Is(err, delayqueue.ErrDuplicate) {
				return err
			}
			if err := old.Delete(ctx, task.ID); err != nil { // only now that delayq has the task
				return err
			}
		}
	}
}
