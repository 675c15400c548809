package backendtest

import (
	"fmt"
	"slices"
	"sync"

	"github.com/delayq/delayq/backend"
)

var commitCases = []testCase{
	{"PutKeepsCreatedUntilDeleted", putKeepsCreatedUntilDeleted},
	{"GuardsDecide", guardsDecide},
	{"ChangesAreJudgedApart", changesAreJudgedApart},
	{"ACommonGuardJudgesOnlyItsChanges", aCommonGuardJudgesOnlyItsChanges},
	{"ReadFollowsWrites", readFollowsWrites},
	{"IdleCommitTakesNoRevision", idleCommitTakesNoRevision},
	{"DeleteRangeKeepsToItsRange", deleteRangeKeepsToItsRange},
	{"ClashesAreRefused", clashesAreRefused},
	{"OneRivalWins", oneRivalWins},
}

func putKeepsCreatedUntilDeleted(p *probe) {
	first := p.create(0, p.key("a"))[0]
	p.wantStored(first)
	second := p.replace(first, string(first.Value), 0)
	wantEqual(p, "a put of the same value takes a revision", second.Modified > first.Modified, true)
	p.wantStored(second)
	p.write(backend.Delete(first.Key))
	p.wantEntries("Get", p.get(backend.Ref{Key: first.Key}), absent(first.Key))
	p.wantStored(p.create(0, first.Key)...)
}

func guardsDecide(p *probe) {
	old := p.create(0, p.key("here"), p.key("gone"))
	here, gone, never := p.replace(old[0], "2", 0), old[1], p.key("never")
	deletedAt := p.write(backend.Delete(gone.Key))

	type guards = []backend.Guard
	for i, row := range []struct {
		name   string
		guards guards
		hold   bool
	}{
		{"none", nil, true},
		{"present", guards{backend.Present(here.Key)}, true},
		{"present, but deleted", guards{backend.Present(gone.Key)}, false},
		{"present, but never put", guards{backend.Present(never)}, false},
		{"absent and never put", guards{backend.Absent(never)}, true},
		{"absent and deleted", guards{backend.Absent(gone.Key)}, true},
		{"absent, but present", guards{backend.Absent(here.Key)}, false},
		{"unchanged", guards{backend.Unchanged(here.Key, here.Modified)}, true},
		{"unchanged, but put again", guards{backend.Unchanged(here.Key, here.Created)}, false},
		{"unchanged, but put earlier", guards{backend.Unchanged(here.Key, deletedAt)}, false},
		{"unchanged, but deleted", guards{backend.Unchanged(gone.Key, gone.Modified)}, false},
		{"unchanged since the delete", guards{backend.Unchanged(gone.Key, deletedAt)}, false},
		{"both hold", guards{backend.Present(here.Key), backend.Absent(never)}, true},
		{"first fails", guards{backend.Absent(here.Key), backend.Absent(never)}, false},
		{"last fails", guards{backend.Present(here.Key), backend.Present(never)}, false},
	} {
		mark := p.numbered(i)
		outcome := p.commit(backend.Change{Guards: row.guards, Writes: []backend.Write{put(mark, "1")}})[0]
		wantEqual(p, row.name+": applied", outcome.Applied, row.hold)
		wantEqual(p, row.name+": written", p.get(backend.Ref{Key: mark})[0].Exists(), row.hold)
	}
}

func changesAreJudgedApart(p *probe) {
	stored := p.create(0, p.key("shared"), p.key("taken"))
	shared, taken := stored[0], stored[1]
	insert := func(write backend.Write) backend.Change {
		return backend.Change{
			Guards:        []backend.Guard{backend.Present(shared.Key), backend.Absent(write.Key)},
			Writes:        []backend.Write{write},
			Read:          []string{write.Key},
			ReadIfRefused: []string{write.Key, p.key("missing"), shared.Key},
		}
	}
	a, b := put(p.key("a"), "1"), put(p.key("b"), "2")
	outcomes := p.commit(insert(a), insert(put(taken.Key, "lost")), insert(b))

	revision := p.revision()
	for i, want := range []backend.Outcome{
		{Applied: true, Entries: []backend.Entry{created(a, revision)}},
		{Entries: []backend.Entry{taken, absent(p.key("missing")), shared}},
		{Applied: true, Entries: []backend.Entry{created(b, revision)}},
	} {
		what := fmt.Sprintf("outcome %d", i)
		wantEqual(p, what+": applied", outcomes[i].Applied, want.Applied)
		wantEqual(p, what+": revision", outcomes[i].Revision, revision)
		p.wantEntries(what, outcomes[i].Entries, want.Entries...)
	}
	p.wantStored(created(a, revision), created(b, revision), shared, taken)
}

