package workload

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestACallThatHangsIsNotLoad(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var load Load
		go load.run(func() { time.Sleep(10 * time.Second) })
		go load.run(func() { time.Sleep(time.Minute) })

		began := time.Now()
		for _, step := range []struct {
			after time.Duration
			want  int
		}{{time.Second, 2}, {11 * time.Second, 1}, {31 * time.Second, 0}, {61 * time.Second, 0}} {
			time.Sleep(step.after - time.Since(began))
			if got := load.Goroutines(); got != step.want {
				t.Errorf("after %v the load is %d goroutines, want %d", step.after, got, step.want)
			}
		}
	})
}
