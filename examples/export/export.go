package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"
	"strings"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

// export is a task's payload. Its path is on a disk that all replicas share.
type export struct {
	Path string `json:"path"`
}

var exportOrders = delayqueue.Kind[export]{Name: "export-orders", Defaults: delayqueue.Request{Timeout: 6 * time.Hour}}

// progress is the checkpoint: the first Length bytes of the file are on the disk, and hold the rows up to Row.
type progress struct {
	Row    int   `json:"row"`
	Length int64 `json:"length"`
}

// query returns the next few lines of the export, and none at its end. It should read a snapshot.
// Then even an attempt that has lost its task, and does not know yet, writes only the right bytes.
type query func(ctx context.Context, afterRow int) ([]string, error)

// consume is what each replica does, from start to shutdown.
func consume(ctx context.Context, q *delayqueue.Queue, next query, out *log.Logger) error {
	var mux delayqueue.Mux
	exportOrders.Register(&mux, func(ctx context.Context, task *delayqueue.Task, e export) error {
		file, err := os.OpenFile(e.Path, os.O_WRONLY|os.O_CREATE, 0o600)
		if err != nil {
			return err
		}
		defer file.Close()
		at, err := resume(file, task.Checkpoint)
		if err != nil {
			return err
		}
		out.Printf("starts at row %d", at.Row+1)
		return writeRest(ctx, file, at, next)
	})
	return q.Consume(ctx, &mux, delayqueue.ConsumeOptions{})
}

// resume returns where to go on. That is the start if there is no checkpoint, or the file was lost.
func resume(file *os.File, checkpoint []byte) (at progress, err error) {
	if len(checkpoint) == 0 {
		return progress{}, nil
	}
	if err := json.Unmarshal(checkpoint, &at); err != nil {
		return progress{}, delayqueue.Permanent(err)
	}
	info, err := file.Stat()
	if err != nil || info.Size() < at.Length {
		return progress{}, err
	}
	return at, nil
}

func writeRest(ctx context.Context, file *os.File, at progress, next query) error {
	for {
		select {
		case <-delayqueue.Draining(ctx):
			return delayqueue.Snooze(0) // another replica goes on at once, and no attempt is used
		default:
		}
		rows, err := next(ctx, at.Row)
		if err != nil {
			return err
		}
		if len(rows) == 0 {
			return finish(ctx, file, at)
		}
		// A crash may have left rows after the checkpoint. Appending would repeat them, so write over them.
		written, err := file.WriteAt([]byte(strings.Join(rows, "")), at.Length)
		if err != nil {
			return err
		}
		at = progress{Row: at.Row + len(rows), Length: at.Length + int64(written)}
		if err := save(ctx, file, at); err != nil {
			return err
		}
	}
}

// save syncs the file first, so that a checkpoint never counts rows that a power cut could lose.
func save(ctx context.Context, file *os.File, at progress) error {
	checkpoint, err := json.Marshal(at)
	if err := errors.Join(err, file.Sync()); err != nil {
		return err
	}
	return delayqueue.Checkpoint(ctx, checkpoint)
}

// finish cuts off whatever was left after the last row, and gives the task its result.
func finish(ctx context.Context, file *os.File, at progress) error {
	if err := errors.Join(file.Truncate(at.Length), file.Sync()); err != nil {
		return err
	}
	return delayqueue.SetResult(ctx, fmt.Appendf(nil, "%d rows, %d bytes", at.Row, at.Length))
}
