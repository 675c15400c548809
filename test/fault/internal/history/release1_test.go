package history_test

import (
	"testing"
	"time"

	"github.com/delayq/delayq/test/fault/internal/history"
)

func TestOnlyRelease1MayIgnoreAGroup(t *testing.T) {
	// Each case begins with "a" at work, and "b" claimed past the limit of one. Its claim's writer is "6".
	for name, c := range map[string]struct {
		release1 string
		breaks   history.Promise
	}{
		"release 1 made that claim": {"6", ""},
		"it made another":           {"7", history.WithinConcurrency},
	} {
		s := newScript(history.Limits{Concurrency: 1})
		s.log(history.Entry{Release1: c.release1})
		s.enqueue(time.Second, "a", "b")
		s.start("a", claiming{permit: 1})
		s.start("b", claiming{})
		s.succeed("a", "b")
		s.wantOnly(t, name, c.breaks)
	}
}
