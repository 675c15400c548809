package ledger

import (
	"context"

	"github.com/delayq/delayq/backend"
)

// Paused reports whether the queue refuses claims.
func (l *Ledger) Paused(ctx context.Context) (bool, error) {
	entry, err := l.readKey(ctx, l.Keys.Paused)
	return entry.Exists(), err
}

// SetPaused pauses or resumes the queue. It writes nothing if that is already so.
func (l *Ledger) SetPaused(ctx context.Context, paused bool) error {
	change := backend.Change{Writes: []backend.Write{backend.Delete(l.Keys.Paused)}}
	if paused {
		change = backend.Change{
			Guards: []backend.Guard{backend.Absent(l.Keys.Paused)},
			Writes: []backend.Write{backend.Put(l.Keys.Paused, nil, 0)},
		}
	}
	call := l.batcher.NewCall()
	_, err := call.Send(ctx, change)
	return unknownIfSent(call, err)
}
