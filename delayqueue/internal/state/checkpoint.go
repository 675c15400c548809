package state

import (
	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// A checkpoint is stored in the claim, so it is no event, and the guard on the claim fences it.
// Whoever ends the attempt has read the claim, and carries the checkpoint to the record.

// LatestCheckpoint returns the checkpoint that the task's next attempt would get.
func (t *Task) LatestCheckpoint() layout.Bytes {
	if t.Claim.Checkpoint != nil {
		return *t.Claim.Checkpoint
	}
	return t.Checkpoint
}

// Checkpoint returns the change that stores a handler's checkpoint. A receiver's goes with [Extend].
func Checkpoint(keys *layout.Keys, t *Task, data layout.Bytes) backend.Change {
	claim := t.Claim
	claim.Checkpoint = &data
	return backend.Change{
		// Not after the attempt has ended or a later checkpoint is stored, nor while it is being ended.
		Guards: append(t.guards(keys), backend.Absent(keys.Interrupt.Key(claim.Writer))),
		Writes: claimWrites(keys, t.ID, claim),
	}
}

// Interrupt returns the change that refuses an attempt's checkpoints until a lease ends. A handler
// that stores them without a pause would otherwise win every race with an abort or a replace.
func Interrupt(keys *layout.Keys, t *Task, lease backend.Lease) backend.Change {
	return backend.Change{Writes: []backend.Write{backend.Put(keys.Interrupt.Key(t.Claim.Writer), nil, lease)}}
}
