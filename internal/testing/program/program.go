// Package program finds the installed programs that some tests run, and compiles the
// library for those that read its types.
package program

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// Find returns the path of a program. It takes the one that a variable names, such
// as DELAYQ_TEST_REDIS_SERVER for redis-server; or else looks on PATH, and then in
// the folders that match the patterns, such as /usr/lib/postgresql/*/bin.
//
// If there is none it skips the test, or fails it if DELAYQ_TEST_ALL is 1. A
// variable that names no program always fails it.
func Find(t testing.TB, name string, folders ...string) string {
	t.Helper()
	variable := "DELAYQ_TEST_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
	if named := os.Getenv(variable); named != "" {
		path, err := exec.LookPath(named)
		if err != nil {
			t.Fatalf("%s: %v", variable, err)
		}
		return path
	}
	candidates := []string{name}
	for _, folder := range folders {
		matches, _ := filepath.Glob(filepath.Join(folder, name)) // a bad pattern matches nothing
		slices.Reverse(matches)                                  // later versions first
		candidates = append(candidates, matches...)
	}
	for _, candidate := range candidates {
		if path, err := exec.LookPath(candidate); err == nil {
			return path
		}
	}
	giveUp := t.Skipf
	if os.Getenv("DELAYQ_TEST_ALL") == "1" {
		giveUp = t.Fatalf
	}
	giveUp("%s is not installed; install it, or set %s to its path", name, variable)
	return ""
}

// RunTogether lets n parallel tests run at once, for a package whose tests mostly wait for
// servers. Call it from TestMain; the -parallel flag still wins.
func RunTogether(n int) {
	if err := flag.Set("test.parallel", strconv.Itoa(n)); err != nil {
		panic(err)
	}
}