// A store may check once a guard that several changes have.
func aCommonGuardJudgesOnlyItsChanges(p *probe) {
	stored := p.create(0, p.key("open"), p.key("taken"))
	open, taken := stored[0], stored[1]
	holds, fails := backend.Present(open.Key), backend.Absent(open.Key)
	rows := []struct {
		guards  []backend.Guard
		applied bool
	}{
		{[]backend.Guard{holds}, true},
		{[]backend.Guard{fails}, false},
		{nil, true},
		{[]backend.Guard{holds, backend.Unchanged(taken.Key, taken.Modified)}, true},
		{[]backend.Guard{holds, fails}, false},
	}
	for _, count := range []int{2, 4, 2 * len(rows), backend.MaxChanges} {
		changes := make([]backend.Change, count)
		for i := range changes {
			key := p.numbered(1000*count + i)
			changes[i] = backend.Change{
				Guards: slices.Clone(rows[i/2%len(rows)].guards),
				Writes: []backend.Write{put(key, "1")}, Read: []string{key}, ReadIfRefused: []string{taken.Key},
			}
			if i%2 == 1 { // refused by a guard of its own
				changes[i].Guards = append(changes[i].Guards, backend.Present(key))
			}
		}
		for i, outcome := range p.commit(changes...) {
			what := fmt.Sprintf("change %d of %d", i, len(changes))
			applied, read := i%2 == 0 && rows[i/2%len(rows)].applied, taken
			if applied {
				read = created(changes[i].Writes[0], outcome.Revision)
			}
			wantEqual(p, what+": applied", outcome.Applied, applied)
			p.wantEntries(what, outcome.Entries, read)
		}
	}
}

func readFollowsWrites(p *probe) {
	stored := p.create(0, p.key("a"), p.key("b"), p.key("c"), p.key("d"))
	a, b, c, d := stored[0], stored[1], stored[2], stored[3]
	a.Value, a.Lease = []byte("2"), p.grant(longTTL)
	outcome := p.commit(backend.Change{
		Writes: []backend.Write{
			backend.Put(a.Key, a.Value, a.Lease), backend.Delete(b.Key), backend.DeleteRange(backend.Prefix(c.Key)),
		},
		Read: []string{d.Key, c.Key, b.Key, a.Key},
	})[0]
	a.Modified = outcome.Revision
	p.wantEntries("Read", outcome.Entries, d, absent(c.Key), absent(b.Key), a)
}

func idleCommitTakesNoRevision(p *probe) {
	a := p.create(0, p.key("a"))[0]
	for name, changes := range map[string][]backend.Change{
		"no changes":       nil,
		"an empty change":  {{}},
		"a read":           {{Read: []string{a.Key}}},
		"a refused change": {{Guards: []backend.Guard{backend.Absent(a.Key)}, Writes: []backend.Write{put(a.Key, "2")}}},
		"absent keys":      {unguarded(backend.Delete(p.key("b")), backend.DeleteRange(p.span("x", "y")))},
	} {
		for i, outcome := range p.commit(changes...) {
			wantEqual(p, name+": applied", outcome.Applied, len(changes[i].Guards) == 0)
			wantEqual(p, name+": outcome's revision", outcome.Revision, a.Modified)
		}
		wantEqual(p, name+": store's revision", p.revision(), a.Modified)
	}
}

func deleteRangeKeepsToItsRange(p *probe) {
	stored := p.create(0, p.key("a"), p.key("b"), p.key("bé"), p.key("c"))
	for _, keys := range p.emptyRanges() {
		p.write(backend.DeleteRange(keys))
		p.wantStored(stored...)
	}
	p.write(backend.DeleteRange(p.span("b", "c")))
	p.wantStored(stored[0], stored[3])
}

func clashesAreRefused(p *probe) {
	stored := p.create(0, p.key("b"))
	b := stored[0].Key
	write, remove, sweep := put(b, "2"), backend.Delete(b), backend.DeleteRange(p.span("a", "c"))
	guard := backend.Change{Guards: []backend.Guard{backend.Present(b)}}
	for name, changes := range map[string][]backend.Change{
		"two puts in a change":           {unguarded(write, write)},
		"a put in its own deleted range": {unguarded(write, sweep)},
		"two puts":                       {unguarded(write), unguarded(write)},
		"two deletes":                    {unguarded(remove), unguarded(remove)},
		"two ranges":                     {unguarded(sweep), unguarded(sweep)},
		"a put and a range":              {unguarded(write), unguarded(sweep)},
		"a guard and a put":              {guard, unguarded(write)},
		"a range and a guard":            {unguarded(sweep), guard},
		"a put and a read":               {unguarded(write), {Read: []string{b}}},
		"a put and a read if refused":    {unguarded(write), {ReadIfRefused: []string{b}}},
	} {
		_, err := p.Store.Commit(p.ctx, append(changes, unguarded(put(p.key("innocent"), "1")))...)
		p.wantError(name, err, backend.ErrInvalid)
	}
	p.wantStored(stored...)
}

func oneRivalWins(p *probe) {
	prize := p.create(0, p.key("prize"))[0]
	winners := make(chan backend.Entry, 16)
	var rivals sync.WaitGroup
	for i := range cap(winners) {
		rivals.Go(func() {
			won := prize
			won.Value = fmt.Append(nil, i)
			outcomes, err := p.Store.Commit(p.ctx, backend.Change{
				Guards: []backend.Guard{backend.Unchanged(prize.Key, prize.Modified)},
				Writes: []backend.Write{backend.Put(prize.Key, won.Value, 0)},
			})
			if err != nil {
				p.Errorf("rival %d: %v", i, err)
			} else if outcomes[0].Applied {
				won.Modified = outcomes[0].Revision
				winners <- won
			}
		})
	}
	rivals.Wait()
	if len(winners) != 1 {
		p.Fatalf("%d rivals won, want 1", len(winners))
	}
	p.wantStored(<-winners)
}
