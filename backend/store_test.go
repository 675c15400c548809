package backend_test

import (
	"testing"

	"github.com/delayq/delayq/backend"
)

func TestPrefix(t *testing.T) {
	for _, row := range []struct {
		prefix  string
		in, out []string
	}{
		{"a/", []string{"a/", "a/b", "a/é", "a/\xff\xff"}, []string{"", "a", "a.", "a0", "ab"}},
		{"é", []string{"é", "été"}, []string{"e", "è", "ê"}},
		{"a\x7f", []string{"a\x7f", "a\x7f\xff"}, []string{"a~", "a\x80"}},
		{"\x00", []string{"\x00", "\x00\x00"}, []string{"", "\x01"}},
	} {
		keys := backend.Prefix(row.prefix)
		for want, list := range map[bool][]string{true: row.in, false: row.out} {
			for _, key := range list {
				if got := keys.Contains(key); got != want {
					t.Errorf("Prefix(%q).Contains(%q) = %t, want %t", row.prefix, key, got, want)
				}
			}
		}
	}
}

func TestRangeContains(t *testing.T) {
	for _, row := range []struct {
		name       string
		start, end string
		want       bool
	}{
		{"inside", "a", "c", true},
		{"at the start", "b", "c", true},
		{"at the end", "a", "b", false},
		{"up to its successor", "b", backend.Successor("b"), true},
		{"from its successor", backend.Successor("b"), "c", false},
		{"empty", "b", "b", false},
		{"backwards", "c", "a", false},
		{"no end", "a", "", false},
	} {
		if got := (backend.Range{Start: row.start, End: row.end}).Contains("b"); got != row.want {
			t.Errorf("%s: got %t, want %t", row.name, got, row.want)
		}
	}
}
