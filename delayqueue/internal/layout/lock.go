package layout

import (
	"encoding/json"
	"strings"
	"time"
)

// Locks returns the folder that holds each lock's root, under a prefix with no
// final slash.
func Locks(prefix string) Folder { return Folder(prefix + "/" + Format + "/lock/") }

// LockKeys are the keys of one lock, which is free if both are absent. They are
// put in one revision, the fencing token, and hold the same [Holder].
type LockKeys struct {
	// Root holds the others.
	Root Folder
	// Holder is on the lease that the holder renews.
	Holder string
	// Minimum is on a lease as long as the lock's minimum time, if it has one.
	// Nobody renews it or ends it early, so it outlasts a holder that exits or crashes.
	Minimum string
}

// NewLockKeys returns the keys of a lock under a prefix with no final slash.
func NewLockKeys(prefix, name string) LockKeys { return Locks(prefix).Lock(name) }

// Lock returns the keys of a lock in the folder.
func (f Folder) Lock(name string) LockKeys {
	root := f + Folder(name) + "/"
	return LockKeys{Root: root, Holder: root.Key("holder"), Minimum: root.Key("minimum")}
}

// LockName returns the name of the lock that a key in [Locks] belongs to.
func LockName(prefix, key string) string {
	rest, _ := Locks(prefix).Name(key)
	name, _, _ := strings.Cut(rest, "/")
	return name
}

// Holder says who took a lock. It is only for showing: no decision rests on it.
type Holder struct {
	Owner   string        `json:"owner"`
	Since   time.Time     `json:"since"`
	AtLeast time.Duration `json:"at_least,omitempty"`
}

// Encode returns the holder's stored bytes.
func (h Holder) Encode() []byte {
	value, _ := json.Marshal(h) // fails only for a year past 9999
	return value
}

// DecodeHolder is the inverse of [Holder.Encode]. A damaged holder reads as empty.
func DecodeHolder(value []byte) Holder {
	var h Holder
	if json.Unmarshal(value, &h) != nil {
		return Holder{}
	}
	return h
}
