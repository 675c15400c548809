// Package backend is the contract between delayq and the store that holds its
// data: an ordered key-value store with revisions, guarded commits, watches
// and leases. A backend knows nothing of tasks.
//
// Most programs only pass a [Store] from backend/etcd, backend/redis or
// backend/memory to delayqueue.New. To write another one, implement [Store] and
// run the suite in backend/backendtest against it.
package backend

import (
	"context"
	"iter"
	"time"
)

// Store is an ordered key-value store with a history.
//
// Every commit that changes something, and every lease that ends with keys on
// it, takes the next revision. Revisions are above zero and only rise. They
// may skip where writes could have been lost, and a watch cannot start from a
// skipped one, which counts as compacted. Reads see every commit that returned
// before they began.
//
// A Store is safe for concurrent use. Apart from Watch, a call returns within a
// few seconds even if its context has no deadline. Errors wrap this package's
// sentinels, and also the context's error if that ended the call; a call past a
// limit gets [ErrInvalid]. No key is empty. Neither side changes a byte slice
// after passing it to the other.
//
// Store will never gain a method. A new ability comes as an optional interface,
// such as [Inspector], or as a field that a store may ignore.
type Store interface {
	// Get returns one entry for each ref, in order, and the store's current
	// revision. Refs to the present all see that one revision. With no refs it
	// only reports the revision. It takes at most [MaxRefs].
	//
	// A ref to a revision that the store has dropped or has not reached fails
	// the call with [ErrCompacted] or [ErrAhead].
	Get(ctx context.Context, refs ...Ref) ([]Entry, int64, error)

	// List returns the first entries of a range, in byte order of their keys.
	List(ctx context.Context, query Query) (Page, error)

	// Count returns the number of keys in each range, all at one revision. It
	// takes at most [MaxOperations] ranges.
	Count(ctx context.Context, ranges ...Range) ([]int64, error)

	// Commit applies, in one revision, each change whose guards hold. It returns
	// one outcome for each change, in order. Changes that do not fit one [Batch]
	// are refused with [ErrInvalid].
	//
	// After [ErrOutcomeUnknown] or [ErrFull] the commit may have been applied,
	// and after the former it may still be. After any other error it was not.
	// A put on a lease that has ended, in a change whose guards hold, fails the
	// whole commit with [ErrLeaseLost].
	Commit(ctx context.Context, changes ...Change) ([]Outcome, error)

	// Watch yields what happens to a range from a revision on, that one
	// included, or from now on if from is zero. The latest start is the store's
	// next revision. The first update has no entries and a Revision one below the
	// start: it shows that the start is accepted, so nothing from there on is
	// skipped without an error. When only other keys change, an update with no
	// entries follows within a few seconds.
	//
	// The sequence ends with an error unless the caller breaks out of it: the
	// context's, a [*CompactedError], [ErrAhead] if the store is or falls behind
	// the watch, or [ErrUnavailable], after which the caller may watch again.
	Watch(ctx context.Context, keys Range, from int64) iter.Seq2[Update, error]

	// Grant makes a lease that ends no sooner than ttl from now. A backend may
	// round ttl up, and a lease may outlive it by any length after a fault.
	Grant(ctx context.Context, ttl time.Duration) (Lease, error)

	// Renew starts a lease's time again, or returns [ErrLeaseLost].
	Renew(ctx context.Context, lease Lease) error

	// Revoke ends a lease now. It is no error if the lease has ended already.
	Revoke(ctx context.Context, lease Lease) error

	// Close frees what the store opened itself. Watches end, and later calls fail,
	// with [ErrClosed]. Closing twice is safe.
	Close() error
}

// MaxRefs is the most keys that one [Store.Get] reads.
const MaxRefs = 1024

// Lease names a lifetime. When a lease ends, the keys on it are deleted in one
// revision. The zero Lease is none.
type Lease int64

// Ref names a key as it was at a revision, or as it is now if Revision is zero.
type Ref struct {
	Key      string
	Revision int64
}

// Entry is a key and what it holds. If the key is absent only Key is set.
type Entry struct {
	Key   string
	Value []byte
	// Created is the revision of the first put since the key was last absent.
	Created int64
	// Modified is the revision of the last put. In an [Update] it is the
	// revision of the put or the delete.
	Modified int64
	Lease    Lease
}

// Exists reports whether the key is present. In an [Update] it is false for a
// delete.
func (e Entry) Exists() bool { return e.Created != 0 }

// Range is the keys from Start up to but not including End. It is empty unless
// Start is below End.
type Range struct {
	Start, End string
}

// Prefix returns the range of keys that begin with prefix, which must be UTF-8
// and not empty.
func Prefix(prefix string) Range {
	last := len(prefix) - 1
	return Range{Start: prefix, End: prefix[:last] + string([]byte{prefix[last] + 1})}
}

// Successor returns the first key after key.
func Successor(key string) string { return key + "\x00" }

// Contains reports whether key is in the range.
func (r Range) Contains(key string) bool { return r.Start <= key && key < r.End }

// Query selects the entries for [Store.List]. A store may spend time on every
// key in the range whatever the limit, so keep ranges narrow.
type Query struct {
	_ [0]func() // not comparable, so that it can gain any field

	Range Range
	// Limit is the most entries to return. Zero means all.
	Limit int
	// KeysOnly leaves out each entry's Value and Lease.
	KeysOnly bool
	// Wide is a hint that the range may hold far more keys than the limit. It never
	// changes the answer.
	Wide bool
}

// Page is the answer to a [Query].
type Page struct {
	Entries []Entry
	// More says that the limit cut the range short.
	More bool
	// Revision is the revision that was read.
	Revision int64
}

// Update is one step of a watch.
type Update struct {
	// Entries are the puts and deletes of one or more whole revisions, in the
	// order in which they were written. A progress report has none.
	Entries []Entry
	// Revision says that the watch has delivered everything up to and including
	// this revision. It never falls.
	Revision int64
}
