package taskfile

import (
	"fmt"
	"strings"
	"unicode"
)

// field is the name of a JSON member or of a column, as delayq spells it.
type field string

const (
	fieldID          field = "id"
	fieldKind        field = "kind"
	fieldPayload     field = "payload"
	fieldBase64      field = "payload_base64"
	fieldHeaders     field = "headers"
	fieldGroup       field = "group"
	fieldPriority    field = "priority"
	fieldDue         field = "due"
	fieldDelay       field = "delay"
	fieldNotAfter    field = "not_after"
	fieldMaxAttempts field = "max_attempts"
	fieldTimeout     field = "timeout"
	fieldMaxDelay    field = "max_delay"

	fieldList = "id, kind, payload, payload_base64, headers, group, priority, due, delay, not_after, max_attempts, timeout and max_delay"
)

// fieldsByKey also has the fields that only the queue sets. They are accepted and
// have no effect, so that a list of tasks can be loaded.
var fieldsByKey = index(
	fieldID, fieldKind, fieldPayload, fieldBase64, fieldHeaders, fieldGroup, fieldPriority,
	fieldDue, fieldDelay, fieldNotAfter, fieldMaxAttempts, fieldTimeout, fieldMaxDelay,
	"queue", "state", "reason", "waits_for", "scheduled_for", "attempt", "consumer", "started", "token", "origin", "revision", "history",
	"checkpoint", "checkpoint_base64", "result", "result_base64",
)

func index(fields ...field) map[string]field {
	byKey := make(map[string]field)
	for _, f := range fields {
		byKey[keyOf(string(f))] = f
	}
	return byKey
}

// keyOf is the same for "max_attempts", "Max Attempts" and "maxAttempts".
func keyOf(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsSpace(r) || r == '_' || r == '-' {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

// row is one task's values, as text.
type row struct {
	line  int
	cells []cell
}

type cell struct {
	field field
	text  string
}

// add appends the value of a name, which must be a field that the row lacks.
func (r *row) add(name, text string) error {
	f, known := fieldsByKey[keyOf(name)]
	if !known {
		return fmt.Errorf("unknown field %.40q; the fields are %s", name, fieldList)
	}
	for _, c := range r.cells {
		if c.field == f {
			return fmt.Errorf("the field %s is there twice; keep one", f)
		}
	}
	r.cells = append(r.cells, cell{f, text})
	return nil
}

// has reports whether a field has a value.
func (r *row) has(f field) bool {
	for _, c := range r.cells {
		if c.field == f {
			return !c.empty()
		}
	}
	return false
}

// empty reports whether there is no value. Spaces are one only in a payload.
func (c cell) empty() bool {
	return c.text == "" || c.field != fieldPayload && strings.TrimSpace(c.text) == ""
}
