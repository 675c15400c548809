package delayqueue

import (
	"cmp"
	"context"
	"encoding/json"
	"hash/maphash"
	"iter"
	"slices"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/parallel"
	"github.com/delayq/delayq/delayqueue/internal/textfile"
)

// orderedTasks sorts an export's tasks of ordered groups. An export is in order of ID, and a
// consumer starts whichever task it sees first, so they must be stored in the order in which
// they are to run. The lines wait in a temporary file, and memory has only their places.
type orderedTasks struct {
	file   *textfile.Scratch // nil until the first task
	size   int64
	seed   maphash.Seed
	places []taskPlace
}

// taskPlace is a task's place in its group's order, and in the temporary file.
type taskPlace struct {
	// group is a hash of the name. Two groups with one hash are merged, which keeps the order of each.
	group uint64
	// due is zero for the task that the group waits for, which goes first.
	due, stamp layout.Time
	offset     int64
	// length is that of the line, and memory that of the decoded record.
	length, memory int32
}

func (o *orderedTasks) add(line exportLine, record layout.Record) error {
	text, err := json.Marshal(line)
	if err != nil {
		return err
	}
	if o.file == nil {
		if o.file, err = textfile.NewScratch(); err != nil {
			return err
		}
		o.seed = maphash.MakeSeed()
	}
	place := taskPlace{
		group: maphash.String(o.seed, record.Group), due: record.Due, stamp: record.Stamp,
		offset: o.size, length: int32(len(text)), memory: int32(memoryOf(record)),
	}
	if record.Held {
		place.due = 0
	}
	o.places, o.size = append(o.places, place), o.size+int64(len(text))
	_, err = o.file.Write(text)
	return err
}

// groups yields the places of each group's tasks, in the order in which they run.
func (o *orderedTasks) groups() iter.Seq[[]taskPlace] {
	slices.SortFunc(o.places, func(a, b taskPlace) int {
		return cmp.Or(cmp.Compare(a.group, b.group), cmp.Compare(a.due, b.due), cmp.Compare(a.stamp, b.stamp), cmp.Compare(a.offset, b.offset))
	})
	return func(yield func([]taskPlace) bool) {
		start := 0
		for end := 1; end <= len(o.places); end++ {
			if end < len(o.places) && o.places[end].group == o.places[start].group {
				continue
			}
			if !yield(o.places[start:end]) {
				return
			}
			start = end
		}
	}
}

// read is safe for concurrent use.
func (o *orderedTasks) read(place taskPlace) (line exportLine, err error) {
	text := make([]byte, place.length)
	if _, err = o.file.ReadAt(text, place.offset); err == nil {
		err = json.Unmarshal(text, &line)
	}
	return line, err
}

// Close removes the temporary file.
func (o *orderedTasks) Close() error {
	if o.file == nil {
		return nil
	}
	return o.file.Close()
}

// startInOrder stores each group's tasks one after another, and many groups at once. After an
// error it stores no later task, so an import that is run again still keeps the order.
func (o *orderedTasks) startInOrder(writes *parallel.Writes, restore func(id string, record layout.Record) error) error {
	for places := range o.groups() {
		largest := slices.MaxFunc(places, func(a, b taskPlace) int { return cmp.Compare(a.memory, b.memory) })
		err := writes.Start(int(largest.memory), func() error {
			for _, place := range places {
				line, err := o.read(place)
				if err := cmp.Or(context.Cause(writes.Context()), err); err != nil {
					return err
				}
				if err := restore(line.Task.ID, line.record()); err != nil {
					return err
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	return nil
}
