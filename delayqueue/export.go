package delayqueue

import (
	"bufio"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"time"
)

// ExportOptions are the settings of [Queue.Export].
type ExportOptions struct {
	// OnProgress, if set, is told how many tasks have been written so far.
	OnProgress func(done int)
}

// ExportResult counts what [Queue.Export] wrote.
type ExportResult struct {
	Tasks     int
	Schedules int
	// GroupRules counts the patterns that have a rule or a pause.
	GroupRules int
}

// Export writes the stored defaults, the rules of groups, the schedules and the unfinished and dead
// tasks as JSON Lines for [Queue.Import]. A running task is written as waiting, with its latest
// checkpoint.
//
// It is not one snapshot. It goes in order of ID, so a task that is unfinished or
// dead throughout is written once, whatever happens to it meanwhile. After an
// error the output has no last line, and Import refuses it.
func (q *Queue) Export(ctx context.Context, w io.Writer, options ExportOptions) (ExportResult, error) {
	result, err := q.export(ctx, bufio.NewWriter(w), options)
	return result, fail("export", "", err)
}

func (q *Queue) export(ctx context.Context, w *bufio.Writer, options ExportOptions) (result ExportResult, err error) {
	digest := sha256.New()
	write := func(line exportLine) error {
		text, err := json.Marshal(line)
		if err != nil {
			return err
		}
		digest.Write(text)
		_, err = w.Write(append(text, '\n'))
		return err
	}
	first, err := q.firstLine(ctx)
	if err == nil {
		err = write(first)
	}
	if err != nil {
		return result, err
	}
	result.GroupRules = len(first.GroupRules)
	// Schedules go first. A tick that comes meanwhile is then made again in the other
	// store, and finds its ID taken if its task was exported.
	if result.Schedules, err = q.exportSchedules(ctx, write); err != nil {
		return result, err
	}
	for row, err := range q.ledger.Scan(ctx, q.selection(Filter{}, "")) {
		if err != nil {
			return result, err
		}
		if row.Retained() {
			continue
		}
		if err := write(q.taskLine(row.Snapshot)); err != nil {
			return result, err
		}
		if result.Tasks++; options.OnProgress != nil {
			options.OnProgress(result.Tasks)
		}
	}
	if err := write(exportLine{Type: lineLast, Tasks: &result.Tasks, SHA256: hex.EncodeToString(digest.Sum(nil))}); err != nil {
		return result, err
	}
	return result, w.Flush()
}

func (q *Queue) firstLine(ctx context.Context) (exportLine, error) {
	rules, err := q.ledger.Rules(ctx)
	if err != nil {
		return exportLine{}, err
	}
	settings, err := q.ledger.Settings(ctx)
	if err != nil {
		return exportLine{}, err
	}
	sets, err := q.ledger.SetVersions(ctx)
	return exportLine{
		Type: lineFirst, Version: exportVersion, Queue: q.name, Exported: time.Now().UTC(),
		GroupRules: rules.ByPattern, ScheduleSets: sets, Defaults: settings.Defaults,
	}, err
}

func (q *Queue) exportSchedules(ctx context.Context, write func(exportLine) error) (count int, err error) {
	for s, err := range q.ledger.Schedules(ctx, "") {
		if err != nil {
			return count, err
		}
		if err := s.Usable(); err != nil {
			return count, fmt.Errorf("schedule %q: %w", s.Name, err)
		}
		if err := write(scheduleLine(s)); err != nil {
			return count, err
		}
		count++
	}
	return count, nil
}
