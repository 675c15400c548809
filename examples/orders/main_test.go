package main

import (
	"context"
	"strings"
	"testing"
	"time"
)

func TestOnEmbeddedEtcd(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var out strings.Builder
	check(t, run(ctx, &out))

	const want = `order 1001 placed, to be paid within 1s
order 1002 placed, to be paid within 1s
order 1001 is paid
order 1002 is closed
`
	if got := out.String(); got != want {
		t.Errorf("output:\n%s\nwant:\n%s", got, want)
	}
}
