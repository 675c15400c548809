package delayqueue

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"

	"github.com/delayq/delayq/delayqueue/internal/callback"
	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
	"github.com/delayq/delayq/delayqueue/internal/parallel"
	"github.com/delayq/delayq/delayqueue/internal/schedule"
	"github.com/delayq/delayq/delayqueue/internal/state"
	"github.com/delayq/delayq/delayqueue/internal/textfile"
)

// ImportOptions are the settings of [Queue.Import]. If a callback panics, the import
// stops and returns that as its error.
type ImportOptions struct {
	// DryRun only checks the file.
	DryRun bool
	// OnProgress, if set, is told how many tasks have been dealt with so far. Calls
	// do not overlap.
	OnProgress func(done, total int)
	// OnRefused, if set, is told the ID of each refused task, the name of each refused
	// schedule and the pattern of each refused rule, in the same way.
	OnRefused func(id string)
}

func (o ImportOptions) progress(r ImportResult) error {
	if o.OnProgress == nil {
		return nil
	}
	return callback.Call("OnProgress", func() { o.OnProgress(r.Stored+r.Existing+r.Refused, r.Tasks) })
}

func (o ImportOptions) refused(id string) error {
	if o.OnRefused == nil {
		return nil
	}
	return callback.Call("OnRefused", func() { o.OnRefused(id) })
}

// ImportResult counts the tasks of an import.
type ImportResult struct {
	// Tasks is how many the file has.
	Tasks  int `json:"tasks"`
	Stored int `json:"stored"`
	// Existing were skipped, since the queue has them already.
	Existing int `json:"existing"`
	// Refused were not stored, since the queue has another task with their ID.
	Refused int `json:"refused"`
	// Schedules is how many the file has, and SchedulesRefused how many of them were
	// not stored, since the queue has another with their name.
	Schedules        int `json:"schedules"`
	SchedulesRefused int `json:"schedules_refused"`
	// GroupRules is how many patterns the file has a rule or a pause for, and GroupRulesRefused
	// how many of them were not stored, since the queue has other limits for them.
	GroupRules        int `json:"group_rules,omitempty"`
	GroupRulesRefused int `json:"group_rules_refused,omitempty"`
}

// count adds the outcome of one task. It returns err only if that is not about the task itself.
func (r *ImportResult) count(err error) error {
	switch {
	case err == nil:
		r.Stored++
	case errors.Is(err, state.ErrNoChange):
		r.Existing++
	case errors.Is(err, ErrDuplicate):
		r.Refused++
	default:
		return err
	}
	return nil
}

// Import stores the rules, tasks and schedules that [Queue.Export] wrote, from a queue of any name.
// It checks the whole file first, and stores nothing from one that is damaged or cut
// short ([ErrInvalid]) or from a newer version ([ErrNewerFormat]). A reader that
// cannot seek is copied to a temporary file.
//
// It never writes to an ID that the queue has, in any state. So after an error it
// can be run again, and a task that has run meanwhile is not repeated for as long
// as it is retained; see [Options].
//
// The rules of groups are stored first. A pattern keeps any limits and pause that it has. The
// tasks of an ordered group are stored in the order in which they run, with a commit for each,
// so a consumer may be running meanwhile.
//
// The queue keeps any defaults that it has stored, and gets the others from the file. No default
// changes an imported task's attempts or timeout.
func (q *Queue) Import(ctx context.Context, r io.Reader, options ImportOptions) (ImportResult, error) {
	source, err := textfile.Open(r)
	if err != nil {
		return ImportResult{}, fail("import", "", err)
	}
	defer source.Close()

	var result ImportResult
	var first exportLine
	err = readExport(ctx, source, func(line exportLine) error {
		switch line.Type {
		case lineFirst:
			first, result.GroupRules = line, len(line.GroupRules)
		case lineTask:
			result.Tasks++
		case lineSchedule:
			result.Schedules++
		}
		return nil
	})
	if err != nil {
		return ImportResult{}, fail("import", "", err)
	}
	if options.DryRun {
		return result, nil
	}
	// Before the tasks, so that none starts without its limits.
	err = q.restoreRules(ctx, first.GroupRules, func(pattern string) error {
		result.GroupRulesRefused++
		return options.refused(pattern)
	})
	if err == nil && first.Defaults != (layout.Defaults{}) {
		err = q.updateDefaults(ctx, func(own layout.Defaults) layout.Defaults { return own.Or(first.Defaults) })
	}
	if err != nil {
		return result, fail("import", "", err)
	}
	var mu sync.Mutex // guards result
	err = q.restoreAll(ctx, source, func(id string, err error) error {
		mu.Lock()
		defer mu.Unlock()
		var refusedErr error
		if errors.Is(err, ErrDuplicate) {
			refusedErr = options.refused(id)
		}
		err = result.count(err)
		return cmp.Or(err, refusedErr, options.progress(result))
	})
	if err == nil {
		err = q.restoreSets(ctx, first.ScheduleSets)
	}
	// After the tasks, so that no tick overtakes the task that it would overlap.
	if err == nil && result.Schedules > 0 {
		err = q.restoreSchedules(ctx, source, func(name string) error {
			result.SchedulesRefused++
			return options.refused(name)
		})
	}
	return result, fail("import", "", err)
}

func (q *Queue) restoreSchedules(ctx context.Context, source *textfile.Source, refused func(name string) error) error {
	return readExport(ctx, source, func(line exportLine) error {
		if line.Type != lineSchedule {
			return nil
		}
		d, err := line.definition()
		if err == nil {
			err = q.changeSchedule(ctx, line.Name, schedule.Restore(*line.Schedule, d))
		}
		if errors.Is(err, ErrDuplicate) {
			return refused(line.Name)
		}
		return err
	})
}

// restoreSets stores the versions of sets, except where the queue has a higher one.
func (q *Queue) restoreSets(ctx context.Context, versions map[string]int64) error {
	for name, version := range versions {
		stored, err := q.setVersion(ctx, name)
		if err == nil && stored < version {
			_, err = q.takeSet(ctx, name, layout.Set{Version: version}, false)
		}
		if err != nil && !errors.Is(err, ledger.ErrSetTaken) {
			return err
		}
	}
	return nil
}

// restoreAll writes many tasks at once, and calls countOutcome for each. Once that returns an error it
// starts no more.
func (q *Queue) restoreAll(ctx context.Context, source *textfile.Source, countOutcome func(id string, err error) error) error {
	restore := func(id string, record layout.Record) error { return countOutcome(id, q.restoreTask(ctx, id, record)) }
	readRules := sync.OnceValues(func() (group.Rules, error) { return ledger.WithRetries(ctx, q.ledger.Rules) })
	var ordered orderedTasks
	defer ordered.Close()
	writes := parallel.NewInserts(ctx)
	err := readExport(writes.Context(), source, func(line exportLine) error {
		if line.Type != lineTask {
			return nil
		}
		id, record := line.Task.ID, line.record()
		if record.Group != "" && !record.Finished() {
			rules, err := readRules()
			if err != nil {
				return err
			}
			if rules.For(record.Group).Ordered {
				return ordered.add(line, record)
			}
		}
		return writes.Start(memoryOf(record), func() error { return restore(id, record) })
	})
	if err == nil {
		err = ordered.startInOrder(writes, restore)
	}
	return cmp.Or(writes.Wait(), err)
}

// memoryOf estimates the bytes that a decoded record takes.
func memoryOf(r layout.Record) int { return (&state.Task{Record: r}).Memory() }
