package delayqueue

import (
	"context"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// readyInGroup is a listed task that is ready and has a group, with its place in line.
type readyInGroup struct {
	task  *Task
	entry layout.Entry
}

// addReasons says why each of some listed tasks waits.
func (q *Queue) addReasons(ctx context.Context, listed []readyInGroup) (err error) {
	explain, ids := q.newExplainer(ctx), make([]string, len(listed))
	for i, l := range listed {
		ids[i] = l.task.ID
		if l.task.Reason, l.task.WaitsFor, err = explain.due(l.entry); err != nil {
			return err
		}
	}
	// The groups were read after the tasks. They say nothing true of a task that has moved on meanwhile.
	i := 0
	for current, err := range q.ledger.ReadEach(ctx, ids) {
		if err != nil {
			return err
		}
		if task := listed[i].task; current.Revision != task.Revision || current.Running() {
			task.Reason, task.WaitsFor = "", ""
		}
		i++
	}
	return nil
}
