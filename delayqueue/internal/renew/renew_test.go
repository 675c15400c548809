package renew_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/renew"
)

func TestALeaseExpiresOnlyWhenNoRenewalSucceedsInTime(t *testing.T) {
	hang := func(ctx context.Context) error {
		<-ctx.Done()
		return ctx.Err()
	}
	fail := func(context.Context) error { return errors.New("no") }
	for name, c := range map[string]struct {
		// The fault begins after 5 s, so the last good renewal is sent at 4 s.
		fault       func(context.Context) error
		until, want time.Duration
	}{
		"a store that hangs": {hang, time.Hour, 11 * time.Second},
		"a store that fails": {fail, time.Hour, 11 * time.Second},
		"a short outage":     {fail, 10 * time.Second, time.Minute},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				began := time.Now()
				ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
				defer cancel()
				renew.Lease{
					Requested: began, Length: 8 * time.Second, Trusted: 7 * time.Second, Expire: cancel,
					Renew: func(ctx context.Context) error {
						if at := time.Since(began); at > 5*time.Second && at < c.until {
							return c.fault(ctx)
						}
						return nil
					},
				}.Keep(ctx)
				if got := time.Since(began); got != c.want {
					t.Errorf("the lease was kept for %v, want %v", got, c.want)
				}
			})
		})
	}
}
