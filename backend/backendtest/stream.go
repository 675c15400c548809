package backendtest

import (
	"context"
	"iter"

	"github.com/delayq/delayq/backend"
)

// stream reads a watch step by step, and checks what holds for every update.
type stream struct {
	*probe
	pull     func() (backend.Update, error, bool)
	position int64 // the Revision of the last update
}

func (p *probe) open(ctx context.Context, keys backend.Range, from int64) *stream {
	pull, stop := iter.Pull2(p.Store.Watch(ctx, keys, from))
	p.Cleanup(stop)
	return &stream{probe: p, pull: pull}
}

// watch returns a watch that is in place.
func (p *probe) watch(keys backend.Range, from int64) *stream {
	p.Helper()
	start := from
	if from == 0 {
		start = p.revision() + 1
	}
	s := p.open(p.ctx, keys, from)
	p.wantEntries("first update", s.step())
	wantEqual(p, "revision of the first update", s.position, start-1)
	return s
}

// step returns the entries of the next update.
func (s *stream) step() []backend.Entry {
	s.Helper()
	update, err, ok := s.pull()
	if err != nil || !ok {
		s.Fatalf("the watch ended after revision %d with error %v", s.position, err)
	}
	// An entry at or below the last position is a repeat, or part of a split revision.
	floor := s.position + 1
	for _, entry := range update.Entries {
		if entry.Modified < floor || entry.Modified > update.Revision {
			s.Fatalf("the watch gave %s, want a revision from %d to %d", describe(entry), floor, update.Revision)
		}
		floor = entry.Modified
	}
	if update.Revision < s.position {
		s.Fatalf("the watch fell from revision %d to %d", s.position, update.Revision)
	}
	s.position = update.Revision
	return update.Entries
}

// until returns all entries from here until the watch reaches a revision.
func (s *stream) until(revision int64) []backend.Entry {
	s.Helper()
	var entries []backend.Entry
	for s.position < revision {
		entries = append(entries, s.step()...)
	}
	return entries
}

// entries returns those of the next update that is not a progress report.
func (s *stream) entries() []backend.Entry {
	s.Helper()
	for {
		if entries := s.step(); len(entries) > 0 {
			return entries
		}
	}
}

// end returns the error that ends the watch. Only progress may come before it,
// and nothing after it.
func (s *stream) end() error {
	s.Helper()
	for {
		update, err, ok := s.pull()
		if !ok {
			s.Fatal("the watch ended without an error")
		}
		s.wantEntries("update before the end", update.Entries)
		if err != nil {
			_, _, ok = s.pull()
			wantEqual(s.probe, "the watch goes on after an error", ok, false)
			return err
		}
	}
}
