//go:build linux

package main

import (
	"bytes"
	"fmt"
)

const (
	idPrefix = "task-"
	idDigits = 9
)

// taskID gives IDs that sort as their numbers do.
func taskID(n int) string { return fmt.Sprintf("%s%0*d", idPrefix, idDigits, n) }

// checklist is the tasks that an answer has yet to show, each with its whole payload.
type checklist struct {
	count   int
	payload []byte
	missing map[string]bool
}

// newChecklist takes a payload that JSON does not escape.
func newChecklist(count int, payload []byte) *checklist {
	c := &checklist{count: count, payload: payload, missing: make(map[string]bool, count)}
	for n := range count {
		c.missing[taskID(n)] = true
	}
	return c
}

func (c *checklist) see(t task) {
	if t.Payload == string(c.payload) {
		delete(c.missing, t.ID)
	}
}

// seeLine looks for a task in a line of JSON. Decoding gigabytes would take too long.
func (c *checklist) seeLine(line []byte) {
	if i := bytes.Index(line, []byte(idPrefix)); i >= 0 && bytes.Contains(line, c.payload) {
		delete(c.missing, string(line[i:min(len(line), i+len(idPrefix)+idDigits)]))
	}
}

func (c *checklist) complete() bool { return len(c.missing) == 0 }

func (c *checklist) err() error {
	if c.complete() {
		return nil
	}
	return fmt.Errorf("only %d of %d tasks came", c.count-len(c.missing), c.count)
}

func payloadOf(length int) []byte { return bytes.Repeat([]byte("x"), length) }
