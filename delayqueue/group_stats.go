package delayqueue

import (
	"context"
	"errors"
	"time"
)

// GroupStatsOptions select the groups that [Queue.GroupStats] describes.
type GroupStatsOptions struct {
	_ [0]func() // not comparable, so that it can gain any field

	// Pattern, if set, is a group's name or a prefix that ends in "*".
	Pattern string
	// Limit is the most groups to describe: 20 by default, and 100 at most.
	Limit int
}

// GroupStats describe the groups that have tasks due or running.
type GroupStats struct {
	// Groups start with the one that is furthest behind.
	Groups []GroupInfo `json:"groups"`
	// Partial says that other groups may have tasks due or running too.
	Partial bool `json:"partial"`
}

// GroupInfo describes one group.
type GroupInfo struct {
	_ [0]func() // not comparable, so that it can gain any field

	Group string `json:"group"`
	// Rule is the pattern of the rule that applies, if there is one.
	Rule string `json:"rule,omitempty"`
	// Ready counts the tasks that are due and not running.
	Ready   int64 `json:"ready"`
	Running int64 `json:"running"`
	// OldestReady is the due time of the task that has waited longest past it, or zero.
	OldestReady time.Time `json:"oldest_ready,omitzero"`
	// Reason says why the group's next due task is not running. It is empty if none is due.
	Reason Reason `json:"reason,omitempty"`
	// WaitsFor is the ID of the task that an ordered group must finish first.
	WaitsFor string `json:"waits_for,omitempty"`
}

// GroupStats says which groups are behind, and which limit holds each of them.
func (q *Queue) GroupStats(ctx context.Context, options GroupStatsOptions) (GroupStats, error) {
	return GroupStats{}, errors.ErrUnsupported
}
