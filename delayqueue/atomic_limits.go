package delayqueue

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"slices"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// taskOverhead is more than a task takes in a change besides its record: its keys, its index
// entries, and what the write adds to the record.
const taskOverhead = 12 << 10

// atomicLimits checks an [Atomic] before anything is sent.
type atomicLimits struct {
	prefix string
	// anyKey also allows the keys under the prefix.
	anyKey bool
	// running is the task whose success shares the change, or nil.
	running *state.Task
}

func (l atomicLimits) validate(a Atomic) error {
	if err := l.checkOperations(a); err != nil {
		return err // first, so that a huge change is refused quickly
	}
	for i, r := range a.Enqueue {
		if err := r.Validate(); err != nil {
			return fmt.Errorf("request %d: %w", i+1, err)
		}
	}
	return cmp.Or(l.checkIDs(a), l.checkBytes(a), l.checkKeys(a))
}

func (l atomicLimits) checkOperations(a Atomic) error {
	operations := len(a.Guards) + len(a.Writes) + len(a.Cancel)*state.CancelOperations
	for _, r := range a.Enqueue {
		if r.IfExists == Replace {
			operations += state.ReplaceOperations
		} else {
			operations += state.EnqueueOperations
		}
	}
	most := backend.MaxOperations
	if l.running != nil {
		most -= state.SuccessOperations
	}
	if operations > most {
		return fmt.Errorf("%w: the change has %d operations, and the limit is %d; a guard or a write counts as 1, a request as %d "+
			"or as %d with Replace, and a cancel as %d, so use fewer",
			ErrInvalid, operations, most, state.EnqueueOperations, state.ReplaceOperations, state.CancelOperations)
	}
	return nil
}

func (l atomicLimits) checkIDs(a Atomic) error {
	for _, id := range a.Cancel {
		if err := checkID(id); err != nil {
			return fmt.Errorf("cancel: %w", err)
		}
	}
	ids := slices.Clone(a.Cancel)
	for _, r := range a.Enqueue {
		if r.ID != "" {
			ids = append(ids, r.ID)
		}
	}
	for i, id := range ids {
		switch {
		case slices.Contains(ids[:i], id):
			return fmt.Errorf("%w: the change names the task %q twice; to replace a task, enqueue it with Replace", ErrInvalid, id)
		case l.running != nil && id == l.running.ID:
			return fmt.Errorf("%w: the change names the running task %q; give the follow-up another ID, or return Snooze", ErrInvalid, id)
		}
	}
	return nil
}

// checkBytes cannot count the tasks to cancel, whose size only the store knows.
func (l atomicLimits) checkBytes(a Atomic) error {
	bytes := 2 << 10 // for what a store adds to each operation
	for _, guard := range a.Guards {
		bytes += len(guard.Key)
	}
	for _, write := range a.Writes {
		bytes += len(write.Key) + len(write.End) + len(write.Value)
	}
	for _, r := range a.Enqueue {
		bytes += taskBytes(r.record())
	}
	if l.running != nil {
		done := l.running.Record
		done.Checkpoint = ""
		bytes += taskBytes(done) + base64.StdEncoding.EncodedLen(MaxResult) // which may be set later
	}
	if bytes > backend.MaxBytes {
		return fmt.Errorf("%w: the change needs about %d KiB, and the limit is %d KiB; keep large data elsewhere, and store its name",
			ErrInvalid, bytes>>10, backend.MaxBytes>>10)
	}
	return nil
}

// taskBytes encodes the record, since JSON can make its headers and its history six times as long.
func taskBytes(r layout.Record) int {
	payload := len(r.Payload)
	r.Payload = nil // which is stored as it is, and need not be copied
	return taskOverhead + len(r.Encode()) + payload
}

func (l atomicLimits) checkKeys(a Atomic) (err error) {
	for _, guard := range a.Guards {
		err = cmp.Or(err, l.checkKey(guard.Key))
		if guard.Modified < backend.AnyRevision {
			return fmt.Errorf("%w: the guard on %.256q has the revision %d; make guards with Unchanged, Absent or Present", ErrInvalid, guard.Key, guard.Modified)
		}
	}
	for _, write := range a.Writes {
		err = cmp.Or(err, l.checkWrite(write))
	}
	if err == nil && backend.Check([]backend.Change{{Writes: a.Writes}}) != nil {
		return fmt.Errorf("%w: the change writes a key twice; keep only the last write of each key", ErrInvalid)
	}
	return err
}

func (l atomicLimits) checkWrite(write backend.Write) error {
	switch own := backend.Prefix(l.prefix + "/"); write.Op {
	case backend.OpPut, backend.OpDelete:
		return l.checkKey(write.Key)
	case backend.OpDeleteRange:
		if !l.anyKey && max(write.Key, own.Start) < min(write.End, own.End) {
			return fmt.Errorf("%w: the range from %.256q to %.256q has keys inside delayq's prefix %q; delete a narrower one",
				ErrInvalid, write.Key, write.End, own.Start)
		}
		return nil
	default:
		return fmt.Errorf("%w: the write to %.256q has the operation %d; make writes with Put, Delete or DeleteRange", ErrInvalid, write.Key, write.Op)
	}
}

func (l atomicLimits) checkKey(key string) error {
	switch own := backend.Prefix(l.prefix + "/"); {
	case key == "":
		return fmt.Errorf("%w: a guard or a write has an empty key", ErrInvalid)
	case !l.anyKey && (key == l.prefix || own.Contains(key)):
		return fmt.Errorf("%w: the key %.256q is inside delayq's prefix %q; keep your own keys outside it", ErrInvalid, key, own.Start)
	default:
		return nil
	}
}
