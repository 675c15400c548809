package layout

import (
	"strconv"
	"strings"

	"github.com/delayq/delayq/backend"
)

// GroupRule is what is set for one pattern of groups.
type GroupRule struct {
	// Concurrency is always stored, so that the object is never empty.
	Concurrency int     `json:"concurrency"`
	Rate        float64 `json:"rate,omitempty"`
	Ordered     bool    `json:"ordered,omitempty"`
	Paused      bool    `json:"paused,omitempty"`
	// PauseOnly says that no limits were set for the pattern, so those of a wider one apply.
	PauseOnly bool `json:"pause_only,omitempty"`

	Unknown Unknown `json:"-"`
}

// Encode returns the rule's stored bytes.
func (r GroupRule) Encode() []byte { return encode(r, r.Unknown) }

// DecodeGroupRule is the inverse of [GroupRule.Encode]. A damaged rule reads as a pause, so that
// it shows in the list of rules and no limit is passed.
func DecodeGroupRule(value []byte) GroupRule {
	r, unknown, err := decode[GroupRule](value)
	if err != nil {
		return GroupRule{Paused: true, PauseOnly: true}
	}
	r.Unknown = unknown
	return r
}

// Permit is held by an attempt that counts against its group's concurrency.
type Permit struct {
	ID       string `json:"id"`
	Consumer string `json:"by"`
	// Writer is that of the attempt's [Claim].
	Writer string `json:"writer"`
}

// Hold names the task that an ordered group waits for.
type Hold struct {
	ID string `json:"id"`
	// The rest gives the task's [Entry] while it waits. Due is zero while it runs.
	Due      Time `json:"due,omitempty"`
	Priority int  `json:"priority,omitempty"`
	Stamp    Time `json:"stamp,omitempty"`
}

// Rate says how much of a group's rate has been used.
type Rate struct {
	// Next is the time up to which the starts are taken.
	Next Time `json:"next"`
	// PerSecond is the rate that they were taken at.
	PerSecond float64 `json:"rate"`
}

// Encode returns the permit's stored bytes.
func (p Permit) Encode() []byte { return encode(p, "") }

// Encode returns the hold's stored bytes.
func (h Hold) Encode() []byte { return encode(h, "") }

// Encode returns the rate's stored bytes.
func (r Rate) Encode() []byte { return encode(r, "") }

// DecodeUsage is the inverse of the three Encode methods above. A damaged value reads as empty.
func DecodeUsage[T Permit | Hold | Rate](value []byte) (usage T) {
	if len(value) > 0 {
		usage, _, _ = decode[T](value)
	}
	return usage
}

// PerGroup is a folder with one key for each group.
type PerGroup struct{ Folder }

// Of returns a group's key.
func (f PerGroup) Of(group string) string { return f.Key(escapeGroup(group)) }

// Group is the inverse of Of. It reports whether key is in the folder.
func (f PerGroup) Group(key string) (string, bool) {
	name, ok := f.Name(key)
	return unescapeGroup(name), ok
}

// Permits is a folder with numbered keys for each group. The numbers start at 1.
type Permits struct{ Folder }

// Of returns the key of one of a group's permits.
func (f Permits) Of(group string, number int) string {
	return f.Key(escapeGroup(group) + "/" + strconv.Itoa(number))
}

// AllOf returns the keys of a group's permits.
func (f Permits) AllOf(group string) backend.Range {
	return backend.Prefix(f.Key(escapeGroup(group) + "/"))
}

// Permit is the inverse of Of. It reports whether key is a permit's.
func (f Permits) Permit(key string) (group string, number int, ok bool) {
	name, ok := f.Name(key)
	group, digits, _ := strings.Cut(name, "/")
	number, err := strconv.Atoi(digits)
	return unescapeGroup(group), number, ok && err == nil
}
