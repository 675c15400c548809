// Package layout is delayq's stored format: it builds and parses the keys, and
// encodes what they hold. No other package knows either.
package layout

import (
	"strings"

	"github.com/delayq/delayq/backend"
)

// Folder is a key prefix that ends in a slash, so that queue "a" never matches
// queue "ab".
type Folder string

// Key returns the key of a name in the folder.
func (f Folder) Key(name string) string { return string(f) + name }

// Name is the inverse of Key. It reports whether key is in the folder.
func (f Folder) Name(key string) (string, bool) { return strings.CutPrefix(key, string(f)) }

// Range returns all keys in the folder.
func (f Folder) Range() backend.Range { return backend.Prefix(string(f)) }

// Only returns the range that holds one key and no other.
func Only(key string) backend.Range { return backend.Range{Start: key, End: backend.Successor(key)} }

// Index is a folder whose names are index entries, and so are in order of time.
type Index struct{ Folder }

// At returns the key of an index entry.
func (x Index) At(indexEntry IndexEntry) string { return x.Key(string(indexEntry)) }

// IndexEntry is the inverse of At. It reports whether key is in the index.
func (x Index) IndexEntry(key string) (IndexEntry, bool) {
	name, ok := x.Name(key)
	return IndexEntry(name), ok
}

// Between returns the keys from one index entry up to but not including another.
func (x Index) Between(from, until IndexEntry) backend.Range {
	return backend.Range{Start: x.At(from), End: x.At(until)}
}

// Through returns the keys up to and including a time.
func (x Index) Through(t Time) backend.Range { return x.Between(Edge(1), Edge(t+1)) }

// Keys are the keys of one queue.
//
// A task that is not done has exactly one entry among Due, Run, Dead and
// Cancelled.
type Keys struct {
	// Prefix is what the queue shares with others, and is no key.
	Prefix string
	// Queue is the queue's name, and is no key.
	Queue string
	// Root holds all the others.
	Root Folder
	// Task holds a [Record] for each task ID.
	Task Folder
	// Due has an [Entry] for each waiting task.
	Due Index
	// Lane has those entries again that have a group or a priority, sorted by them.
	Lane Lanes
	// Timer has an empty key for each waiting task that has not fired, on a
	// lease that ends at or just after its due time.
	Timer Index
	// Run holds a [Claim] for each running task. It is on no lease, so that a
	// successor finds it. Its first revision is the attempt's fencing token.
	Run Folder
	// Deadline has an empty key for each claim that has one, by that time.
	Deadline Index
	// Dead has an empty key for each dead task, by the time of its death.
	Dead Index
	// Cancelled has an empty key for each cancelled task, by the time of the
	// cancel, on the same lease as its record.
	Cancelled Index
	// Consumer holds a [Member] for each consumer, on that consumer's lease.
	Consumer Folder
	// Abort has an empty key for each attempt that was aborted, by its consumer
	// and task ID, on the same lease as the record. See [Keys.Aborts].
	Abort Folder
	// Interrupt has an empty key, by a claim's writer, while another call tries to end that attempt.
	// It refuses the attempt's checkpoints, and is on a lease of a few seconds.
	Interrupt Folder
	// Cursor holds the position of each named watcher.
	Cursor Folder
	// Watcher holds a lock for each name whose watchers stand by for each other.
	Watcher Folder
	// Schedule holds a [Schedule] for each name.
	Schedule Folder
	// Tick has an empty key for each schedule that is not paused, by the time of
	// its next tick and its name.
	Tick Index
	// ExtendedSchedule and ExtendedTick take the place of Schedule and Tick for a schedule that
	// release 1 would tick wrongly. It never reads them.
	ExtendedSchedule Folder
	ExtendedTick     Index
	// Details holds the [Details] of each schedule that has any.
	Details Folder
	// Set holds a [Set] for each set of schedules that has been applied.
	Set Folder
	// Rule holds a [GroupRule] for each pattern.
	Rule Folder
	// Rules is one empty key, which is put with every change under Rule.
	Rules string
	// Permit holds a [Permit] for each attempt that counts against a group's concurrency. It is
	// on the consumer's lease, or on one that ends at the claim's deadline.
	Permit Permits
	// Hold holds a [Hold] for each ordered group that waits for a task.
	Hold PerGroup
	// Rate holds a [Rate] for each group with a rate that has started a task lately.
	Rate PerGroup
	// Paused is one empty key, which is present while nothing may be claimed.
	Paused string
	// Probe is one key, which holds the ID of a leader that a standby suspects to be dead. It is
	// on the standby's lease.
	Probe string
	// Settings is one key, which holds [Settings] if any differ from the defaults.
	Settings string
	// Defaults is one key, which holds the [Defaults] that the queue has stored, if any.
	Defaults string
	// Dropped is one key, which holds [Dropped] for a day after the last such task.
	Dropped string
	// LeaseCheck is one empty key, which is put and deleted at once to learn whether a lease has ended.
	LeaseCheck string
}

