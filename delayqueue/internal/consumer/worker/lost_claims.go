package worker

import (
	"context"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/consumer/feed"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/loop"
	"github.com/delayq/delayq/delayqueue/internal/retry"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// A claim is lost if it names this worker, and none of the worker's attempts has made it. That happens
// when the claim's answer never arrives, and when a restore brings an old claim back.
// A permit is lost in the same way, and outlasts its claim if the task is then replaced.

// A claim that a limit has refused can be accepted later. So an earlier send of it, which got no
// answer, may yet be applied. It is looked for again and again, for longer than a store keeps a request.
const doubtCheckEvery, doubtLasts = time.Second, time.Minute

func (w *Worker) expectLostClaim() {
	w.doubtUntil.Store(new(time.Now().Add(doubtLasts)))
	w.lostClaims.Wake()
}

// claimAnswered records which claim is that of the attempt on an ID. Until then a search skips every claim
// and permit with that ID. If one of those was not the attempt's, it searches again.
func (w *Worker) claimAnswered(id, writer string) {
	if foundOther := w.attempts.noteAnswer(id, writer); foundOther {
		w.lostClaims.Wake()
	}
}

func (w *Worker) followLostClaims() {
	w.lostClaims = w.cleanup.Add("cannot hand back lost claims", func(ctx context.Context) (time.Duration, error) {
		if until := w.doubtUntil.Load(); until != nil && time.Now().Before(*until) {
			return doubtCheckEvery, w.releaseLostClaims(ctx)
		}
		return loop.UntilWoken, w.releaseLostClaims(ctx)
	})
	w.member.Feed.Follow(w.cleanup.Context(), feed.Follower{Keys: w.Ledger.Keys.Consumer.Range(), Reload: w.lostClaims.Wake})
}

// releaseLostClaimsOnce gives up on any error that is not temporary. The leader then recovers the claims.
func (w *Worker) releaseLostClaimsOnce() {
	_ = retry.While(w.member.Alive, retry.Transient, func() error { return w.releaseLostClaims(w.member.Alive) })
}

func (w *Worker) releaseLostClaims(ctx context.Context) error {
	claims, err := w.Ledger.HandlerClaims(ctx)
	if err != nil {
		return err
	}
	isLost := func(consumer, id, writer string) bool {
		return consumer == w.member.Self.ID && !w.attempts.mayOwn(id, writer)
	}
	lost := slices.DeleteFunc(claims, func(t state.Task) bool { return !isLost(t.Claim.Consumer, t.ID, t.Claim.Writer) })
	err = EndClaims(ctx, w.Ledger, w.Logger, lost, func(state.Task) state.Result { return released("the answer to the claim was lost") })
	if err != nil || w.Handle == nil || !w.tasks.UsesLanes() { // a delivery's permit ends at its deadline
		return err
	}
	return w.Ledger.ReturnPermits(ctx, func(p layout.Permit) bool { return isLost(p.Consumer, p.ID, p.Writer) })
}

// EndClaims stores a result for each of some claims from [ledger.Ledger.HandlerClaims]. It
// leaves out those that have ended since.
func EndClaims(ctx context.Context, l *ledger.Ledger, logger *slog.Logger, claims []state.Task, result func(state.Task) state.Result) error {
	for chunk := range slices.Chunk(claims, ledger.MaxRead) {
		ids := make([]string, len(chunk))
		for i, claim := range chunk {
			ids[i] = claim.ID
		}
		tasks, _, err := l.Read(ctx, ids...)
		if err != nil {
			return err
		}
		var writes sync.WaitGroup
		for i, task := range tasks {
			if task.Token == chunk[i].Token {
				writes.Go(func() { storeResult(ctx, l, logger, &task, result(task)) })
			}
		}
		writes.Wait()
	}
	return nil
}
