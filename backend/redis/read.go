package redis

import (
	"context"

	"github.com/delayq/delayq/backend"
)

// Get implements [backend.Store].
func (s *Store) Get(ctx context.Context, refs ...backend.Ref) ([]backend.Entry, int64, error) {
	if len(refs) > backend.MaxRefs {
		return nil, 0, invalid("%d keys are over the limit of %d for one read", len(refs), backend.MaxRefs)
	}
	args := make(arguments, 0, 2*len(refs))
	for _, ref := range refs {
		if ref.Revision < 0 {
			return nil, 0, invalid("revision %d is negative", ref.Revision)
		}
		args = append(args, ref.Key, ref.Revision)
	}
	reply, err := s.call(ctx, getScript, args)
	if err != nil {
		return nil, 0, err
	}
	entries, err := unpack(reply[1])
	return entries, number(reply[0]), err
}

// List implements [backend.Store].
func (s *Store) List(ctx context.Context, query backend.Query) (backend.Page, error) {
	reply, err := s.call(ctx, listScript, arguments{query.Range.Start, query.Range.End, query.Limit, query.KeysOnly})
	if err != nil {
		return backend.Page{}, err
	}
	page := backend.Page{Revision: number(reply[0]), More: reply[1] == "1"}
	page.Entries, err = unpack(reply[2])
	if query.KeysOnly {
		for i := range page.Entries {
			page.Entries[i].Lease = 0
		}
	}
	return page, err
}

// Count implements [backend.Store].
func (s *Store) Count(ctx context.Context, ranges ...backend.Range) ([]int64, error) {
	if len(ranges) > backend.MaxOperations {
		return nil, invalid("%d ranges are over the limit of %d for one count", len(ranges), backend.MaxOperations)
	}
	var args arguments
	for _, keys := range ranges {
		args = append(args, keys.Start, keys.End)
	}
	reply, err := s.call(ctx, countScript, args)
	if err != nil {
		return nil, err
	}
	counts := make([]int64, len(reply))
	for i, count := range reply {
		counts[i] = number(count)
	}
	return counts, nil
}
