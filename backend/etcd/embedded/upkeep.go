package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd/internal/member"
)

const (
	// upkeepPause is half of the interval at which etcd updates its size. A round
	// with nothing to do only reads memory.
	upkeepPause = 50 * time.Millisecond
	// failurePause spares the log and the disk while a fault lasts.
	failurePause = 5 * time.Second
	// defragmentFailurePause is longer, because requests wait during each try.
	defragmentFailurePause = time.Minute
	warningPause           = time.Hour
	// readerPatience bounds the wait for a store that is never without readers.
	// Its own commits keep its size current.
	readerPatience = 2 * time.Second
)

// upkeep carries out a [policy] on a server. Nothing that it does takes a revision.
type upkeep struct {
	member    *member.Member
	policy    policy
	marksFile string
	logger    *slog.Logger

	marks           marks
	recentMarks     marks // finer, for tightHistory, and not saved
	compactedAt     time.Time
	lastLive        int64
	lastTook        time.Duration
	defragmentAfter time.Time

	warnedOfHistory, warnedOfDisk time.Time
}

// start does one round, and then more in the background until stop is called.
func (u *upkeep) start(ctx context.Context) (stop func()) {
	var err error
	if u.marks, err = loadMarks(u.marksFile); err != nil {
		u.logger.Warn("cannot tell the history's age; counting it from now", "file", u.marksFile, "err", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	pause := u.round(ctx)
	var running sync.WaitGroup
	running.Go(func() {
		for {
			select {
			case <-time.After(pause):
				pause = u.round(ctx)
			case <-ctx.Done():
				return
			}
		}
	})
	return func() {
		cancel()
		running.Wait()
	}
}

// round returns how long to wait for the next one.
func (u *upkeep) round(ctx context.Context) time.Duration {
	u.mark()
	if err := u.makeRoom(ctx); err != nil && ctx.Err() == nil {
		u.logger.Error("the store's upkeep failed, and will be tried again", "err", err)
		return failurePause
	}
	return upkeepPause
}

func (u *upkeep) mark() {
	r := u.read()
	// The time is taken after the revision, which is thus never newer than its mark.
	present := mark{At: wallClock(), Revision: r.revision}
	u.recentMarks, _ = u.recentMarks.since(present.At.Add(-tightHistory)).with(present, r.compacted, tightHistory)
	var added bool
	if u.marks, added = u.marks.with(present, r.compacted, u.policy.history); !added {
		return
	}
	if err := u.marks.save(u.marksFile); err != nil {
		u.logger.Warn("cannot save the history's age", "err", err)
	}
}

func (u *upkeep) makeRoom(ctx context.Context) error {
	r := u.read()
	if target := u.policy.compactTo(r); target > 0 {
		if err := u.compact(ctx, target); err != nil {
			return fmt.Errorf("compact: %w", err)
		}
		if target > r.expired && time.Since(u.warnedOfHistory) >= warningPause {
			u.warnedOfHistory = time.Now()
			u.logger.Warn("the store is filling, and keeps less history than asked", "oldest_revision", target+1)
		}
	}
	if u.policy.shouldDefragment(u.read()) && time.Now().After(u.defragmentAfter) {
		u.defragment()
	}
	if u.policy.shouldDisarm(u.read()) {
		if err := u.disarm(ctx); err != nil {
			return fmt.Errorf("disarm the alarm: %w", err)
		}
		u.logger.Warn("the store was full, and takes writes again")
	}
	return nil
}

// disarm lifts every alarm for lack of space. After a restore, one may name a member of the old cluster.
func (u *upkeep) disarm(ctx context.Context) error {
	server := u.member.Server()
	for _, alarm := range server.Alarms() {
		if alarm.Alarm != pb.AlarmType_NOSPACE {
			continue
		}
		if _, err := server.Alarm(ctx, &pb.AlarmRequest{Action: pb.AlarmRequest_DEACTIVATE, MemberID: alarm.MemberID, Alarm: alarm.Alarm}); err != nil {
			return err
		}
	}
	return nil
}

func (u *upkeep) compact(ctx context.Context, revision int64) error {
	began := time.Now()
	if _, err := u.member.Server().Compact(ctx, &pb.CompactionRequest{Revision: revision, Physical: true}); err != nil {
		return err
	}
	u.countFreedPages()
	u.compactedAt, u.lastTook, u.lastLive = time.Now(), time.Since(began), u.read().Live
	return nil
}

// defragment keeps a failure to itself, so that compaction goes on at its usual pace.
// The file then stays large, but its free pages are used again.
func (u *upkeep) defragment() {
	switch err := u.member.Defragment(); {
	case err == nil:
		u.lastLive = min(u.lastLive, u.read().Live)
	case errors.Is(err, member.ErrBackupRunning): // the next round asks again
	case errors.Is(err, member.ErrNoRoomToDefragment):
		u.defragmentAfter = time.Now().Add(failurePause)
		if time.Since(u.warnedOfDisk) >= warningPause {
			u.warnedOfDisk = time.Now()
			u.logger.Warn("the store's file stays larger than it need be", "err", err)
		}
	default:
		u.defragmentAfter = time.Now().Add(defragmentFailurePause)
		u.logger.Error("cannot defragment the store, and will try again; check its disk, and any limit on the size of files", "err", err)
	}
}

// countFreedPages makes the commits that bring the live size up to date, which an
// idle store would not. A page is released by the first commit after its last
// reader has gone, and counted by the second. etcd closes readers in the
// background, and always has one open on the newest commit.
func (u *upkeep) countFreedPages() {
	database := u.member.Server().Backend()
	database.ForceCommit()
	for deadline := time.Now().Add(readerPatience); database.OpenReadTxN() > 1 && time.Now().Before(deadline); {
		time.Sleep(time.Millisecond)
		database.ForceCommit()
	}
	database.ForceCommit()
	database.ForceCommit()
}

func (u *upkeep) read() reading {
	server := u.member.Server()
	database, keys := server.Backend(), server.KV()
	return reading{
		Space:          backend.Space{Used: database.Size(), Live: database.SizeInUse()},
		compacted:      max(keys.FirstRev(), 1), // the first revision is the empty store
		revision:       keys.Rev(),
		expired:        u.marks.expired(wallClock().Add(-u.policy.history)),
		expiredIfTight: u.recentMarks.expired(wallClock().Add(-tightHistory)),
		full:           slices.ContainsFunc(server.Alarms(), func(a *pb.AlarmMember) bool { return a.Alarm == pb.AlarmType_NOSPACE }),
		spaceNeededAt:  u.member.SpaceNeededAt(),
		lastLive:       u.lastLive,
		lastTook:       u.lastTook,
		rested:         time.Since(u.compactedAt),
	}
}

// wallClock leaves out the monotonic clock, which stops while a machine sleeps.
func wallClock() time.Time { return time.Now().UTC().Round(0) }
