package loop_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/delayqueue/internal/loop"
)

func TestAStepRunsWhenWokenAndAfterItsWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, group := time.Now(), loop.NewGroup(t.Context(), slog.Default())
		var calls []time.Duration
		waits := []time.Duration{time.Minute, loop.UntilWoken, loop.UntilWoken, time.Minute}
		l := group.Add("", func(context.Context) (time.Duration, error) {
			calls = append(calls, time.Since(began))
			time.Sleep(2 * time.Second)
			return waits[len(calls)-1], nil
		})
		for range 2 {
			time.Sleep(time.Hour)
			l.Wake()
		}
		time.Sleep(time.Second)
		l.Wake() // while the step runs, so these two lead to one more call
		l.Wake()
		time.Sleep(2 * time.Second)
		group.Stop() // during the last call
		stopped := time.Since(began)
		l.Wake()
		time.Sleep(time.Hour)
		if got, want := fmt.Sprint(calls, stopped), "[1h0m0s 1h1m2s 2h0m0s 2h0m2s] 2h0m4s"; got != want {
			t.Errorf("the calls and the stop were at %s, want %s", got, want)
		}
	})
}

func TestAStepThatFailsIsLoggedAndRepeatedAfterAPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var log strings.Builder
		group := loop.NewGroup(t.Context(), slog.New(slog.NewTextHandler(&log, nil)))
		group.Add("cannot work", func(context.Context) (time.Duration, error) { return loop.UntilWoken, errors.New("no") }).Wake()
		time.Sleep(time.Minute)
		group.Stop()
		if n := strings.Count(log.String(), "cannot work"); n < 60 || n > 130 {
			t.Errorf("%d warnings in a minute, want one or two a second", n)
		}
	})
}
