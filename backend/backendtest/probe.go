package backendtest

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
)

// caseTimeout bounds a whole case. Only a case that fails waits this long.
const caseTimeout = time.Minute

// probe is one case's view of its store. Its methods stop the case at any error.
type probe struct {
	*testing.T
	Fixture
	ctx context.Context
}

func newProbe(t *testing.T, fixture Fixture) *probe {
	ctx, cancel := context.WithTimeout(t.Context(), caseTimeout)
	p := &probe{T: t, Fixture: fixture, ctx: ctx}
	t.Cleanup(func() {
		cancel()
		p.must(p.Store.Close())
	})
	return p
}

func (p *probe) key(name string) string { return p.Prefix + name }

// numbered returns keys that sort in the order of their numbers.
func (p *probe) numbered(i int) string { return p.key(fmt.Sprintf("n%06d", i)) }

func (p *probe) span(start, end string) backend.Range {
	return backend.Range{Start: p.key(start), End: p.key(end)}
}

// all holds every key of the case.
func (p *probe) all() backend.Range { return p.span("", "\xff") }

// emptyRanges all start at the key b. Some stores give such ends a special meaning.
func (p *probe) emptyRanges() []backend.Range {
	return []backend.Range{p.span("b", "b"), p.span("b", "a"), {Start: p.key("b")}, {Start: p.key("b"), End: "\x00"}}
}

func (p *probe) must(err error) {
	p.Helper()
	if err != nil {
		p.Fatalf("unexpected error: %v", err)
	}
}

func (p *probe) commit(changes ...backend.Change) []backend.Outcome {
	p.Helper()
	outcomes, err := p.Store.Commit(p.ctx, changes...)
	p.must(err)
	if len(outcomes) != len(changes) {
		p.Fatalf("got %d outcomes for %d changes", len(outcomes), len(changes))
	}
	return outcomes
}

// apply commits changes that must all be applied, and returns their revision.
func (p *probe) apply(changes ...backend.Change) int64 {
	p.Helper()
	outcomes := p.commit(changes...)
	for i, outcome := range outcomes {
		if !outcome.Applied || outcome.Revision != outcomes[0].Revision {
			p.Fatalf("change %d: applied is %t at revision %d, want true at %d",
				i, outcome.Applied, outcome.Revision, outcomes[0].Revision)
		}
	}
	return outcomes[0].Revision
}

func (p *probe) write(writes ...backend.Write) int64 {
	p.Helper()
	return p.apply(unguarded(writes...))
}

// create puts keys that are absent, in one revision and with themselves as
// values. It returns the entries that the store should then hold.
func (p *probe) create(lease backend.Lease, keys ...string) []backend.Entry {
	p.Helper()
	writes := make([]backend.Write, len(keys))
	for i, key := range keys {
		writes[i] = backend.Put(key, []byte(key), lease)
	}
	revision := p.write(writes...)
	entries := make([]backend.Entry, len(keys))
	for i, write := range writes {
		entries[i] = created(write, revision)
	}
	return entries
}

// replace puts a new value over an entry, and returns what the store should then hold.
func (p *probe) replace(entry backend.Entry, value string, lease backend.Lease) backend.Entry {
	p.Helper()
	entry.Value, entry.Lease = []byte(value), lease
	entry.Modified = p.write(backend.Put(entry.Key, entry.Value, lease))
	return entry
}

func (p *probe) get(refs ...backend.Ref) []backend.Entry {
	p.Helper()
	entries, _, err := p.Store.Get(p.ctx, refs...)
	p.must(err)
	return entries
}

func (p *probe) revision() int64 {
	p.Helper()
	_, revision, err := p.Store.Get(p.ctx)
	p.must(err)
	return revision
}

func (p *probe) list(query backend.Query) backend.Page {
	p.Helper()
	page, err := p.Store.List(p.ctx, query)
	p.must(err)
	return page
}

func (p *probe) grant(ttl time.Duration) backend.Lease {
	p.Helper()
	lease, err := p.Store.Grant(p.ctx, ttl)
	p.must(err)
	if lease == 0 {
		p.Fatal("Grant returned the zero lease")
	}
	return lease
}

func (p *probe) wantError(what string, got, want error) {
	p.Helper()
	if !errors.Is(got, want) {
		p.Errorf("%s: got error %v, want %v", what, got, want)
	}
}

// wantStored checks everything that the case has in the store.
func (p *probe) wantStored(want ...backend.Entry) {
	p.Helper()
	p.wantEntries("stored", p.list(backend.Query{Range: p.all()}).Entries, want...)
}

func (p *probe) wantEntries(what string, got []backend.Entry, want ...backend.Entry) {
	p.Helper()
	wantEqual(p, what+": number of entries", len(got), len(want))
	for i := range min(len(got), len(want)) {
		if describe(got[i]) != describe(want[i]) || !bytes.Equal(got[i].Value, want[i].Value) {
			p.Errorf("%s: entry %d:\n got %s\nwant %s", what, i, describe(got[i]), describe(want[i]))
			return
		}
	}
}

func wantEqual[T comparable](p *probe, what string, got, want T) {
	p.Helper()
	if got != want {
		p.Errorf("%s: got %v, want %v", what, got, want)
	}
}

func describe(e backend.Entry) string {
	return fmt.Sprintf("%q = %.40q (%d bytes), created %d, modified %d, lease %d",
		e.Key, e.Value, len(e.Value), e.Created, e.Modified, e.Lease)
}

func unguarded(writes ...backend.Write) backend.Change { return backend.Change{Writes: writes} }

func put(key, value string) backend.Write { return backend.Put(key, []byte(value), 0) }

// created is the entry that a put leaves where there was none.
func created(write backend.Write, revision int64) backend.Entry {
	return backend.Entry{Key: write.Key, Value: write.Value, Created: revision, Modified: revision, Lease: write.Lease}
}

func absent(key string) backend.Entry { return backend.Entry{Key: key} }

// deleted is how a watch reports a delete.
func deleted(key string, revision int64) backend.Entry {
	return backend.Entry{Key: key, Modified: revision}
}
