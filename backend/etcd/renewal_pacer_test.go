package etcd

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestRenewalsWaitOnlyWhileTheyAreFrequent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var pacer renewalPacer
		wantWait := func(when string, want time.Duration) {
			start := time.Now()
			if pacer.wait(t.Context()); time.Since(start) != want {
				t.Errorf("%s, a renewal waited %v, want %v", when, time.Since(start), want)
			}
		}
		for range busyRenewals {
			wantWait("at first", 0)
		}
		time.Sleep(renewalPeriod + time.Millisecond)
		wantWait("after a busy period", renewalPeriod-time.Millisecond)
		wantWait("after a quiet period", 0)
	})
}
