package backend_test

import (
	"errors"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/delayq/delayq/backend"
)

type changes = []backend.Change

func writes(all ...backend.Write) backend.Change { return backend.Change{Writes: all} }

func put(key string) backend.Write { return backend.Put(key, nil, 0) }

func putBytes(key string, bytes int) backend.Change {
	return writes(backend.Put(key, make([]byte, bytes), 0))
}

func sweep(start, end string) backend.Write {
	return backend.DeleteRange(backend.Range{Start: start, End: end})
}

func guard(key string) backend.Change {
	return backend.Change{Guards: []backend.Guard{backend.Present(key)}}
}

func wantFit(t *testing.T, name string, all changes, fits bool) {
	t.Helper()
	err := backend.Check(all)
	if fits && err != nil || !fits && !errors.Is(err, backend.ErrInvalid) {
		t.Errorf("%s: Check = %v, want fitting to be %t", name, err, fits)
	}
}

func TestWritesClashInAndAcrossChanges(t *testing.T) {
	for _, row := range []struct {
		name string
		a, b backend.Write
		fits bool
	}{
		{"different keys", put("a"), put("b"), true},
		{"two puts", put("a"), put("a"), false},
		{"put and delete", put("a"), backend.Delete("a"), false},
		{"two deletes", backend.Delete("a"), backend.Delete("a"), false},
		{"key before a range", put("a"), sweep("b", "d"), true},
		{"key at a range's start", put("b"), sweep("b", "d"), false},
		{"key in a range", backend.Delete("c"), sweep("b", "d"), false},
		{"key at a range's end", put("d"), sweep("b", "d"), true},
		{"key at an empty range", put("b"), sweep("b", "b"), true},
		{"ranges that touch", sweep("a", "b"), sweep("b", "c"), true},
		{"ranges that overlap", sweep("a", "c"), sweep("b", "d"), false},
		{"range in a range", sweep("a", "d"), sweep("b", "c"), false},
		{"backwards range in a range", sweep("a", "d"), sweep("c", "b"), true},
	} {
		wantFit(t, row.name+", one change", changes{writes(row.a, row.b)}, row.fits)
		wantFit(t, row.name+", one change, reversed", changes{writes(row.b, row.a)}, row.fits)
		wantFit(t, row.name, changes{writes(row.a), writes(row.b)}, row.fits)
		wantFit(t, row.name+", reversed", changes{writes(row.b), writes(row.a)}, row.fits)
	}
}

func TestLookingClashesOnlyWithAnotherChangesWrite(t *testing.T) {
	for name, look := range map[string]backend.Change{
		"guard":           guard("b"),
		"read":            {Read: []string{"b"}},
		"read if refused": {ReadIfRefused: []string{"b"}},
	} {
		wantFit(t, name+" twice", changes{look, look}, true)
		wantFit(t, name+" and writes elsewhere", changes{look, writes(put("a"), sweep("c", "d"))}, true)
		for kind, write := range map[string]backend.Write{"put": put("b"), "delete": backend.Delete("b"), "range": sweep("a", "c")} {
			both := look
			both.Writes = []backend.Write{write}
			wantFit(t, name+" with its own "+kind, changes{both}, true)
			wantFit(t, name+" with its own "+kind+", then a guard", changes{both, guard("b")}, false)
			wantFit(t, name+" then "+kind, changes{look, writes(write)}, false)
			wantFit(t, kind+" then "+name, changes{writes(write), look}, false)
		}
	}
}

func TestLimits(t *testing.T) {
	operations := func(n int) backend.Change {
		change := guard("a")
		change.Writes, change.ReadIfRefused = []backend.Write{put("a")}, []string{"a"}
		change.Read = slices.Repeat([]string{"a"}, n-3)
		return change
	}
	half := strings.Repeat("k", backend.MaxBytes/2)
	for _, row := range []struct {
		name    string
		changes changes
		fits    bool
	}{
		{"nothing", nil, true},
		{"most changes", make(changes, backend.MaxChanges), true},
		{"too many changes", make(changes, backend.MaxChanges+1), false},
		{"most operations", changes{operations(backend.MaxOperations)}, true},
		{"too many operations", changes{operations(backend.MaxOperations + 1)}, false},
		{"nearly most bytes", changes{putBytes("a", backend.MaxBytes-100)}, true},
		{"no room for the overhead", changes{putBytes("a", backend.MaxBytes-1)}, false},
		{"values add up", changes{putBytes("a", len(half)), putBytes("b", len(half))}, false},
		{"keys count", changes{guard(half), {Read: []string{half}}}, false},
		{"both ends of a range count", changes{writes(sweep(half, half))}, false},
	} {
		wantFit(t, row.name, row.changes, row.fits)
	}
}

func TestRefusedChangeLeavesNoTrace(t *testing.T) {
	var batch backend.Batch
	var want changes
	for i, row := range []struct {
		change backend.Change
		added  bool
	}{
		{writes(put("a")), true},
		{writes(put("b"), sweep("c", "d"), backend.Put("a", make([]byte, backend.MaxBytes/2), 0)), false},
		{putBytes("b", backend.MaxBytes/2), true},
		{writes(put("c")), true},
	} {
		if added := batch.Add(row.change); added != row.added {
			t.Errorf("Add of change %d = %t, want %t", i, added, row.added)
		}
		if row.added {
			want = append(want, row.change)
		}
	}
	if !reflect.DeepEqual(batch.Changes(), want) {
		t.Errorf("the batch holds %d changes, want the %d that were added, in order", len(batch.Changes()), len(want))
	}
}

func TestCheckNamesTheChangeAndTheLimits(t *testing.T) {
	err := backend.Check(changes{guard("a"), guard("b"), writes(put("a"))})
	for _, want := range []string{"change 2", strconv.Itoa(backend.MaxChanges), strconv.Itoa(backend.MaxBytes)} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Check = %v, want it to mention %q", err, want)
		}
	}
}
