package main

import (
	"context"
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/memory"
)

// storeWithOutage fails the first read of a queue, which is a List, until a time.
type storeWithOutage struct {
	backend.Store
	until time.Time
}

func (s storeWithOutage) List(ctx context.Context, query backend.Query) (backend.Page, error) {
	if time.Now().Before(s.until) {
		return backend.Page{}, backend.ErrUnavailable
	}
	return s.Store.List(ctx, query)
}

func TestServeWaitsOutAnOutageAtItsFirstRead(t *testing.T) {
	const outage = time.Minute
	for name, c := range map[string]struct {
		key       string
		stopAfter time.Duration
		want      error
	}{
		"the store comes back":            {"/delayq/v1/q/orders/paused", 2 * outage, nil},
		"it comes back in a newer format": {"/delayq/v2/q/orders/paused", 2 * outage, backend.ErrNewerFormat},
		"serve is stopped first":          {"/delayq/v1/q/orders/paused", outage / 2, nil},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				store := memory.New()
				defer store.Close()
				if _, err := store.Commit(t.Context(), backend.Change{Writes: []backend.Write{{Key: c.key}}}); err != nil {
					t.Fatal(err)
				}
				ctx, cancel := context.WithTimeout(t.Context(), c.stopAfter)
				defer cancel()
				var log strings.Builder
				cmd := new(cobra.Command)
				cmd.SetContext(ctx)
				cmd.SetErr(&log)

				began := time.Now()
				if err := new(app).awaitReadable(cmd, storeWithOutage{store, began.Add(outage)}); !errors.Is(err, c.want) {
					t.Errorf("got %v, want %v", err, c.want)
				}
				if waited, want := time.Since(began), min(outage, c.stopAfter); waited != want {
					t.Errorf("it waited for %v of fake time, want %v", waited, want)
				}
				if strings.Count(log.String(), "waiting for the store") != 1 {
					t.Errorf("want one warning, got:\n%s", &log)
				}
			})
		})
	}
}
