package redis

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/delayq/delayq/backend"
)

func TestADeadlineInMidTryKeepsTheEarlierRefusal(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	s := &Store{life: t.Context()}
	err := s.translate(ctx, fmt.Errorf("%w, after: NOREPLICAS", ctx.Err()), backend.ErrUnavailable)
	if !errors.Is(err, backend.ErrUnavailable) || !errors.Is(err, ctx.Err()) || !strings.Contains(err.Error(), "NOREPLICAS") {
		t.Errorf("got %v", err)
	}
}
