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

// count has some attempts add one to a counter if they succeed, by compare-and-swap. It
// returns the counter's name, or nothing if the attempt adds to none.
func (a Actor) count(ctx context.Context, task *delayqueue.Task, dice *rand.Rand) string {
	// A refusal can make a task dead, and large dead tasks would fill a small store.
	if a.Profile.Counters == 0 || padded(task.Payload) || dice.IntN(countedEvery) > 0 {
		return ""
	}
	name := strconv.Itoa(dice.IntN(a.Profile.Counters))
	entry, ok := a.read(ctx, counterFolder+name)
	if !ok {
		return ""
	}
	var was history.Value
	_ = json.Unmarshal(entry.Value, &was) // an absent counter is zero, and the auditor stops at a damaged one
	next, _ := json.Marshal(history.Value{Count: was.Count + 1, Task: task.ID, Token: task.Token})
	if delayqueue.OnSuccess(ctx, delayqueue.Atomic{
		Guards: []backend.Guard{backend.Unchanged(entry.Key, entry.Modified)},
		Writes: []backend.Write{backend.Put(entry.Key, next, 0)},
	}) != nil {
		return "" // and if that is always so, the simulation fails for having counted nothing
	}
	return name
}

// read returns as soon as ctx ends, even if a simulated freeze holds the request. A handler
// that was late would be abandoned, and the checker does not allow for that.
func (a Actor) read(ctx context.Context, key string) (backend.Entry, bool) {
	answer := make(chan []backend.Entry, 1)
	go func() {
		entries, _, err := a.Store.Get(ctx, backend.Ref{Key: key})
		if err != nil {
			entries = nil
		}
		answer <- entries
	}()
	select {
	case entries := <-answer:
		if entries != nil {
			return entries[0], true
		}
	case <-ctx.Done():
	}
	return backend.Entry{}, false
}
