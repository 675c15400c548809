package backend

import (
	"fmt"
	"iter"
	"slices"
)

// Limits of one commit. Every backend takes at least this much.
const (
	// MaxChanges is the most changes in a commit.
	MaxChanges = 256
	// MaxOperations is the most guards, writes and reads in a change, together.
	MaxOperations = 24
	// MaxBytes is the most bytes of keys and values in a commit, counting a
	// small overhead for each operation.
	MaxBytes = 1400 << 10

	operationOverhead = 32
)

// Batch collects changes that may share a commit. The zero value is empty.
//
// A store may check all guards before it makes any write. So two changes clash,
// and never share a commit, if one writes a key that the other guards, reads or
// writes.
type Batch struct {
	changes []Change
	bytes   int
	keys    map[string]bool // every key that is used, and whether it is written
	deleted []Range
}

// Changes returns what was added, in order.
func (b *Batch) Changes() []Change { return b.changes }

// Add adds a change, unless it clashes with an earlier one or would take the
// batch past a limit. A change that an empty batch refuses can never be
// committed.
func (b *Batch) Add(change Change) bool {
	operations, bytes := change.size()
	if len(b.changes) == MaxChanges || operations > MaxOperations || b.bytes+bytes > MaxBytes {
		return false
	}
	if change.writesTwice() || b.clashes(change) {
		return false
	}
	if b.keys == nil {
		b.keys = make(map[string]bool)
	}
	for key, written := range change.keys() {
		b.keys[key] = b.keys[key] || written
	}
	b.deleted = slices.AppendSeq(b.deleted, change.deletedRanges())
	b.changes = append(b.changes, change)
	b.bytes += bytes
	return true
}

func (b *Batch) clashes(change Change) bool {
	for key, writes := range change.keys() {
		if written, used := b.keys[key]; used && (written || writes) {
			return true
		}
		if slices.ContainsFunc(b.deleted, func(r Range) bool { return r.Contains(key) }) {
			return true
		}
	}
	for deleted := range change.deletedRanges() {
		if slices.ContainsFunc(b.deleted, deleted.overlaps) {
			return true
		}
		for key := range b.keys {
			if deleted.Contains(key) {
				return true
			}
		}
	}
	return false
}

// Check returns [ErrInvalid] unless the changes fit one [Batch]. A backend calls
// it before it commits.
func Check(changes []Change) error {
	batch := Batch{changes: make([]Change, 0, len(changes)), keys: make(map[string]bool, 4*len(changes))}
	for i, change := range changes {
		if !batch.Add(change) {
			return fmt.Errorf("%w: change %d writes a key twice, clashes with an earlier one, "+
				"or passes the limit of %d changes, %d operations a change or %d bytes",
				ErrInvalid, i, MaxChanges, MaxOperations, MaxBytes)
		}
	}
	return nil
}

// keys yields each single key that the change uses, and whether it writes it.
func (c Change) keys() iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		for _, guard := range c.Guards {
			if !yield(guard.Key, false) {
				return
			}
		}
		for _, write := range c.Writes {
			if write.Op != OpDeleteRange && !yield(write.Key, true) {
				return
			}
		}
		for _, reads := range [][]string{c.Read, c.ReadIfRefused} {
			for _, key := range reads {
				if !yield(key, false) {
					return
				}
			}
		}
	}
}

func (c Change) deletedRanges() iter.Seq[Range] {
	return func(yield func(Range) bool) {
		for _, write := range c.Writes {
			if write.Op == OpDeleteRange && !yield(Range{write.Key, write.End}) {
				return
			}
		}
	}
}

func (c Change) size() (operations, bytes int) {
	operations = len(c.Guards) + len(c.Writes) + len(c.Read) + len(c.ReadIfRefused)
	for key := range c.keys() {
		bytes += len(key)
	}
	for deleted := range c.deletedRanges() {
		bytes += len(deleted.Start) + len(deleted.End)
	}
	for _, write := range c.Writes {
		bytes += len(write.Value)
	}
	return operations, bytes + operations*operationOverhead
}

func (c Change) writesTwice() bool {
	for i, write := range c.Writes {
		if slices.ContainsFunc(c.Writes[:i], write.overlaps) {
			return true
		}
	}
	return false
}

func (w Write) overlaps(other Write) bool {
	switch {
	case w.Op != OpDeleteRange && other.Op != OpDeleteRange:
		return w.Key == other.Key
	case w.Op != OpDeleteRange:
		return other.overlaps(w)
	case other.Op != OpDeleteRange:
		return Range{w.Key, w.End}.Contains(other.Key)
	default:
		return Range{w.Key, w.End}.overlaps(Range{other.Key, other.End})
	}
}

func (r Range) overlaps(other Range) bool {
	return max(r.Start, other.Start) < min(r.End, other.End)
}
