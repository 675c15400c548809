package metrics_test

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/delayqueue/metrics"
	"github.com/delayq/delayq/delayqueue/outbox"
)

// fixedOutbox is a table that always has these rows.
type fixedOutbox outbox.Stats

func (f fixedOutbox) Stats(context.Context) (outbox.Stats, error) { return outbox.Stats(f), nil }

// silentOutbox is a table in a database that never answers.
type silentOutbox struct{}

func (silentOutbox) Stats(ctx context.Context) (outbox.Stats, error) {
	<-ctx.Done()
	return outbox.Stats{}, ctx.Err()
}

func TestOutboxIsReported(t *testing.T) {
	collector := metrics.NewOutboxOf(fixedOutbox{Waiting: 7, Failed: 2, OldestAge: 1500 * time.Millisecond}.Stats)
	contains(t, scrape(collector), "outbox_up 1\n", "outbox_waiting_rows 7\n", "outbox_failed_rows 2\n", "outbox_oldest_waiting_seconds 1.5\n")
}

func TestSilentDatabaseIsNotReportedAsEmpty(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		text := scrape(metrics.NewOutboxOf(silentOutbox{}.Stats))
		contains(t, text, "outbox_up 0\n")
		if took := time.Since(began); strings.Count(text, "\ndelayq_") != 1 || took != 8*time.Second {
			t.Errorf("want only that gauge after 8s, and got after %v:\n%s", took, text)
		}
	})
}
