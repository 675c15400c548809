package main

import (
	"context"
	"slices"
	"testing"

	"github.com/spf13/cobra"

	"github.com/delayq/delayq/backend"
)

func TestOnlyPlainNamesAreCompleted(t *testing.T) {
	cmd := parsedCommand(t, "stats")
	cmd.SetContext(t.Context())
	// The store is not dialled, since nothing reads it.
	stored := func(context.Context, *cobra.Command, backend.Store, string) ([]string, error) {
		return []string{"a.b_c-1", "a b", "a$HOME", "a\tb", "a\n", "a\x1b[2J", "a*", "--all", ""}, nil
	}
	if got, _ := completeWith(stored)(cmd, nil, ""); !slices.Equal(got, []string{"a.b_c-1"}) {
		t.Errorf("got %q", got)
	}
}
