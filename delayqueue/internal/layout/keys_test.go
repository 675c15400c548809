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
	slot := layout.NewSlot(42, "x")
	for want, got := range map[string]string{
		"task/x":                          keys.Task.Key("x"),
		"run/x":                           keys.Run.Key("x"),
		"consumer/x":                      keys.Consumer.Key("x"),
		"due/0000000000000000042/x":       keys.Due.At(slot),
		"timer/0000000000000000042/x":     keys.Timer.At(slot),
		"dead/0000000000000000042/x":      keys.Dead.At(slot),
		"cancelled/0000000000000000042/x": keys.Cancelled.At(slot),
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
		if slot, ok := keys.Due.Slot(keys.Due.At(layout.NewSlot(7, id))); !ok || slot.ID() != id || slot.Time() != 7 {
			t.Errorf("the slot of %q at 7 reads back as %q, %t", id, slot, ok)
		}
		if _, ok := keys.Run.Name(key); ok || keys.Root.Range().Contains(neighbour.Task.Key(id)) {
			t.Errorf("%q is found in another folder or queue", id)
		}
	}
}

func TestSlotsSortByTimeThenID(t *testing.T) {
	slots := []layout.Slot{
		"", layout.Edge(9), layout.NewSlot(9, "a"), layout.NewSlot(9, "a").Next(), layout.NewSlot(9, "a "),
		layout.NewSlot(9, "\U0010FFFF"), layout.Edge(10), layout.NewSlot(10, " "), layout.NewSlot(math.MaxInt64, "a"),
	}
	if !slices.IsSorted(slots) {
		t.Errorf("%q are not in order", slots)
	}
	between := keys.Timer.Between(slots[2], slots[6])
	for i, slot := range slots {
		if got, want := between.Contains(keys.Timer.At(slot)), 2 <= i && i < 6; got != want {
			t.Errorf("Between contains %q = %t, want %t", slot, got, want)
		}
	}
}

func TestMalformedSlotsNameNoTask(t *testing.T) {
	for _, slot := range []layout.Slot{
		"", "12/x", "0000000000000000042", "0000000000000000042x", "-000000000000000042/x", "9999999999999999999/x",
	} {
		if slot.Time() != 0 || slot.ID() != "" {
			t.Errorf("%q reads as %q at %d", slot, slot.ID(), slot.Time())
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
