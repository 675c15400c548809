package redis

import (
	"context"
	"time"
)

const (
	defaultHistoryAge   = 24 * time.Hour
	defaultHistoryBytes = 256 << 20
	// upkeepEvery is the longest pause between rounds of upkeep.
	upkeepEvery = 500 * time.Millisecond
	checkEvery  = 2 * time.Second
)

// Compact drops the history before a revision, ahead of its limits.
func (s *Store) Compact(ctx context.Context, revision int64) error {
	_, err := s.call(ctx, compactScript, arguments{revision})
	return err
}

// runUpkeep maintains the store until it is closed. The callers' own requests report any fault.
func (s *Store) runUpkeep(pause time.Duration) {
	for sleep(s.life, pause) {
		pause, _ = s.upkeepOnce(s.life)
	}
}

// keepChecking follows the server's settings, which a restart or a failover can change.
func (s *Store) keepChecking() {
	for sleep(s.life, checkEvery) {
		if server, err := s.examine(s.life); err == nil {
			s.unfit.Store(server.unfit(s.settings))
		}
	}
}

// upkeepOnce ends the leases that are due and trims history. It returns the time until it
// should run again, which is zero if it has left work undone.
func (s *Store) upkeepOnce(ctx context.Context) (time.Duration, error) {
	reply, err := s.call(ctx, upkeepScript, arguments{defaultHistoryAge.Milliseconds(), defaultHistoryBytes})
	if err != nil || number(reply[0]) < 0 {
		return upkeepEvery, err
	}
	return time.Duration(min(number(reply[0]), upkeepEvery.Milliseconds())) * time.Millisecond, nil
}
