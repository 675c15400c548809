package main

import (
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
)

// transcript leaves open which replica is elected. Fake time starts at midnight.
var transcript = regexp.MustCompile(`^three replicas start
replica [ABC] reconciled 00:00:01, 0s late
replica [ABC] reconciled 00:00:02, 0s late
every replica is down
three replicas start
replica [ABC] reconciled 00:00:03, 1\.5\d*s late
replica [ABC] reconciled 00:00:04, 5\d\dms late
replica [ABC] reconciled 00:00:05, 0s late
$`)

func TestEachNightIsReconciledOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		if err := run(t.Context(), &out); err != nil {
			t.Fatal(err)
		}
		if !transcript.MatchString(out.String()) {
			t.Errorf("output:\n%s\nwant a match for:\n%s", &out, transcript)
		}
	})
}
