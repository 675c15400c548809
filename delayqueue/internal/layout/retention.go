package layout

import (
	"strings"

	"github.com/delayq/delayq/backend"
)

// Settings are what every process of a queue must agree on.
type Settings struct {
	// MaxRetained is the most done and cancelled tasks to keep. Zero is the default.
	MaxRetained int `json:"max_retained"`

	Unknown Unknown `json:"-"`
}

// Encode returns the settings' stored bytes.
func (s Settings) Encode() []byte { return encode(s, s.Unknown) }

// DecodeSettings is the inverse of [Settings.Encode]. Absent or damaged settings are
// the defaults.
func DecodeSettings(value []byte) Settings {
	s, unknown := decodeOrZero[Settings](value)
	s.Unknown = unknown
	return s
}

// Dropped tells of a queue's finished tasks that were deleted early for lack of space.
type Dropped struct {
	Tasks int64 `json:"tasks"`
	// At is when the last one was deleted, and Finished is when that one had finished.
	At       Time `json:"at"`
	Finished Time `json:"finished"`
}

// Encode returns the stored bytes.
func (d Dropped) Encode() []byte { return encode(d, "") }

// DecodeDropped is the inverse of [Dropped.Encode]. An absent or damaged value tells of none.
func DecodeDropped(value []byte) Dropped {
	d, _ := decodeOrZero[Dropped](value)
	return d
}

// Cleanup keeps processes that are all short of space from each deleting finished tasks
// for the same shortage.
type Cleanup struct {
	// Started is when a process began to look for tasks. It is zero once that has ended.
	Started Time `json:"started,omitempty"`
	// Next is the earliest time at which it is worth looking again.
	Next Time `json:"next,omitempty"`
	// Bytes is the size of the deleted tasks whose space the store may not have freed
	// yet. The last of them was deleted at the time Deleted, in Revision.
	Bytes    int64 `json:"bytes"`
	Deleted  Time  `json:"deleted,omitempty"`
	Revision int64 `json:"revision,omitempty"`
}

// Encode returns the stored bytes.
func (c Cleanup) Encode() []byte { return encode(c, "") }

// DecodeCleanup is the inverse of [Cleanup.Encode]. An absent or damaged value holds
// nobody back.
func DecodeCleanup(value []byte) Cleanup {
	c, _ := decodeOrZero[Cleanup](value)
	return c
}

// Scope is the queues that make room for each other.
type Scope struct {
	// Range holds all of their keys.
	Range backend.Range
	// Cleanup is the key of their [Cleanup].
	Cleanup string
}

// AllQueues returns the scope of every queue under the prefix.
func (k Keys) AllQueues() Scope {
	return Scope{Range: Queues(k.Prefix).Range(), Cleanup: k.Prefix + "/" + Format + "/cleanup"}
}

// OwnQueue returns the scope for a login that may use only this queue's keys.
func (k Keys) OwnQueue() Scope { return Scope{Range: k.Root.Range(), Cleanup: k.Root.Key("cleanup")} }

// QueueOf returns the name of the queue that a key under a prefix belongs to.
func QueueOf(prefix, key string) (string, bool) {
	path, inside := Queues(prefix).Name(key)
	name, _, nested := strings.Cut(path, "/")
	return name, inside && nested
}
