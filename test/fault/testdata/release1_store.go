// This file is added to the fault program of release 1.

package main

import (
	"context"
	"fmt"
	"regexp"

	"github.com/delayq/delayq/backend"
)

// lastRequestID finds a value's writer, or its origin if it has no writer.
var lastRequestID = regexp.MustCompile(`^.*"(?:origin|writer)":"([^"]+)"`)

// loggedStore logs the request ID of each write before it is sent, so that the checker
// knows exactly which writes came from release 1.
type loggedStore struct {
	backend.Store
	journal journal
}

func (s loggedStore) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	for _, change := range changes {
		for _, write := range change.Writes {
			if match := lastRequestID.FindSubmatch(write.Value); match != nil {
				if _, err := fmt.Fprintf(s.journal, "{\"release_1\":%q}\n", match[1]); err != nil {
					panic(err)
				}
			}
		}
	}
	return s.Store.Commit(ctx, changes...)
}
