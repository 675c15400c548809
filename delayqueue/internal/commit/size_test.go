package commit

import (
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
)

func TestNextLimit(t *testing.T) {
	const quick, slow = 10 * time.Millisecond, 3 * time.Second
	for _, row := range []struct {
		name           string
		limit, changes int
		took           time.Duration
		err            error
		want           int
	}{
		{"a quick commit doubles it", 8, 8, quick, nil, 16},
		{"a slow commit adds one", 8, 8, slow, nil, 9},
		{"a small commit leaves it", 8, 1, quick, nil, 8},
		{"a timeout shrinks it", 64, 32, slow, backend.ErrOutcomeUnknown, 8},
		{"it is never zero", 2, 2, slow, backend.ErrOutcomeUnknown, 1},
		{"a commit that outlasts its lease shrinks it", 64, 64, slow, backend.ErrLeaseLost, 16},
		{"a lease that ended in the queue lets it grow", 1, 1, quick, backend.ErrLeaseLost, 2},
		{"another error leaves it", 8, 8, quick, backend.ErrFull, 8},
	} {
		if got := nextLimit(row.limit, row.changes, row.took, row.err); got != row.want {
			t.Errorf("%s: got %d, want %d", row.name, got, row.want)
		}
	}
}
