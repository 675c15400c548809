package workload

import (
	"context"
	"encoding/json"
	"math"
	"math/rand/v2"
	"strconv"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/test/fault/internal/history"
)

const (
	// counterFolder is outside the queue's prefix, and just before it. It starts with
	// [Prefix], so the clients' login may use it.
	counterFolder = Prefix + "-counters/"
	// One attempt in countedEvery adds to a counter.
	countedEvery = 3
)

// countersFor returns how many counters a rate of tasks needs. Handlers then meet on one
// now and then, but too seldom to use up a task's attempts.
func countersFor(perSecond float64) int { return int(math.Ceil(2 * perSecond)) }

// addition is an attempt's reading of a counter, which it adds one to by compare-and-swap.
//
// The reading runs beside the handler's work, and the handler never waits for it. So a slow
// store makes no attempt longer, and cannot keep a handler from obeying its context.
type addition struct {
	counter string
	read    chan backend.Entry
}

// beginAddition starts to read a counter, until ctx ends. For most attempts it returns the
// zero addition, which adds nothing.
func (a Actor) beginAddition(ctx context.Context, task *delayqueue.Task, dice *rand.Rand) addition {
	// A refusal can make a task dead, and large dead tasks would fill a small store.
	if a.Profile.Counters == 0 || padded(task.Payload) || dice.IntN(countedEvery) > 0 {
		return addition{}
	}
	add := addition{counter: strconv.Itoa(dice.IntN(a.Profile.Counters)), read: make(chan backend.Entry, 1)}
	go func() {
		if entries, _, err := a.Store.Get(ctx, backend.Ref{Key: counterFolder + add.counter}); err == nil {
			add.read <- entries[0]
		}
	}()
	return add
}

// onSuccess asks for the addition, if the counter has been read by now. It returns the
// counter's name, or nothing if it did not ask.
func (add addition) onSuccess(ctx context.Context, task *delayqueue.Task) string {
	if len(add.read) == 0 {
		return ""
	}
	entry := <-add.read
	var was history.Value
	_ = json.Unmarshal(entry.Value, &was) // an absent counter is zero, and the auditor stops at a damaged one
	next, _ := json.Marshal(history.Value{Count: was.Count + 1, Task: task.ID, Token: task.Token})
	if delayqueue.OnSuccess(ctx, delayqueue.Atomic{
		Guards: []backend.Guard{backend.Unchanged(entry.Key, entry.Modified)},
		Writes: []backend.Write{backend.Put(entry.Key, next, 0)},
	}) != nil {
		return "" // and if that is always so, the simulation fails for having counted nothing
	}
	return add.counter
}
