package lock_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue/lock"
)

// Two replicas' schedulers fire a moment apart, and the job runs once.
func ExampleRun() {
	store := memory.New()
	defer store.Close()

	for _, replica := range []string{"web-1", "web-2"} {
		options := lock.Options{Owner: replica, AtLeast: time.Minute, AtMost: time.Hour}
		err := lock.Run(context.Background(), store, "report", options, func(context.Context, int64) error {
			fmt.Println(replica, "sends the report")
			return nil
		})
		if errors.Is(err, lock.ErrHeld) {
			fmt.Println(replica, "skips it")
		} else if err != nil {
			fmt.Println(err)
		}
	}
	// Output:
	// web-1 sends the report
	// web-2 skips it
}
