package doctor

import (
	"fmt"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

func TestManyLeasesAreAWarning(t *testing.T) {
	defer func(usual int) { manyLeases = usual }(manyLeases)
	manyLeases = timersPerPage + 1
	store := memory.New()
	defer store.Close()
	keys := layout.NewKeys(delayqueue.DefaultPrefix, "orders")
	addLease := func(number, timers int) {
		lease, err := store.Grant(t.Context(), time.Hour)
		if err != nil {
			t.Fatal(err)
		}
		var change backend.Change
		for i := range timers {
			change.Writes = append(change.Writes, backend.Put(keys.Timer.At(layout.NewIndexEntry(layout.Time(number), fmt.Sprint(i))), nil, lease))
		}
		if _, err := store.Commit(t.Context(), change); err != nil {
			t.Fatal(err)
		}
	}
	findings := func() (about []Finding) {
		for _, finding := range Check(t.Context(), store, Options{Queue: "orders"}) {
			if finding.Topic == TopicLeases {
				about = append(about, finding)
			}
		}
		return about
	}

	addLease(1, 10) // so that there are more timers than the limit, but fewer leases
	for number := 2; number < manyLeases; number++ {
		addLease(number, 1)
	}
	if got := findings(); len(got) > 0 {
		t.Errorf("just under the limit: got %+v", got)
	}
	addLease(manyLeases, 1)
	if got := findings(); len(got) != 1 || got[0].Level != LevelWarning || got[0].Remedy == "" {
		t.Errorf("at the limit: got %+v, want one warning with a remedy", got)
	}
}
