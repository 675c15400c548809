package main

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"
)

// killEtcdLeader kills etcd's own leader halfway through a steady stream, and
// measures the task that starts latest.
func killEtcdLeader(ctx context.Context, t *trial) ([]figure, error) {
	n := t.scale.count(steadyTasks)
	_, err := t.consumeDuring(ctx, n, handlers, func(ctx context.Context) error {
		return t.stream(ctx, func(sent int) bool {
			if sent == n/2 {
				if leader, err := t.etcdLeader(ctx); err != nil {
					t.abort(err)
				} else {
					leader.kill()
				}
			}
			return sent < n
		})
	})
	if err != nil {
		return nil, err
	}
	return []figure{millis("worst lateness", slices.Max(t.tally.lateness(time.Time{})))}, nil
}

func (t *trial) etcdLeader(ctx context.Context) (*child, error) {
	client, err := dial(ctx, t.target.Endpoint)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	for i, address := range strings.Split(t.target.Endpoint, ",") {
		status, err := client.Status(ctx, address)
		if err != nil {
			return nil, err
		}
		if status.Leader == status.Header.MemberId {
			return t.etcd[i], nil
		}
	}
	return nil, errors.New("etcd has no leader to kill")
}