// Aborts returns the part of Abort that is for one consumer.
func (k Keys) Aborts(consumer string) Folder { return k.Abort + Folder(consumer) + "/" }

// AllSchedules returns the range that holds Schedule and ExtendedSchedule, and nothing else.
func (k Keys) AllSchedules() backend.Range {
	return backend.Range{Start: string(k.Schedule), End: k.ExtendedSchedule.Range().End}
}

// AllTicks returns the range that holds Tick and ExtendedTick, and nothing else.
func (k Keys) AllTicks() backend.Range {
	return backend.Range{Start: string(k.Tick.Folder), End: k.ExtendedTick.Range().End}
}

// Queues returns the folder that holds each queue's root, under a prefix with no
// final slash.
func Queues(prefix string) Folder { return Folder(prefix + "/" + Format + "/q/") }

// NewKeys returns the keys of a queue under a prefix with no final slash.
func NewKeys(prefix, queue string) Keys {
	root := Queues(prefix) + Folder(queue) + "/"
	return Keys{
		Prefix:    prefix,
		Queue:     queue,
		Root:      root,
		Task:      root + "task/",
		Due:       Index{root + "due/"},
		Lane:      Lanes{root + "lane/"},
		Timer:     Index{root + "timer/"},
		Run:       root + "run/",
		Deadline:  Index{root + "deadline/"},
		Dead:      Index{root + "dead/"},
		Cancelled: Index{root + "cancelled/"},
		Consumer:  root + "consumer/",
		Abort:     root + "abort/",
		Interrupt: root + "interrupt/",
		Cursor:    root + "cursor/",
		Watcher:   root + "watcher/",
		Schedule:  root + "schedule/",
		Tick:      Index{root + "tick/"},
		Details:   root + "extra/",
		Set:       root + "set/",
		Rule:      root + "rule/",
		Rules:     root.Key("rules"),
		Permit:    Permits{root + "permit/"},
		Hold:      PerGroup{root + "hold/"},
		Rate:      PerGroup{root + "rate/"},
		Paused:    root.Key("paused"),
		Probe:     root.Key("probe"),
		Settings:  root.Key("settings"),
		Defaults:  root.Key("defaults"),
		Dropped:   root.Key("dropped"),

		ExtendedSchedule: root + "schedule2/",
		ExtendedTick:     Index{root + "tick2/"},
		LeaseCheck:       root.Key("verify-lease"),
	}
}

// WatchRange returns the range to watch for changes to some of the queue's keys. Neighbours
// share a range, so that a consumer needs few watches. No shared range holds records or claims.
func (k Keys) WatchRange(keys backend.Range) backend.Range {
	for _, shared := range []backend.Range{
		{Start: string(k.Abort), End: k.Deadline.Range().End},
		{Start: string(k.Due.Folder), End: backend.Successor(k.Rules)},
		{Start: string(k.Tick.Folder), End: k.Timer.Range().End},
	} {
		if shared.Contains(keys.Start) && keys.End <= shared.End {
			return shared
		}
	}
	return keys
}

// Deleting returns one empty key, which is present while the queue is being deleted. No consumer
// joins while it is. It is on a lease until the delete has found that there is no consumer, and
// then on none, so that a queue of which only a part is left stays closed.
func (k Keys) Deleting() string { return k.Root.Key("deleting") }
