package backendtest

import (
	"slices"
	"strings"

	"github.com/delayq/delayq/backend"
)

var watchCases = []testCase{
	{"WatchKeepsWriteOrder", watchKeepsWriteOrder},
	{"WatchKeepsToItsRange", watchKeepsToItsRange},
	{"WatchFromNow", watchFromNow},
	{"WatchReplaysAndFollows", watchReplaysAndFollows},
	{"WatchKeepsALargeRevisionWhole", watchKeepsALargeRevisionWhole},
	{"WatchReportsProgress", watchReportsProgress},
	{"WatchOfEmptyRangeReportsProgress", watchOfEmptyRangeReportsProgress},
	{"WatchesStopApart", watchesStopApart},
}

func watchKeepsWriteOrder(p *probe) {
	live := p.watch(p.all(), 0)
	want := p.create(p.grant(longTTL), p.key("r2"), p.key("z"), p.key("r1"), p.key("m"))
	want = append(want, p.replace(want[1], "2", 0))
	y, a := put(p.key("y"), "1"), put(p.key("a"), "1")
	last := p.apply(
		unguarded(y, backend.DeleteRange(backend.Prefix(p.key("r"))), backend.Delete(p.key("missing"))),
		unguarded(backend.Delete(p.key("m")), a),
	)
	want = append(want, created(y, last),
		deleted(p.key("r1"), last), deleted(p.key("r2"), last), deleted(p.key("m"), last), created(a, last))

	p.wantEntries("live", live.until(last), want...)
	p.wantEntries("replayed", p.watch(p.all(), want[0].Modified).until(last), want...)
}

func watchKeepsToItsRange(p *probe) {
	s := p.watch(p.span("b", "c"), 0)
	stored := p.create(0, p.key("a"), p.key("b"), p.key("bé"), p.key("c"))
	last := p.write(backend.DeleteRange(p.all()))
	p.wantEntries("Watch", s.until(last), stored[1], stored[2], deleted(stored[1].Key, last), deleted(stored[2].Key, last))
}

func watchFromNow(p *probe) {
	before := p.create(0, p.key("before"))[0]
	fromZero, fromNext := p.watch(p.all(), 0), p.watch(p.all(), before.Modified+1)
	after := p.create(0, p.key("after"))
	p.wantEntries("from zero", fromZero.entries(), after...)
	p.wantEntries("from the next revision", fromNext.entries(), after...)
}

// watchReplaysAndFollows has enough entries that a store will replay them in
// several updates, and writes more before the watch has caught up.
func watchReplaysAndFollows(p *probe) {
	const revisions, puts = 120, 23
	p.create(0, p.key("before"))
	var want []backend.Entry
	var s *stream
	for revision := range revisions {
		if revision == revisions-20 {
			s = p.watch(p.all(), want[0].Modified)
		}
		keys := make([]string, puts)
		for i := range keys {
			keys[i] = p.numbered(len(want) + i)
		}
		want = append(want, p.create(0, keys...)...)
	}
	p.wantEntries("Watch", s.until(p.revision()), want...)
}

// watchKeepsALargeRevisionWhole makes one revision of deletes that is several
// times the size of the largest commit.
func watchKeepsALargeRevisionWhole(p *probe) {
	const commits, keyBytes = 4, 1200
	padding := strings.Repeat("k", keyBytes)
	var stored []backend.Entry
	for range commits {
		grid := make([]backend.Change, backend.MaxChanges)
		for i := range 4 * len(grid) {
			grid[i/4].Writes = append(grid[i/4].Writes, put(p.numbered(len(stored)+i)+padding, ""))
		}
		stored = append(stored, p.fill(grid)...)
	}
	live := p.watch(p.all(), 0)
	last := p.write(backend.DeleteRange(p.all()))
	want := make([]backend.Entry, len(stored))
	for i, entry := range stored {
		want[i] = deleted(entry.Key, last)
	}
	p.wantEntries("live", live.entries(), want...)
	p.wantEntries("replayed", p.watch(p.all(), stored[0].Modified).until(last), slices.Concat(stored, want)...)
}

func watchReportsProgress(p *probe) {
	s := p.watch(backend.Prefix(p.key("quiet/")), 0)
	for range 2 {
		p.wantEntries("progress", s.until(p.write(put(p.key("busy"), "1"))))
	}
	want := p.create(0, p.key("quiet/a"))
	p.wantEntries("after progress", s.entries(), want...)
}

func watchOfEmptyRangeReportsProgress(p *probe) {
	var streams []*stream
	for _, keys := range p.emptyRanges() {
		streams = append(streams, p.watch(keys, 0))
	}
	last := p.write(put(p.key("a"), "1"), put(p.key("b"), "1"), put(p.key("c"), "1"))
	for _, s := range streams {
		p.wantEntries("progress", s.until(last))
	}
}

func watchesStopApart(p *probe) {
	staying := p.watch(p.all(), 0)
	first := p.create(0, p.key("a"))
	for update, err := range p.Store.Watch(p.ctx, p.all(), first[0].Modified) {
		p.must(err)
		if len(update.Entries) > 0 {
			break
		}
	}
	second := p.create(0, p.key("b"))
	p.wantEntries("the other watch", staying.until(second[0].Modified), first[0], second[0])
}
