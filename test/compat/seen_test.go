package compat_test

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/lock"
)

// seen has each JSON field of a store's tasks, schedules and locks, by its path.
type seen map[string]string

func see(t *testing.T, store backend.Store) seen {
	ctx, q, fields := t.Context(), openQueue(t, store, delayqueue.Options{}), make(seen)
	page, err := q.List(ctx, delayqueue.ListOptions{})
	check(t, err)
	for _, task := range page.Tasks {
		task.Reason = "" // which depends on the consumers, whose leases end
		fields.add("task "+task.ID, marshal(t, task))
	}
	for s, err := range q.Schedules(ctx) {
		check(t, err)
		fields.add("schedule "+s.Name, marshal(t, s))
	}
	locks, err := lock.List(ctx, store, lock.Options{})
	check(t, err)
	fields.add("locks", marshal(t, locks))
	return fields
}

func (s seen) add(path string, value json.RawMessage) {
	var (
		object map[string]json.RawMessage
		array  []json.RawMessage
	)
	if json.Unmarshal(value, &object) != nil && json.Unmarshal(value, &array) != nil {
		s[path] = string(value)
	}
	for name, member := range object {
		s.add(path+"."+name, member)
	}
	for i, element := range array {
		s.add(fmt.Sprintf("%s.%d", path, i), element)
	}
}

// wantSeen fails unless this release reads from a store all that the one which wrote it did.
func wantSeen(t *testing.T, store backend.Store, file string) {
	var then seen
	check(t, json.Unmarshal(read(t, file), &then))
	now := see(t, store)
	for path, want := range then {
		if now[path] != want {
			t.Errorf("%s is %s, and was %s", path, now[path], want)
		}
	}
}

func marshal[T any](t *testing.T, value T) []byte {
	text, err := json.MarshalIndent(value, "", " ")
	check(t, err)
	return text
}
