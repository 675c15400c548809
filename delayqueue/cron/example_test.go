package cron_test

import (
	"fmt"
	"log"
	"time"

	"github.com/delayq/delayq/delayqueue/cron"
)

// New York's clocks skip 02:30 on 14 March 2027, so that tick comes at 03:00.
func Example() {
	nightly, err := cron.Parse("30 2 * * *", "America/New_York")
	if err != nil {
		log.Fatal(err)
	}
	tick := time.Date(2027, time.March, 13, 0, 0, 0, 0, time.UTC)
	for range 3 {
		tick = nightly.Next(tick)
		fmt.Println(tick.In(nightly.Zone()).Format("Jan 2 15:04 MST"))
	}
	// Output:
	// Mar 13 02:30 EST
	// Mar 14 03:00 EDT
	// Mar 15 02:30 EDT
}
