package backend

// Change is a set of writes that happen together, and only if every guard
// holds. It writes no key twice, ranges included.
type Change struct {
	Guards []Guard
	Writes []Write
	// Read names keys to read after the writes, if the guards hold.
	Read []string
	// ReadIfRefused names keys to read if a guard does not hold.
	ReadIfRefused []string
	// NeedsSpace is a hint that the caller is waiting for free space. A store that compacts itself
	// may then drop its history early, up to this change. It never changes the outcome.
	NeedsSpace bool
}

// Outcome is what became of a [Change].
type Outcome struct {
	// Applied says that the guards held.
	Applied bool
	// Revision is the store's revision after the commit: that of the change's
	// writes, if it made any.
	Revision int64
	// Entries answers the change's Read if it was applied, and otherwise its
	// ReadIfRefused.
	Entries []Entry
}

// Guard is a condition on one key. Make one with [Unchanged], [Absent] or
// [Present].
type Guard struct {
	Key string
	// Modified is the revision that the key's last put must have: zero if the
	// key must be absent, or [AnyRevision] if it need only be present.
	Modified int64
}

// AnyRevision in a [Guard] accepts a key whenever it was put.
const AnyRevision = -1

// Unchanged holds if key was last put at a revision, or is absent if that is zero.
func Unchanged(key string, modified int64) Guard { return Guard{Key: key, Modified: modified} }

// Absent holds if key does not exist.
func Absent(key string) Guard { return Guard{Key: key} }

// Present holds if key exists.
func Present(key string) Guard { return Guard{Key: key, Modified: AnyRevision} }

// Op is the kind of a [Write].
type Op int

// The kinds of write.
const (
	OpPut Op = iota
	OpDelete
	OpDeleteRange
)

// Write is one step of a [Change]. Make one with [Put], [Delete] or
// [DeleteRange].
type Write struct {
	Op Op
	// Key is the key to write, or the start of the range to delete.
	Key string
	// End is the end of the range to delete.
	End   string
	Value []byte
	Lease Lease
}

// Put stores a value on a lease, or on none, and takes the key off any lease
// that it was on.
func Put(key string, value []byte, lease Lease) Write {
	return Write{Op: OpPut, Key: key, Value: value, Lease: lease}
}

// Delete removes a key. If it is absent, nothing happens and no watch is told.
func Delete(key string) Write { return Write{Op: OpDelete, Key: key} }

// DeleteRange removes every key in a range, in order.
func DeleteRange(keys Range) Write { return Write{Op: OpDeleteRange, Key: keys.Start, End: keys.End} }
