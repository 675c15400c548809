package main

import (
	"context"
	"slices"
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

	// How the two tenants' turns fall between each other depends on the clock.
	lines := strings.Split(strings.TrimSpace(out.String()), "\n")
	slices.SortStableFunc(lines, func(a, b string) int { return strings.Compare(strings.Fields(a)[0], strings.Fields(b)[0]) })
	const want = `bakery to hal: Order 1001 paid
bakery to hal: Order 1001 shipped
megastore to gus: Reset your password
megastore to ann: Spring sale
megastore to ben: Spring sale
megastore to cat: Spring sale
megastore to dan: Spring sale
megastore to eve: Spring sale
megastore to fay: Spring sale`
	if got := strings.Join(lines, "\n"); got != want {
		t.Errorf("output, by tenant:\n%s\nwant:\n%s", got, want)
	}
}
