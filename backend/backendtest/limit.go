package backendtest

import (
	"bytes"
	"slices"
	"sort"

	"github.com/delayq/delayq/backend"
)

var limitCases = []testCase{
	{"CommitTakesMostWrites", commitTakesMostWrites},
	{"CommitTakesMostGuardsAndReads", commitTakesMostGuardsAndReads},
	{"CommitTakesMostBytesInOneValue", commitTakesMostBytesInOneValue},
	{"CommitTakesEveryLimitAtOnce", commitTakesEveryLimitAtOnce},
	{"CommitPastALimitIsRefused", commitPastALimitIsRefused},
	{"GetTakesMaxRefs", getTakesMaxRefs},
	{"CountTakesMaxOperations", countTakesMaxOperations},
}

// grid returns changes that each put a number of keys of their own.
func (p *probe) grid(changes, puts, valueBytes int, lease backend.Lease) []backend.Change {
	value := bytes.Repeat([]byte{'v'}, valueBytes)
	grid := make([]backend.Change, changes)
	for i := range changes * puts {
		grid[i/puts].Writes = append(grid[i/puts].Writes, backend.Put(p.numbered(i), value, lease))
	}
	return grid
}

// fullestGrid returns the grid with the longest values that fit one commit.
func (p *probe) fullestGrid(changes, puts int, lease backend.Lease) []backend.Change {
	tooLong := sort.Search(backend.MaxBytes/(changes*puts)+1, func(valueBytes int) bool {
		return backend.Check(p.grid(changes, puts, valueBytes, lease)) != nil
	})
	return p.grid(changes, puts, tooLong-1, lease)
}

// fill commits a grid and returns the entries that the store should then hold.
func (p *probe) fill(grid []backend.Change) []backend.Entry {
	p.Helper()
	revision := p.apply(grid...)
	var entries []backend.Entry
	for _, change := range grid {
		for _, write := range change.Writes {
			entries = append(entries, created(write, revision))
		}
	}
	return entries
}

func commitTakesMostWrites(p *probe) {
	p.wantStored(p.fill(p.grid(backend.MaxChanges, backend.MaxOperations, 1, 0))...)
}

func commitTakesMostGuardsAndReads(p *probe) {
	a := p.create(0, p.key("a"))[0]
	guards := slices.Repeat([]backend.Guard{backend.Present(a.Key)}, backend.MaxOperations)
	p.apply(slices.Repeat([]backend.Change{{Guards: guards}}, backend.MaxChanges)...)

	keys := slices.Repeat([]string{a.Key}, backend.MaxOperations)
	for _, change := range []backend.Change{
		{Read: keys},
		{Guards: []backend.Guard{backend.Absent(a.Key)}, ReadIfRefused: keys[1:]},
	} {
		want := slices.Repeat([]backend.Entry{a}, len(change.Read)+len(change.ReadIfRefused))
		for _, outcome := range p.commit(slices.Repeat([]backend.Change{change}, backend.MaxChanges)...) {
			p.wantEntries("outcome", outcome.Entries, want...)
		}
	}
}

func commitTakesMostBytesInOneValue(p *probe) {
	p.wantStored(p.fill(p.fullestGrid(1, 1, 0))...)
}

func commitTakesEveryLimitAtOnce(p *probe) {
	p.wantStored(p.fill(p.fullestGrid(backend.MaxChanges, backend.MaxOperations, p.grant(longTTL)))...)
}

func commitPastALimitIsRefused(p *probe) {
	for name, changes := range map[string][]backend.Change{
		"changes":    p.grid(backend.MaxChanges+1, 1, 1, 0),
		"operations": p.grid(1, backend.MaxOperations+1, 1, 0),
		"bytes":      p.grid(2, 1, backend.MaxBytes/2, 0),
	} {
		_, err := p.Store.Commit(p.ctx, changes...)
		p.wantError("too many "+name, err, backend.ErrInvalid)
	}
	p.wantStored()
}

func getTakesMaxRefs(p *probe) {
	const puts = 8
	stored := p.fill(p.grid(backend.MaxRefs/puts, puts, 100, 0))
	slices.Reverse(stored)
	refs := make([]backend.Ref, len(stored))
	for i, entry := range stored {
		refs[i].Key = entry.Key
	}
	p.wantEntries("present", p.get(refs...), stored...)

	p.write(backend.DeleteRange(p.all()))
	for i, entry := range stored {
		refs[i].Revision = entry.Modified
	}
	p.wantEntries("past", p.get(refs...), stored...)

	_, _, err := p.Store.Get(p.ctx, append(refs, refs[0])...)
	p.wantError("too many refs", err, backend.ErrInvalid)
}

func countTakesMaxOperations(p *probe) {
	p.fill(p.grid(backend.MaxOperations, 1, 1, 0))
	var ranges []backend.Range
	var want []int64
	for i := range backend.MaxOperations {
		ranges = append(ranges, backend.Range{Start: p.numbered(0), End: p.numbered(i + 1)})
		want = append(want, int64(i+1))
	}
	p.wantCounts(ranges, want...)

	_, err := p.Store.Count(p.ctx, append(ranges, p.all())...)
	p.wantError("too many ranges", err, backend.ErrInvalid)
}
