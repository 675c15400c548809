//go:build unix

package cluster

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
)

// Faults implements [Store].
func (e *Etcd) Faults() []Fault {
	return []Fault{
		{"etcd-leader-transfer", e.transferLeadership},
		{"etcd-member-loss", e.lose(1, 2*time.Second)},
		{"etcd-quorum-loss", e.lose(2, 3*time.Second)},
		{"etcd-restart", e.lose(etcdMembers, 0)},
		{"etcd-partition", e.isolateLeader},
		{"etcd-token-expiry", e.expireTokens},
	}
}

func (e *Etcd) transferLeadership(ctx context.Context, random *rand.Rand) error {
	ids, leader, err := e.survey(ctx)
	if err != nil {
		return err
	}
	heir := (leader + 1 + random.IntN(etcdMembers-1)) % etcdMembers
	return Retry(ctx, func() error {
		if _, leader, err = e.survey(ctx); err != nil || leader == heir {
			return err
		}
		// Only the leader can hand over, and it may have changed since the survey.
		ctx, cancel := context.WithTimeout(ctx, adminTimeout)
		defer cancel()
		return e.ask(ctx, e.members[leader], func(ctx context.Context, client *clientv3.Client) error {
			_, err := client.MoveLeader(ctx, ids[heir])
			return err
		})
	})
}

// lose kills some members, and starts them again after an outage.
func (e *Etcd) lose(count int, outage time.Duration) func(context.Context, *rand.Rand) error {
	return func(ctx context.Context, random *rand.Rand) error {
		var victims []*member
		for _, i := range random.Perm(etcdMembers)[:count] {
			victims = append(victims, e.members[i])
		}
		kill(victims)
		Sleep(ctx, outage)
		return e.start(victims)
	}
}

// isolateLeader parts the leader from its peers, while clients still reach it.
func (e *Etcd) isolateLeader(ctx context.Context, _ *rand.Rand) error {
	_, leader, err := e.survey(ctx)
	if err != nil {
		return err
	}
	process := e.members[leader].process
	process.Tell(orderIsolate)
	Sleep(ctx, 3*time.Second)
	process.Tell(orderRejoin)
	return nil
}

// expireTokens sets the password to what it is, which voids every token.
func (e *Etcd) expireTokens(ctx context.Context, _ *rand.Rand) error {
	return e.ask(ctx, e.members[0], func(ctx context.Context, client *clientv3.Client) error {
		_, err := client.UserChangePassword(ctx, queueUser, e.password)
		return err
	})
}

// survey returns the members' IDs, and the index of the leader.
func (e *Etcd) survey(ctx context.Context) (ids []uint64, leader int, err error) {
	ids = make([]uint64, len(e.members))
	var leaderID uint64
	for i, m := range e.members {
		err := e.ask(ctx, m, func(ctx context.Context, client *clientv3.Client) error {
			status, err := client.Status(ctx, m.Client)
			if err != nil {
				return err
			}
			if ids[i], leaderID = status.Header.MemberId, status.Leader; leaderID == 0 {
				return errors.New("etcd has no leader")
			}
			return nil
		})
		if err != nil {
			return nil, 0, err
		}
	}
	return ids, slices.Index(ids, leaderID), nil
}
