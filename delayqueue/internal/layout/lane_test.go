package layout_test

import (
	"slices"
	"testing"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

var awkwardGroups = []string{"", "a", "a/b", "a%2Fb", "a%", "a b", "a0", "a.", "../x", "заказ 1", "\U0010FFFF"}

func TestAnEntryReadsBackFromDueAndFromLane(t *testing.T) {
	keys := layout.NewKeys("/p", "q")
	for _, group := range awkwardGroups {
		for _, priority := range []int{layout.MinPriority, 1, layout.MaxPriority} {
			want := layout.Entry{IndexEntry: layout.NewIndexEntry(50, "x/1"), Revision: 7, Group: group, Priority: priority, Stamp: 40, NotAfter: 60}
			if got := keys.Due.Entry(backend.Entry{Key: keys.Due.At(want.IndexEntry), Value: want.Encode(), Modified: 7}); got != want {
				t.Errorf("Due has %+v, want %+v", got, want)
			}
			put := keys.Lane.Put(want)
			if got, ok := keys.Lane.Entry(backend.Entry{Key: put.Key, Value: put.Value, Modified: 7}); !ok || got != want {
				t.Errorf("Lane has %+v, want %+v", got, want)
			}
			for _, other := range awkwardGroups {
				if keys.Lane.Between(layout.GroupStart(other), layout.GroupEnd(other)).Contains(put.Key) != (other == group) ||
					keys.Permit.AllOf(other).Contains(keys.Permit.Of(group, 1)) != (other == group) {
					t.Errorf("the keys of the groups %q and %q are mixed up", group, other)
				}
			}
		}
	}
}

func TestALaneSortsByPriorityTimeAndStamp(t *testing.T) {
	entry := func(priority int, due, stamp layout.Time, id string) layout.Place {
		return layout.Entry{IndexEntry: layout.NewIndexEntry(due, id), Group: "g", Priority: priority, Stamp: stamp}.Place()
	}
	places := []layout.Place{
		layout.GroupStart("g"), entry(100, 99, 9, "z"), entry(1, 9, 2, "z"), entry(1, 9, 10, "a"), layout.LaneAfter("g", 1, 9),
		entry(1, 10, 1, "a"), layout.LaneEnd("g", 1), entry(0, 1, 1, "a"), entry(-100, 1, 1, "a"), layout.GroupEnd("g"), layout.EndOfLanes,
	}
	if !slices.IsSorted(places) {
		t.Errorf("these are not in order: %q", places)
	}
}

func TestDamagedEntriesHaveNoLane(t *testing.T) {
	keys := layout.NewKeys("/p", "q")
	for _, value := range []string{"", "{", `{"group":1}`, `{"group":"g","priority":101}`} {
		if got := keys.Due.Entry(backend.Entry{Key: keys.Due.At(layout.NewIndexEntry(5, "a")), Value: []byte(value)}); got.HasLane() {
			t.Errorf("%q reads as %+v", value, got)
		}
	}
	for _, name := range []string{"", "g", "g/100/", "g/999/" + string(layout.NewIndexEntry(5, string(layout.NewIndexEntry(5, "a")))), "g/100/5/5/a"} {
		if got, ok := keys.Lane.Entry(backend.Entry{Key: keys.Lane.Key(name)}); ok {
			t.Errorf("%q reads as %+v", name, got)
		}
	}
}
