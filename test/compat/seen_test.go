package compat_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"testing"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/lock"
)

// seen has each JSON field of a store's tasks, schedules, rules, settings and locks, by its path.
type seen map[string]string

func see(t *testing.T, store backend.Store) seen {
	fields := make(seen)
	fields.addQueue(t, "", openQueue(t, store, delayqueue.Options{}))
	fields.addQueue(t, tenants+" ", openNamed(t, store, tenants, delayqueue.Options{}))
	locks, err := lock.List(t.Context(), store, lock.Options{})
	check(t, err)
	fields.add("locks", marshal(t, locks))
	return fields
}

func (s seen) addQueue(t *testing.T, prefix string, q *delayqueue.Queue) {
	ctx := t.Context()
	page, err := q.List(ctx, delayqueue.ListOptions{})
	check(t, err)
	for _, task := range page.Tasks {
		task.Reason = "" // which depends on the consumers, whose leases end
		s.add(prefix+"task "+task.ID, marshal(t, task))
	}
	for schedule, err := range q.Schedules(ctx) {
		check(t, err)
		schedule.Overdue, schedule.OverdueReason = 0, "" // which depend on the time and the consumers
		s.add(prefix+"schedule "+schedule.Name, marshal(t, schedule))
	}
	rules, err := q.GroupRules(ctx)
	check(t, err)
	s.add(prefix+"rules", marshal(t, rules))
	settings, err := q.Settings(ctx)
	if !errors.Is(err, delayqueue.ErrNoQueue) {
		check(t, err)
		s.add(prefix+"settings", marshal(t, settings))
	}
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
