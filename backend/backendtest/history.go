package backendtest

import (
	"errors"

	"github.com/delayq/delayq/backend"
)

var historyCases = []testCase{
	{"GetReadsThePast", getReadsThePast},
	{"GetOfCompactedRevisionFails", getOfCompactedRevisionFails},
	{"WatchOfCompactedRevisionFails", watchOfCompactedRevisionFails},
	{"WatchOutlivesCompactionBehindIt", watchOutlivesCompactionBehindIt},
	{"RevisionAheadFails", revisionAheadFails},
}

func getReadsThePast(p *probe) {
	other := p.create(0, p.key("other"))[0]
	first := p.create(p.grant(longTTL), p.key("a"))[0]
	between := p.replace(other, "2", 0).Modified
	second := p.replace(first, "2", 0)
	key := first.Key
	deletedAt := p.write(backend.Delete(key))
	third := p.create(0, key)[0]

	var refs []backend.Ref
	for _, revision := range []int64{0, other.Modified, first.Modified, between, second.Modified, deletedAt, third.Modified} {
		refs = append(refs, backend.Ref{Key: key, Revision: revision})
	}
	entries, revision, err := p.Store.Get(p.ctx, append(refs, backend.Ref{Key: other.Key, Revision: first.Modified})...)
	p.must(err)
	p.wantEntries("Get", entries, third, absent(key), first, first, second, absent(key), third, other)
	wantEqual(p, "revision", revision, third.Modified)
}

func getOfCompactedRevisionFails(p *probe) {
	stored := p.create(0, p.key("a"), p.key("gone"), p.key("untouched"))
	gone, untouched := stored[1], stored[2]
	second := p.replace(stored[0], "2", 0)
	compacted := p.write(backend.Delete(gone.Key))
	third := p.replace(second, "3", 0)
	p.must(p.Compact(compacted))

	at := func(entry backend.Entry) backend.Ref { return backend.Ref{Key: entry.Key, Revision: compacted} }
	p.wantEntries("at the compacted revision", p.get(at(second), at(gone), at(untouched)), second, absent(gone.Key), untouched)
	p.wantStored(third, untouched)

	_, _, err := p.Store.Get(p.ctx, backend.Ref{Key: third.Key}, backend.Ref{Key: untouched.Key, Revision: compacted - 1})
	p.wantError("before the compacted revision", err, backend.ErrCompacted)
}

// watchOfCompactedRevisionFails compacts at a delete, which a store that let a
// watch start there could lose without a word.
func watchOfCompactedRevisionFails(p *probe) {
	first := p.create(0, p.key("a"))[0]
	compacted := p.write(backend.Delete(first.Key))
	kept := p.create(0, p.key("b"))
	p.must(p.Compact(compacted))

	for _, from := range []int64{first.Modified, compacted} {
		err := p.open(p.ctx, p.all(), from).end()
		detail, ok := errors.AsType[*backend.CompactedError](err)
		if !ok {
			p.Fatalf("Watch from %d, compacted at %d: got error %v, want a CompactedError", from, compacted, err)
		}
		wantEqual(p, "oldest revision", detail.Oldest, compacted+1)
	}
	p.wantEntries("from the oldest revision", p.watch(p.all(), compacted+1).entries(), kept...)
}

func watchOutlivesCompactionBehindIt(p *probe) {
	running := p.watch(p.all(), 0)
	compacted := p.write(put(p.key("a"), "1"))
	running.until(compacted)
	p.must(p.Compact(compacted))
	fromZero, fromNext := p.watch(p.all(), 0), p.watch(p.all(), compacted+1)

	want := p.create(0, p.key("b"))
	p.wantEntries("running", running.entries(), want...)
	p.wantEntries("from zero", fromZero.entries(), want...)
	p.wantEntries("from the next revision", fromNext.entries(), want...)
}

func revisionAheadFails(p *probe) {
	a := p.create(0, p.key("a"))[0]
	for _, lead := range []int64{1, 1 << 40} {
		_, _, err := p.Store.Get(p.ctx, backend.Ref{Key: a.Key}, backend.Ref{Key: a.Key, Revision: a.Modified + lead})
		p.wantError("Get", err, backend.ErrAhead)
		// A watch may start at the next revision, but no later.
		p.wantError("Watch", p.open(p.ctx, p.all(), a.Modified+1+lead).end(), backend.ErrAhead)
	}
}
