package backendtest

import (
	"fmt"
	"slices"

	"github.com/delayq/delayq/backend"
)

var readCases = []testCase{
	{"GetAnswersInOrder", getAnswersInOrder},
	{"GetWithoutRefsReportsRevision", getWithoutRefsReportsRevision},
	{"ValuesAreBytes", valuesAreBytes},
	{"ListIsInByteOrder", listIsInByteOrder},
	{"ListPages", listPages},
	{"ListKeysOnly", listKeysOnly},
	{"RangesSelectKeys", rangesSelectKeys},
	{"ReadsSeeOneRevision", readsSeeOneRevision},
}

func getAnswersInOrder(p *probe) {
	stored := p.create(0, p.key("a"), p.key("b"))
	a, b, missing := stored[0], stored[1], p.key("missing")
	last := p.create(0, p.key("other"))[0]

	entries, revision, err := p.Store.Get(p.ctx,
		backend.Ref{Key: b.Key}, backend.Ref{Key: missing}, backend.Ref{Key: a.Key}, backend.Ref{Key: b.Key})
	p.must(err)
	p.wantEntries("Get", entries, b, absent(missing), a, b)
	wantEqual(p, "revision", revision, last.Modified)
}

func getWithoutRefsReportsRevision(p *probe) {
	p.wantEntries("Get", p.get())
	before := p.revision()
	written := p.write(put(p.key("a"), "1"))
	if before <= 0 || written <= before {
		p.Errorf("revisions went from %d to %d, want them above zero and rising", before, written)
	}
	wantEqual(p, "revision", p.revision(), written)
}

func valuesAreBytes(p *probe) {
	every := make([]byte, 256)
	for i := range every {
		every[i] = byte(i)
	}
	for i, value := range [][]byte{nil, {}, every} {
		write := backend.Put(p.numbered(i), value, 0)
		want := created(write, p.write(write))
		p.wantEntries("Get", p.get(backend.Ref{Key: write.Key}), want)
	}
}

func listIsInByteOrder(p *probe) {
	// UTF-16 order and any collation would both differ from this one.
	var keys []string
	for _, name := range []string{"😀", "a/b", "é", "a", "\uff5e", "Z", "a\x00", "10", "日本", "a b", "9", "\xfe", "z"} {
		keys = append(keys, p.key(name))
	}
	stored := p.create(0, keys...)
	want := make([]backend.Entry, len(stored))
	for i, key := range slices.Sorted(slices.Values(keys)) {
		want[i] = stored[slices.Index(keys, key)]
	}
	p.wantStored(want...)
}

func listPages(p *probe) {
	a := p.key("a")
	stored := p.create(0, a, backend.Successor(a), p.key("b"), p.key("c"), p.key("d"), p.key("e"))
	// A deleted key at the end must not count as more.
	p.create(0, p.key("f"))
	revision := p.write(backend.Delete(p.key("f")))

	var queries []backend.Query
	for _, limit := range []int{1, 2, 4, 6, 7} {
		queries = append(queries, backend.Query{Range: p.all(), Limit: limit}, backend.Query{Range: p.all(), Limit: limit, Wide: true})
	}
	for _, query := range queries {
		for want := range slices.Chunk(stored, query.Limit) {
			what := fmt.Sprintf("%+v", query)
			last := want[len(want)-1].Key
			page := p.list(query)
			p.wantEntries(what, page.Entries, want...)
			wantEqual(p, what+": more", page.More, last != p.key("e"))
			wantEqual(p, what+": revision", page.Revision, revision)
			query.Range.Start = backend.Successor(last)
		}
	}
}

func listKeysOnly(p *probe) {
	entry := p.replace(p.create(0, p.key("a"))[0], "2", p.grant(longTTL))
	bare := entry
	bare.Value, bare.Lease = nil, 0
	p.wantEntries("List", p.list(backend.Query{Range: p.all(), KeysOnly: true}).Entries, bare)
	p.wantStored(entry)
}

func rangesSelectKeys(p *probe) {
	stored := p.create(0, p.key("a"), p.key("b"), p.key("b/"), p.key("b/é"), p.key("b0"), p.key("c"))
	want := map[backend.Range][]backend.Entry{
		p.all():                     stored,
		p.span("b", "c"):            stored[1:5],
		p.span("b", "b\x00"):        stored[1:2],
		backend.Prefix(p.key("b/")): stored[2:4],
		p.span("x", "y"):            nil,
	}
	for _, keys := range p.emptyRanges() {
		want[keys] = nil
	}
	var ranges []backend.Range
	var wantCounts []int64
	for keys, entries := range want {
		what := fmt.Sprintf("List %q", keys)
		page := p.list(backend.Query{Range: keys})
		p.wantEntries(what, page.Entries, entries...)
		wantEqual(p, what+": more", page.More, false)
		wantEqual(p, what+": revision", page.Revision, stored[0].Modified)
		ranges, wantCounts = append(ranges, keys), append(wantCounts, int64(len(entries)))
	}
	p.wantCounts(ranges, wantCounts...)
	p.wantCounts(nil)
}

func (p *probe) wantCounts(ranges []backend.Range, want ...int64) {
	p.Helper()
	counts, err := p.Store.Count(p.ctx, ranges...)
	p.must(err)
	if !slices.Equal(counts, want) {
		p.Errorf("Count %q: got %v, want %v", ranges, counts, want)
	}
}

// readsSeeOneRevision moves a token between two keys. No read may find it in
// both or in neither.
func readsSeeOneRevision(p *probe) {
	a, b := p.key("a"), p.key("b")
	p.create(0, a)
	moved := make(chan error, 1)
	go func() {
		var err error
		for i, from, to := 0, a, b; i < 100 && err == nil; i, from, to = i+1, to, from {
			_, err = p.Store.Commit(p.ctx, unguarded(backend.Delete(from)), unguarded(put(to, "token")))
		}
		moved <- err
	}()
	for len(moved) == 0 && !p.Failed() {
		entries := p.get(backend.Ref{Key: a}, backend.Ref{Key: b})
		wantEqual(p, "Get finds one token", entries[0].Exists() != entries[1].Exists(), true)
		wantEqual(p, "tokens listed", len(p.list(backend.Query{Range: p.all()}).Entries), 1)
		counts, err := p.Store.Count(p.ctx, backend.Prefix(a), backend.Prefix(b))
		p.must(err)
		wantEqual(p, "tokens counted", counts[0]+counts[1], 1)
	}
	p.must(<-moved)
}
