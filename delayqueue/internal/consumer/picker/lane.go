package picker

import (
	"slices"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// lane has the first due tasks of one group and one priority.
type lane struct {
	priority int
	tasks    []laneTask // in due order
	// end, if it is set, is the first entry that did not fit. It and those after it must be read.
	end *layout.Entry
}

type laneTask struct {
	layout.Entry
	// own says that it is in this worker's share.
	own bool
}

func (l *lane) search(entry layout.Entry) (int, bool) {
	return slices.BinarySearchFunc(l.tasks, entry, laneTask.Compare)
}

// add puts a task in its place. Past a size, the last task makes way for it.
func (l *lane) add(task laneTask, size int) {
	switch i, found := l.search(task.Entry); {
	case l.end != nil && task.Compare(*l.end) >= 0:
	case found && task.Revision > l.tasks[i].Revision:
		l.tasks[i] = task
	case !found:
		if l.tasks = slices.Insert(l.tasks, i, task); len(l.tasks) > size {
			l.cut(l.tasks[len(l.tasks)-1].Entry)
		}
	}
}

// cut ends the lane before an entry, so that nothing is taken ahead of an unread one.
func (l *lane) cut(end layout.Entry) {
	if l.end == nil || end.Compare(*l.end) < 0 {
		i, _ := l.search(end)
		l.tasks, l.end = slices.Delete(l.tasks, i, len(l.tasks)), &end
	}
}

func (l *lane) remove(entry layout.Entry) {
	if i, found := l.search(entry); found {
		l.tasks = slices.Delete(l.tasks, i, i+1)
	}
}

func (l *lane) needsRead() bool { return len(l.tasks) == 0 && l.end != nil }

func (l *lane) isEmpty() bool { return len(l.tasks) == 0 && l.end == nil }
