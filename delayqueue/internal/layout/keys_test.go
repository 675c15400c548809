package layout_test

import (
	"math"
	"slices"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

var keys = layout.NewKeys("/delayq", "a")

func TestKeyBytes(t *testing.T) {
	indexEntry := layout.NewIndexEntry(42, "x")
	for want, got := range map[string]string{
		"task/x":                          keys.Task.Key("x"),
		"run/x":                           keys.Run.Key("x"),
		"consumer/x":                      keys.Consumer.Key("x"),
		"due/0000000000000000042/x":       keys.Due.At(indexEntry),
		"timer/0000000000000000042/x":     keys.Timer.At(indexEntry),
		"dead/0000000000000000042/x":      keys.Dead.At(indexEntry),
		"cancelled/0000000000000000042/x": keys.Cancelled.At(indexEntry),
	} {
		if want = "/delayq/v1/q/a/" + want; got != want {
			t.Errorf("key = %q, want %q", got, want)
		}
	}
}

func TestOddIDsRoundTripAndStayInTheirQueue(t *testing.T) {
	neighbour := layout.NewKeys("/delayq", "ab")
	for _, id := range []string{"/", "a/b/", "../run/x", " a:b ", "订单", "%d", "0000000000000000001/x", "\U0010FFFF"} {
		key := keys.Task.Key(id)
		if got, ok := keys.Task.Name(key); !ok || got != id || !keys.Task.Range().Contains(key) {
			t.Errorf("Name(%q) = %q, %t, want %q within the folder's range", key, got, ok, id)
		}
		if indexEntry, ok := keys.Due.IndexEntry(keys.Due.At(layout.NewIndexEntry(7, id))); !ok || indexEntry.ID() != id || indexEntry.Time() != 7 {
			t.Errorf("the index entry of %q at 7 reads back as %q, %t", id, indexEntry, ok)
		}
		if _, ok := keys.Run.Name(key); ok || keys.Root.Range().Contains(neighbour.Task.Key(id)) {
			t.Errorf("%q is found in another folder or queue", id)
		}
	}
}

func TestIndexEntriesSortByTimeThenID(t *testing.T) {
	indexEntries := []layout.IndexEntry{
		"", layout.Edge(9), layout.NewIndexEntry(9, "a"), layout.NewIndexEntry(9, "a").Next(), layout.NewIndexEntry(9, "a "),
		layout.NewIndexEntry(9, "\U0010FFFF"), layout.Edge(10), layout.NewIndexEntry(10, " "), layout.NewIndexEntry(math.MaxInt64, "a"),
	}
	if !slices.IsSorted(indexEntries) {
		t.Errorf("%q are not in order", indexEntries)
	}
	between := keys.Timer.Between(indexEntries[2], indexEntries[6])
	for i, indexEntry := range indexEntries {
		if got, want := between.Contains(keys.Timer.At(indexEntry)), 2 <= i && i < 6; got != want {
			t.Errorf("Between contains %q = %t, want %t", indexEntry, got, want)
		}
	}
}

func TestMalformedIndexEntriesNameNoTask(t *testing.T) {
	for _, indexEntry := range []layout.IndexEntry{
		"", "12/x", "0000000000000000042", "0000000000000000042x", "-000000000000000042/x", "9999999999999999999/x",
	} {
		if indexEntry.Time() != 0 || indexEntry.ID() != "" {
			t.Errorf("%q reads as %q at %d", indexEntry, indexEntry.ID(), indexEntry.Time())
		}
	}
}

func TestTimeRoundTrips(t *testing.T) {
	for _, want := range []time.Time{{}, time.Unix(0, 1), time.Date(2130, 1, 2, 3, 4, 5, 6, time.FixedZone("", 3600))} {
		if got := layout.TimeOf(want).Std(); !got.Equal(want) || got.Location() != time.UTC {
			t.Errorf("%v reads back as %v", want, got)
		}
	}
}
