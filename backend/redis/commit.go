package redis

import (
	"context"
	"fmt"
	"slices"

	"github.com/delayq/delayq/backend"
)

// Commit implements [backend.Store]. It is one script, sent once. If all that it does is
// add lasting data, it is refused while the server is out of memory or could lose it.
func (s *Store) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	if err := backend.Check(changes); err != nil {
		return nil, err
	}
	var args arguments
	code := growScript
	for _, change := range changes {
		args = appendChange(args, change)
		if !onlyGrows(change) {
			code = commitScript
		}
	}
	if unfit := s.unfit.Load(); unfit != nil && code == growScript {
		return nil, fmt.Errorf("%w for new tasks: %s", backend.ErrUnavailable, *unfit)
	}
	reply, err := s.attempt(ctx, wasDeclined, code, args)
	switch {
	case err == nil:
		return outcomesOf(changes, reply)
	case wasDeclined(err):
		return nil, s.translate(ctx, err, backend.ErrUnavailable)
	default:
		return nil, s.translate(ctx, err, backend.ErrOutcomeUnknown)
	}
}

// onlyGrows reports whether a change deletes nothing, and creates a value on no lease.
func onlyGrows(change backend.Change) bool {
	deletes := func(w backend.Write) bool { return w.Op != backend.OpPut }
	creates := func(w backend.Write) bool {
		return w.Lease == 0 && len(w.Value) > 0 && slices.Contains(change.Guards, backend.Absent(w.Key))
	}
	return !slices.ContainsFunc(change.Writes, deletes) && slices.ContainsFunc(change.Writes, creates)
}

// appendChange lays a change out as commit.lua reads it.
func appendChange(args arguments, change backend.Change) arguments {
	args = append(args, 2*len(change.Guards))
	for _, guard := range change.Guards {
		args = append(args, guard.Key, stamp(guard.Modified))
	}
	args = append(args, 4*len(change.Writes))
	for _, write := range change.Writes {
		if write.Op == backend.OpDeleteRange {
			write.Value = []byte(write.End)
		}
		args = append(args, int(write.Op), write.Key, write.Value, stamp(write.Lease))
	}
	for _, keys := range [][]string{change.Read, change.ReadIfRefused} {
		args = append(args, len(keys))
		for _, key := range keys {
			args = append(args, key)
		}
	}
	return args
}

func outcomesOf(changes []backend.Change, reply []string) ([]backend.Outcome, error) {
	entries, err := unpack(reply[2])
	if err != nil {
		return nil, err
	}
	outcomes := make([]backend.Outcome, len(changes))
	for i, change := range changes {
		applied, read := reply[1][i] == '1', len(change.ReadIfRefused)
		if applied {
			read = len(change.Read)
		}
		outcomes[i] = backend.Outcome{Applied: applied, Revision: number(reply[0]), Entries: entries[:read:read]}
		entries = entries[read:]
	}
	return outcomes, nil
}
