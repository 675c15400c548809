package picker

import (
	"cmp"
	"hash/fnv"
	"math/rand/v2"
	"slices"
	"time"
)

// helpFirstAfter is how much older than a worker's own task another's must be to go first.
const helpFirstAfter = 3 * time.Second

// Share says which IDs are a worker's own, when several work on one index. It only saves lost
// races: workers may disagree about it, and the claim's guards still let one win.
type Share struct {
	// Self is this worker. It gets nothing unless it is among the Workers.
	Self    string
	Workers []string
	// HelpAfter is how overdue another worker's index entry must be before this one takes it.
	HelpAfter time.Duration
}

// SetShare limits the picker to a share, and resets it.
func (p *Picker) SetShare(share Share) {
	switch {
	case !slices.Contains(share.Workers, share.Self):
		p.windows = nil
	case len(share.Workers) == 1:
		p.windows = []*window{newWindow(nil)}
	default:
		others := newWindow(func(id string) bool { return !share.owns(id) })
		others.delay, others.penalty = share.HelpAfter, helpFirstAfter
		p.windows = []*window{newWindow(share.owns), others}
	}
	p.Reset()
}

// owns decides by rendezvous hashing. When a worker joins or leaves, no ID moves between the others.
func (s Share) owns(id string) bool {
	if len(s.Workers) < 2 {
		return true
	}
	idHash := hashOf(id)
	score := func(worker string) uint64 { return rand.NewPCG(hashOf(worker), idHash).Uint64() }
	return slices.MaxFunc(s.Workers, func(a, b string) int { return cmp.Compare(score(a), score(b)) }) == s.Self
}

// permitsToSkip lets each worker try other permits first, so that their claims seldom want the same one.
func (s Share) permitsToSkip(concurrency int) int {
	return max(slices.Index(s.Workers, s.Self), 0) * concurrency / max(len(s.Workers), 1)
}

func hashOf(text string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(text))
	return h.Sum64()
}
