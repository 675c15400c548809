package layout

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/delayq/delayq/backend"
)

// The range of a task's priority.
const (
	MinPriority = -100
	MaxPriority = 100
)

// Entry is what an [Index] says of one task. Most have only an index entry and a revision. A waiting
// task with a group or a priority also has the other fields, as the value of its keys in Due and Lane.
type Entry struct {
	IndexEntry IndexEntry `json:"-"`
	// Revision is when the key was put, or zero if that is not known. A task's keys in Due and
	// Lane are put together.
	Revision int64 `json:"-"`

	Group    string `json:"group,omitempty"`
	Priority int    `json:"priority,omitempty"`
	Stamp    Time   `json:"stamp,omitempty"`
	NotAfter Time   `json:"until,omitempty"`
}

// HasLane reports whether the task has a key in Lane.
func (e Entry) HasLane() bool { return e.Group != "" || e.Priority != 0 }

// Compare orders entries by time, and equal times by stamp.
func (e Entry) Compare(other Entry) int {
	return cmp.Or(
		cmp.Compare(e.IndexEntry[:min(timeDigits, len(e.IndexEntry))], other.IndexEntry[:min(timeDigits, len(other.IndexEntry))]),
		cmp.Compare(e.Stamp, other.Stamp),
		cmp.Compare(e.IndexEntry, other.IndexEntry),
	)
}

// Encode returns the value of the entry's key in Due.
func (e Entry) Encode() []byte {
	if !e.HasLane() {
		return nil
	}
	return encode(e, "")
}

// Entry decodes a key of the index. If its value is damaged, the task has no lane.
func (x Index) Entry(stored backend.Entry) (e Entry) {
	if len(stored.Value) > 0 {
		e = decodeEntry(stored.Value)
	}
	e.IndexEntry, _ = x.IndexEntry(stored.Key)
	e.Revision = stored.Modified
	return e
}

func decodeEntry(value []byte) (e Entry) {
	if json.Unmarshal(value, &e) != nil || e.Priority < MinPriority || e.Priority > MaxPriority {
		return Entry{}
	}
	return e
}

// Place is a name in [Lanes], or a bound between two of them. The empty one is before all others.
type Place string

// EndOfLanes is after every place.
const EndOfLanes Place = "\xf8" // a byte that UTF-8 does not use

// Place returns the entry's name in Lane: its group, priority, time, stamp and ID.
func (e Entry) Place() Place {
	return LaneStart(e.Group, e.Priority) + Place(NewIndexEntry(e.IndexEntry.Time(), string(NewIndexEntry(e.Stamp, e.IndexEntry.ID()))))
}

// GroupStart returns the bound before a group's lanes.
func GroupStart(group string) Place { return Place(escapeGroup(group) + "/") }

// GroupEnd returns the bound after a group's lanes.
func GroupEnd(group string) Place { return GroupStart(group).end() }

// LaneStart returns the bound before a lane. The lane of the highest priority is a group's first.
func LaneStart(group string, priority int) Place {
	return GroupStart(group) + Place(fmt.Sprintf("%03d/", MaxPriority-priority))
}

// LaneEnd returns the bound after a lane.
func LaneEnd(group string, priority int) Place { return LaneStart(group, priority).end() }

// LaneAfter returns the bound after those of a lane's tasks that are due by a time.
func LaneAfter(group string, priority int, at Time) Place {
	return LaneStart(group, priority) + Place(Edge(at+1))
}

// Next returns the bound just after p.
func (p Place) Next() Place { return Place(backend.Successor(string(p))) }

func (p Place) end() Place { return Place(backend.Prefix(string(p)).End) }

// Lanes is a folder whose names are places. A lane is the waiting tasks of one group and one
// priority, in due order.
type Lanes struct{ Folder }

// At returns the key of a place.
func (x Lanes) At(p Place) string { return x.Key(string(p)) }

// Between returns the keys from one place up to but not including another.
func (x Lanes) Between(from, until Place) backend.Range {
	if until == EndOfLanes {
		return backend.Range{Start: x.At(from), End: x.Range().End}
	}
	return backend.Range{Start: x.At(from), End: x.At(until)}
}

// Put returns the write that stores an entry. Its value has only what its name does not.
func (x Lanes) Put(e Entry) backend.Write {
	var value []byte
	if e.NotAfter != 0 {
		value = encode(Entry{NotAfter: e.NotAfter}, "")
	}
	return backend.Put(x.At(e.Place()), value, 0)
}

// Entry is the inverse of Put. It reports whether the key is well formed.
func (x Lanes) Entry(stored backend.Entry) (Entry, bool) {
	name, _ := x.Name(stored.Key)
	group, rest, _ := strings.Cut(name, "/")
	rank, rest, _ := strings.Cut(rest, "/")
	below, err := strconv.Atoi(rank)
	due := IndexEntry(rest)
	stamped := IndexEntry(due.ID())
	if err != nil || below < 0 || below > MaxPriority-MinPriority || len(stamped) <= timeDigits+1 {
		return Entry{}, false
	}
	var e Entry
	if len(stored.Value) > 0 {
		_ = json.Unmarshal(stored.Value, &e) // the record has the same, and decides
	}
	e.IndexEntry, e.Revision = NewIndexEntry(due.Time(), string(stamped[timeDigits+1:])), stored.Modified
	e.Group, e.Priority, e.Stamp = unescapeGroup(group), MaxPriority-below, stamped.Time()
	return e, true
}

// In a key, a group's name has no slash. So the keys of group "a" never include those of "a/b".
var (
	escapeGroup   = strings.NewReplacer("%", "%25", "/", "%2F").Replace
	unescapeGroup = strings.NewReplacer("%25", "%", "%2F", "/").Replace
)
