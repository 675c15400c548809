package consumer

import (
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// reclaimEvery is the net behind the signals. It is slower than the sweep since
// the claims are not in order of time, so reading them costs by every task that
// has run since the last compaction.
const reclaimEvery = 30 * time.Second

// reclaimLoop puts back the tasks that are claimed but that nobody is running:
// at takeover, when a consumer leaves, and now and then.
func (s *session) reclaimLoop() {
	for s.reclaims.wait(s.trusted, reclaimEvery) {
		if !s.leads() && !s.Spread {
			continue
		}
		_ = retry.While(s.trusted, retry.Curable, func() error {
			err := s.reclaim(s.leads())
			if err != nil {
				s.warn(s.trusted, "cannot recover running tasks", err)
			}
			return err
		})
	}
}

// reclaim hands back this session's claims that no attempt is working on. With
// others set, it also recovers the claims of consumers that are gone.
func (s *session) reclaim(others bool) error {
	page, err := s.ledger.Store.List(s.alive, backend.Query{Range: s.ledger.Keys.Run.Range()})
	if err != nil || len(page.Entries) == 0 {
		return err
	}
	// Read after the claims: a consumer that made one and is absent now is gone
	// for good, because no ID joins twice.
	members, err := s.ledger.Members(s.alive)
	if err != nil {
		return err
	}
	var ids []string
	tokens := make(map[string]int64)
	for _, entry := range page.Entries {
		id, _ := s.ledger.Keys.Run.Name(entry.Key)
		claim := layout.DecodeClaim(entry.Value)
		if claim.Deadline != 0 {
			continue // it does not depend on its consumer
		}
		owner := claim.Consumer
		if mine := owner == s.member.ID; mine && !s.attempts.has(id) || !mine && others && !members.Has(owner) {
			ids, tokens[id] = append(ids, id), entry.Created
		}
	}
	for chunk := range slices.Chunk(ids, ledger.MaxRead) {
		tasks, _, err := s.ledger.Read(s.alive, chunk...)
		if err != nil {
			return err
		}
		var writes sync.WaitGroup
		for _, task := range tasks {
			if task.Token == tokens[task.ID] {
				writes.Go(func() { s.settle(task, s.abandoned(task)) })
			}
		}
		writes.Wait()
	}
	return nil
}

func (s *session) abandoned(task state.Task) state.Result {
	if task.Claim.Consumer == s.member.ID {
		return state.Result{Outcome: layout.OutcomeReleased, Error: "the answer to the claim was lost"}
	}
	return state.Lost(task, s.Backoff, rand.Float64())
}
