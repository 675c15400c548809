package main

import (
	"strings"
	"testing"
	"testing/synctest"
)

const transcript = `old replica: starts at row 1
new replica: starts at row 301
the export is done: 500 rows, 7392 bytes
`

func TestTheExportGoesOnAfterADeployment(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out strings.Builder
		check(t, run(t.Context(), &out))
		if out.String() != transcript {
			t.Errorf("output:\n%s\nwant:\n%s", &out, transcript)
		}
	})
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
