package main

import (
	"context"
	"fmt"
	"strings"
	"time"
)

const (
	// chunkTasks is how many tasks of a backlog are stored in one call.
	chunkTasks = 10_000
	// backlogMark starts the ID of each task that storeBacklog makes.
	backlogMark = "w"
)

func inBacklog(id string) bool { return strings.HasPrefix(id, backlogMark) }

// storeBacklog keeps its tasks out of the tally, since few or none are meant to run.
func (t *trial) storeBacklog(ctx context.Context, n int, plan func(i int) (due time.Time, group string)) error {
	for from := 0; from < n; from += chunkTasks {
		chunk := make([]task, min(chunkTasks, n-from))
		for i := range chunk {
			due, group := plan(from + i)
			chunk[i] = task{id: backlogMark + taskID(from+i), group: group, due: due, payload: payload}
		}
		if err := t.storeAll(ctx, chunk); err != nil {
			return fmt.Errorf("after storing %d tasks: %w", from, err)
		}
	}
	return nil
}
