package commit

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// Call is one write, however often it has to be sent. Its caller stores RequestID in what it writes, and
// keeps the same guards for as long as it uses the Call.
type Call struct {
	// RequestID is unique to the call.
	RequestID string
	// MaybeApplied says that a send may have been applied without its answer arriving. A refusal may then
	// be caused by the call's own earlier write, and only a search for RequestID in the store can tell.
	MaybeApplied bool
	// Full says that a send was refused for lack of space. The store may have
	// applied it all the same, but will not do so later.
	Full bool
	// NoRepeat says that the guards would not keep the change from being applied twice. It is
	// then not sent again once it may have been applied.
	NoRepeat bool
	// CallersKeys says that the change has keys that are not the queue's, which the login may not cover.
	CallersKeys bool

	batcher *Batcher
}

// NewCall starts a write.
func (b *Batcher) NewCall() *Call {
	return &Call{RequestID: strconv.FormatUint(rand.Uint64(), 36), batcher: b}
}

// Send commits a change, and repeats it until the store answers or ctx ends.
func (c *Call) Send(ctx context.Context, change backend.Change) (outcome backend.Outcome, err error) {
	err = retry.While(ctx, c.Repeats, func() error {
		outcome, err = c.batcher.commit(ctx, &request{change: change, callersKeys: c.CallersKeys})
		c.MaybeApplied = c.MaybeApplied || errors.Is(err, backend.ErrOutcomeUnknown)
		c.Full = errors.Is(err, backend.ErrFull)
		return err
	})
	return outcome, err
}

// Repeats reports whether the call is sent again after it has failed with err.
func (c *Call) Repeats(err error) bool {
	return retry.Transient(err) && (!c.NoRepeat || !c.MaybeApplied)
}
