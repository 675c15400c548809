package doctor

import (
	"context"
	"slices"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/chunk"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// maxCandidates keeps a read, at three keys a task, out of etcd's log.
const maxCandidates = 40

const deleteKey = "Delete that key from the store."

// indexCheck checks one queue against the rule that a task which is not done has exactly
// one index entry, the one that its record calls for, and a done task has none.
//
// The queue may change meanwhile, so a listing only names candidates. A fault is reported only from a
// [snapshot].
type indexCheck struct {
	store backend.Store
	keys  layout.Keys

	pager            *chunk.KeyPager // of the folder that is being walked
	tasks            int
	faults, warnings faultList
	// sawGroups says that an unfinished task has a group or a priority.
	sawGroups bool
}

// candidate is an index key, and the task that it is for. The key is empty until it is known.
type candidate struct{ id, key string }

// snapshot is a task and one index key, read at one revision.
type snapshot struct {
	task  state.Task
	entry backend.Entry
}

// checkIndex also reports whether any unfinished task has a group or a priority.
func checkIndex(ctx context.Context, store backend.Store, keys layout.Keys) (findings []Finding, usesGroups bool) {
	a := &indexCheck{
		store: store, keys: keys,
		faults: faultList{topic: TopicIndex, level: LevelFailure}, warnings: faultList{topic: TopicIndex, level: LevelWarning},
	}
	err := a.run(ctx)
	findings = slices.Concat(a.faults.findings(), a.warnings.findings())
	if err != nil {
		findings = append(findings, failed(TopicIndex, err))
	} else if len(findings) == 0 {
		findings = append(findings, found(TopicIndex, "every task has the right entry (%d checked)", a.tasks))
	}
	return findings, a.sawGroups
}

func (a *indexCheck) run(ctx context.Context) error {
	folders := []layout.Folder{a.keys.Task, a.keys.Due.Folder, a.keys.Run, a.keys.Dead.Folder, a.keys.Cancelled.Folder, a.keys.Lane.Folder, a.keys.Hold.Folder}
	ranges := make([]backend.Range, len(folders))
	for i, folder := range folders {
		ranges[i] = folder.Range()
	}
	counts, err := a.store.Count(ctx, ranges...) // which spares a small queue most of the listings
	if err != nil {
		return err
	}
	for i, folder := range folders {
		if counts[i] == 0 {
			continue
		}
		visit := a.findStrays
		switch folder {
		case a.keys.Task:
			visit = a.findMissing
		case a.keys.Lane.Folder:
			visit = a.findStrayLanes
		case a.keys.Hold.Folder:
			visit = a.findStrayHolds
		}
		if err := a.walk(ctx, folder, visit); err != nil {
			return err
		}
	}
	return nil
}

// walk visits the keys of a folder, a few at a time, and fewer if their tasks are large.
func (a *indexCheck) walk(ctx context.Context, folder layout.Folder, visit func(context.Context, []candidate) error) error {
	for a.pager = chunk.NewKeyPager(a.store, folder.Range()); a.pager.More(); {
		page, err := a.pager.Next(ctx)
		if err != nil {
			return err
		}
		candidates := make([]candidate, len(page))
		for i, entry := range page {
			candidates[i] = a.candidateOf(folder, entry.Key)
		}
		for len(candidates) > 0 {
			n := min(a.pager.Reads.Next(), maxCandidates, len(candidates))
			if err := visit(ctx, candidates[:n]); err != nil {
				return err
			}
			candidates = candidates[n:]
		}
	}
	return nil
}

func (a *indexCheck) candidateOf(folder layout.Folder, key string) candidate {
	name, _ := folder.Name(key)
	switch folder {
	case a.keys.Task:
		return candidate{id: name}
	case a.keys.Run:
		return candidate{id: name, key: key}
	case a.keys.Lane.Folder:
		entry, _ := a.keys.Lane.Entry(backend.Entry{Key: key})
		return candidate{id: entry.IndexEntry.ID(), key: key}
	case a.keys.Hold.Folder:
		return candidate{key: key} // its value has the ID
	default:
		return candidate{id: layout.IndexEntry(name).ID(), key: key}
	}
}

// findMissing reads records to learn their entries' keys, and then reads both.
func (a *indexCheck) findMissing(ctx context.Context, records []candidate) error {
	seen, err := a.readTogether(ctx, records)
	if err != nil {
		return err
	}
	a.tasks += len(seen)
	for _, s := range seen {
		if s.task.Damage != nil {
			a.faults.add("Enqueue it again with --replace, or cancel it.", "the record of task %q cannot be decoded", s.task.ID)
		}
	}
	tasks, err := a.lacking(ctx, seen, a.entryOf)
	if err != nil {
		return err
	}
	for _, t := range tasks {
		if t.Finished() {
			a.faults.add("Retry it or purge it by its ID.", "%s task %q has no index entry, so lists leave it out", t.Event, t.ID)
		} else {
			a.faults.add("Reschedule it, which writes the entry again.", "waiting task %q has no index entry, and may never run", t.ID)
		}
	}
	return a.findMissingLanesAndHolds(ctx, seen)
}

// lacking reads some tasks again, each with the key that keyOf says it should have, and returns
// those that still call for that key and lack it.
func (a *indexCheck) lacking(ctx context.Context, records []snapshot, keyOf func(state.Task) string) (tasks []state.Task, _ error) {
	var candidates []candidate
	for _, s := range records {
		if key := keyOf(s.task); key != "" && s.task.Damage == nil {
			candidates = append(candidates, candidate{id: s.task.ID, key: key})
		}
	}
	seen, err := a.readTogether(ctx, candidates)
	for _, s := range seen {
		if !s.entry.Exists() && s.entry.Key == keyOf(s.task) {
			tasks = append(tasks, s.task)
		}
	}
	return tasks, err
}

func (a *indexCheck) findStrays(ctx context.Context, entries []candidate) error {
	seen, err := a.readTogether(ctx, entries)
	for _, s := range seen {
		if s.entry.Exists() && s.task.Damage == nil && s.entry.Key != a.entryOf(s.task) {
			a.faults.add(deleteKey, "no task's record calls for the index entry %q", s.entry.Key)
		}
	}
	return err
}

// entryOf returns the key of the one entry that a task should have, if any.
func (a *indexCheck) entryOf(t state.Task) string {
	switch {
	case t.Waiting():
		return a.keys.Due.At(t.IndexEntry())
	case t.Unfinished():
		return a.keys.Run.Key(t.ID)
	case t.Event == layout.Dead:
		return a.keys.Dead.At(t.IndexEntry())
	case t.Event == layout.Cancelled:
		return a.keys.Cancelled.At(t.IndexEntry())
	default:
		return ""
	}
}

func (a *indexCheck) readTogether(ctx context.Context, candidates []candidate) ([]snapshot, error) {
	if len(candidates) == 0 {
		return nil, nil
	}
	var refs []backend.Ref
	for _, s := range candidates {
		refs = append(refs, backend.Ref{Key: a.keys.Task.Key(s.id)}, backend.Ref{Key: a.keys.Run.Key(s.id)})
		if s.key != "" {
			refs = append(refs, backend.Ref{Key: s.key})
		}
	}
	entries, _, err := a.store.Get(ctx, refs...)
	if err != nil {
		return nil, err
	}
	seen := make([]snapshot, len(candidates))
	for i, s := range candidates {
		a.pager.Saw(len(entries[0].Value))
		seen[i].task, entries = state.Load(s.id, entries[0], entries[1]), entries[2:]
		if s.key != "" {
			seen[i].entry, entries = entries[0], entries[1:]
		}
	}
	return seen, nil
}
