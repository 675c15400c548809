package leader

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/consumer/feed"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/loop"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

const (
	// A hold that is left over blocks its group, so the holds are looked at often.
	repairHoldsEvery = 5 * time.Second
	// A lane's key that is left over blocks nothing, and nor do a schedule's details.
	repairLanesEvery   = 10 * time.Minute
	repairDetailsEvery = time.Hour

	keysPerSweepPage = 15 * ledger.MaxRepairKeys
	// sweepRestFactor is how much longer a sweep rests after a page than the page took.
	sweepRestFactor = 20
)

// repairGroups removes the lanes and holds that a process of release 1 has left behind, and restores any
// lanes that are missing.
func (l *leader) repairGroups() {
	keys := l.Ledger.Keys
	l.sweepWhileAny(keys.Hold.Range(), repairHoldsEvery, func(ctx context.Context) (bool, error) {
		return l.sweep(ctx, keys.Hold.Range(), l.Ledger.RepairHolds)
	})
	var hadOldMember atomic.Bool // since the last sweep of the lanes began
	repairSoon := l.sweepWhileAny(keys.Lane.Range(), repairLanesEvery, func(ctx context.Context) (bool, error) {
		members, err := l.Ledger.Members(ctx)
		if err != nil {
			return false, err
		}
		hadOldMember.Store(slices.ContainsFunc(members, lacksGroups))
		return l.repairLanes(ctx)
	})
	l.follow(feed.Follower{Keys: keys.Consumer.Range(), Changed: func(entry backend.Entry) {
		switch {
		case entry.Exists() && lacksGroups(ledger.Member{Member: layout.DecodeMember(entry.Value)}):
			hadOldMember.Store(true)
		case !entry.Exists() && hadOldMember.Load():
			repairSoon()
		}
	}})
}

// repairSchedules removes what is left of schedules that a process of release 1 has deleted or replaced.
func (l *leader) repairSchedules() {
	details := l.Ledger.Keys.Details.Range()
	l.sweepWhileAny(details, repairDetailsEvery, func(ctx context.Context) (bool, error) {
		return l.sweep(ctx, details, l.Ledger.RepairDetails)
	})
}

func lacksGroups(m ledger.Member) bool { return !m.Has(layout.KeepsGroups) }

// repairLanes makes Lane agree with Due. It reports whether there are any lanes.
func (l *leader) repairLanes(ctx context.Context) (found bool, err error) {
	keys := l.Ledger.Keys
	if found, err = l.sweep(ctx, keys.Lane.Range(), l.Ledger.RepairLanes); err != nil {
		return found, err
	}
	if found {
		_, err = l.sweep(ctx, keys.Due.Range(), l.Ledger.RepairDue)
		return true, err
	}
	// The queue has no groups, or has lost all its lanes. Its first tasks show which, and
	// once their lanes are back, the next sweep is a full one.
	page, err := l.Ledger.Store.List(ctx, backend.Query{Range: keys.Due.Range(), Limit: ledger.MaxRepairKeys, Wide: true})
	if err != nil {
		return false, err
	}
	return false, l.Ledger.RepairDue(ctx, page.Entries)
}

// sweepWhileAny runs a sweep now, and then at an interval for as long as a range has keys. The
// function that it returns brings the next sweep forward.
func (l *leader) sweepWhileAny(keys backend.Range, every time.Duration, sweep func(context.Context) (found bool, err error)) (soon func()) {
	var mayHaveKeys, hurry atomic.Bool
	next := time.Now()
	duty := l.duties.Add("cannot repair leftover keys", func(ctx context.Context) (time.Duration, error) {
		switch wait := time.Until(next); {
		case !hurry.Swap(false) && wait > 0:
			return wait, nil
		case !mayHaveKeys.Swap(false):
			return loop.UntilWoken, nil
		}
		found, err := sweep(ctx)
		if found || err != nil {
			mayHaveKeys.Store(true)
		}
		if err == nil {
			next = time.Now().Add(every)
		}
		return every, err
	})
	noteKeys := func() {
		if !mayHaveKeys.Swap(true) {
			duty.Wake()
		}
	}
	var followed atomic.Bool
	l.follow(feed.Follower{Keys: keys, Changed: func(backend.Entry) { noteKeys() }, Reload: func() {
		if !followed.Swap(true) || l.Worker.UsesLanes() { // a queue that has none is looked at only once
			noteKeys()
		}
	}})
	return func() {
		hurry.Store(true)
		duty.Wake()
	}
}

// sweep gives all the keys of a range to repair, slowly enough to be in nobody's way.
func (l *leader) sweep(ctx context.Context, keys backend.Range, repair func(context.Context, []backend.Entry) error) (found bool, _ error) {
	for {
		began := time.Now()
		page, err := l.Ledger.Store.List(ctx, backend.Query{Range: keys, Limit: keysPerSweepPage, Wide: true})
		found = found || len(page.Entries) > 0
		for entries := range slices.Chunk(page.Entries, ledger.MaxRepairKeys) {
			if err == nil {
				err = repair(ctx, entries)
			}
		}
		if err != nil || !page.More {
			return found, err
		}
		keys.Start = backend.Successor(page.Entries[len(page.Entries)-1].Key)
		retry.Sleep(ctx, sweepRestFactor*time.Since(began))
	}
}
