package main

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

// transcript leaves the order of the consumers' lines open, since they race.
var transcript = regexp.MustCompile(`^enqueued order-1 \(tea\), due in 1s
enqueued order-2 \(cake\), due in 2s
enqueued order-3 \(jam\), due in 3s
cancelled order-2
(?:consumer .*\n){4}replay: order-1 \(tea\) fired at revision \d+
replay: order-3 \(jam\) fired at revision \d+
$`)

func TestQuickstart(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	var out strings.Builder
	if err := run(ctx, &out); err != nil {
		t.Fatal(err)
	}
	got := out.String()
	if !transcript.MatchString(got) {
		t.Fatalf("output:\n%s\nwant a match for:\n%s", got, transcript)
	}

	leader, standby := "A", "B"
	if !strings.Contains(got, "consumer A is leader") {
		leader, standby = standby, leader
	}
	lines := strings.Split(got, "\n")
	for _, want := range []string{
		leader + " is leader",
		standby + " is standby",
		leader + ` ran order-1, \d\S* late`,
		leader + ` ran order-3, \d\S* late`,
	} {
		if !slices.ContainsFunc(lines, regexp.MustCompile("^consumer "+want+"$").MatchString) {
			t.Errorf("no line matches %q in:\n%s", want, got)
		}
	}
}
