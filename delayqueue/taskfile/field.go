package taskfile

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
)

var (
	taskFields = []string{
		"id", "kind", "payload", "payload_base64", "headers", "group", "priority",
		"due", "delay", "not_after", "max_attempts", "timeout", "max_delay",
	}
	// queueFields are accepted and have no effect, so that a list of tasks can be loaded.
	queueFields = []string{
		"queue", "state", "reason", "waits_for", "scheduled_for", "attempt", "consumer", "started", "token",
		"origin", "revision", "history", "checkpoint", "checkpoint_base64", "result", "result_base64",
	}
	fieldsByKey = index(slices.Concat(taskFields, queueFields))
)

func index(fields []string) map[string]string {
	byKey := make(map[string]string)
	for _, field := range fields {
		byKey[keyOf(field)] = field
	}
	return byKey
}

// keyOf is the same for "max_attempts", "Max Attempts" and "maxAttempts".
func keyOf(name string) string {
	return strings.Map(func(r rune) rune {
		if r == ' ' || r == '_' || r == '-' || !unicode.IsPrint(r) {
			return -1
		}
		return unicode.ToLower(r)
	}, name)
}

func unknownField(name string) error {
	return fmt.Errorf("unknown field %.40q; the fields are %s", name, strings.Join(taskFields, ", "))
}

// cells has the text of one task's values, by field.
type cells map[string]string

func (c cells) add(field, text string) error {
	if _, taken := c[field]; taken {
		return fmt.Errorf("the field %s is there twice; keep one", field)
	}
	c[field] = text
	return nil
}

// has reports whether a field has a value. Spaces are one only in a payload.
func (c cells) has(field string) bool {
	return !isBlank(c[field]) || field == "payload" && c[field] != ""
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }
