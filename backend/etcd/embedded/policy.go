package embedded

import (
	"time"

	"github.com/delayq/delayq/backend"
)

// tightHistory is how much history a store keeps while space is tight. It lets a
// watcher that is only a moment behind go on.
const tightHistory = time.Second

// policy decides on upkeep. It does no I/O and reads no clock.
type policy struct {
	history time.Duration
	quota   int64
}

// reading is the state of the database at one moment.
type reading struct {
	backend.Space
	// The history is the revisions after compacted, up to revision.
	compacted, revision int64
	// expired is the last revision that is known to be too old to keep.
	expired int64
	// expiredIfTight is the last revision that is known to be older than tightHistory.
	expiredIfTight int64
	// spaceNeededAt is the last revision at which a client was short of space.
	spaceNeededAt int64
	// full says that etcd's out-of-space alarm is raised.
	full bool

	// lastLive is what the last compaction left, lastTook is how long it ran, and
	// rested is the time since.
	lastLive         int64
	lastTook, rested time.Duration
}

// compactTo returns the last revision to drop, or zero if none should go.
func (p policy) compactTo(r reading) int64 {
	target := r.expired
	if p.shouldDropSomeHistory(r) {
		// Revisions differ in size, so the share to keep is only a guess. It falls
		// from a half at half of the quota to nothing at seven eighths.
		share := max(0, 7.0/8-float64(r.Live)/float64(p.quota)) * 4 / 3
		target = max(target, r.revision-int64(share*float64(r.revision-r.compacted)))
	}
	if p.shouldDropMostHistory(r) {
		target = max(target, r.expiredIfTight)
	}
	if target <= r.compacted {
		return 0
	}
	return target
}

// shouldDropSomeHistory reports whether history should go before its time. A compaction reads
// every key, so where the keys themselves fill half of the quota, the next one
// waits until an eighth of the remaining room is used, or some time has passed.
func (p policy) shouldDropSomeHistory(r reading) bool {
	if r.Live <= p.quota/2 {
		return false
	}
	grown := r.Live-r.lastLive > max(0, p.quota-r.lastLive)/8
	return grown || r.rested >= time.Minute || r.full && r.rested >= time.Second
}

// shouldDropMostHistory reports whether all but the last moment of history should go now. New tasks
// are refused at two thirds of the quota, or sooner if many small ones wait, and the
// space of a deleted task returns only with a compaction. The rest after each one keeps this rule to a fifth of the
// time, however large the store is.
func (p policy) shouldDropMostHistory(r reading) bool {
	needed := r.Live > p.quota/8*5 || r.spaceNeededAt > r.compacted
	return needed && r.rested >= max(tightHistory/2, 4*r.lastTook)
}

// shouldDefragment reports whether shrinking the file is worth stopping the server
// while the live data is copied. Free pages are reused in any case, so it pays
// only if the file nears the quota or is mostly empty.
func (p policy) shouldDefragment(r reading) bool {
	const (
		slack      = 128 << 10 // even a fresh copy has some free pages
		worthwhile = 64 << 20
	)
	switch free := r.Used - r.Live; {
	case free < slack:
		return false
	case r.full:
		return free >= p.quota/64
	case r.Used > p.quota/4*3:
		return free >= p.quota/8
	default:
		return free >= r.Used/4*3 && free >= min(p.quota/8, worthwhile)
	}
}

// shouldDisarm reports whether the alarm is raised although there is room to write.
func (p policy) shouldDisarm(r reading) bool { return r.full && r.Used <= p.quota-p.quota/32 }
