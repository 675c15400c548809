// Package promised holds an interface to a record of it, one promise to a line.
package promised

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
)

// Recording says that the tests should add what is new to their records.
var Recording = flag.Bool("record", false, "add what is new to the records of what is promised")

// Check fails unless a file has exactly the present lines. With -record it adds the new
// ones, but never drops one: that would break a user's program.
func Check(t *testing.T, file string, present []string) {
	t.Helper()
	Kept(t, file, present)
	added := without(present, Lines(t, file))
	if len(added) == 0 {
		return
	}
	if !*Recording {
		t.Fatalf("these are new; to promise them for good, run this package's tests with -record:\n%s", strings.Join(added, "\n"))
	}
	if err := os.WriteFile(file, []byte(strings.Join(slices.Sorted(slices.Values(present)), "\n")+"\n"), 0o644); err != nil {
		t.Fatal(err)
	}
}

// Kept fails unless every line of a file is still present.
func Kept(t *testing.T, file string, present []string) {
	t.Helper()
	if gone := without(Lines(t, file), present); len(gone) > 0 {
		t.Fatalf("%s promises these, which are gone or changed:\n%s", file, strings.Join(gone, "\n"))
	}
}

// Lines returns the promises in a file.
func Lines(t *testing.T, file string) []string {
	t.Helper()
	text, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
}

func without(lines, others []string) []string {
	return slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) })
}
