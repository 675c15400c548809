package metrics

import (
	"context"
	"errors"
	"iter"
	"slices"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/errgroup"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/format"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

const (
	// concurrentQueues is how many queues a scrape reads at once, so that a slow one
	// does not hold up the others.
	concurrentQueues = 4
	// queuesPerPlan is how many queues fit one Count.
	queuesPerPlan  = backend.MaxOperations / rangesPerQueue
	rangesPerQueue = 3
)

// scrape is one reading of the store. A read that fails costs only its own metrics.
type scrape struct {
	*survey
	// checked is the store, for the reads that do not go through a queue.
	checked backend.Store

	failed bool

	mu                                sync.Mutex // guards these and the survey's leaders, while queues are read
	metrics                           []prometheus.Metric
	queues, schedules, cursors, rules tally
}

// tally counts the things of one kind that a scrape knows of, and those that it reported.
type tally struct{ found, reported int }

// queuePlan is a queue to read, and the most schedules, cursors and rules to report from it.
type queuePlan struct {
	name                      string
	schedules, cursors, rules int
	// mayHaveDropped is false if the queue is known to have no count of dropped tasks.
	mayHaveDropped bool
}

func newScrape(s *survey) *scrape {
	return &scrape{survey: s, checked: format.Checked(s.store, s.prefix)}
}

// run returns the metrics of the store.
func (s *scrape) run(ctx context.Context) []prometheus.Metric {
	up := s.storeAnswers(ctx)
	if up {
		s.readSpace(ctx)
		s.readQueues(ctx)
		for what, t := range map[string]tally{"queues": s.queues, "schedules": s.schedules, "cursors": s.cursors, "rules": s.rules} {
			s.gauge(unreported, float64(t.found-t.reported), what)
		}
	}
	s.gauge(storeUp, flag(up))
	s.gauge(scrapeComplete, flag(up && !s.failed))
	return s.metrics
}

// storeAnswers reads one key, which takes as long whatever the store holds. The key is
// of a queue that was asked for, since a login may be able to read no other.
func (s *scrape) storeAnswers(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, answerTimeout)
	defer cancel()
	folder := layout.Queues(s.prefix)
	if len(s.chosen) > 0 {
		folder = layout.NewKeys(s.prefix, s.chosen[0]).Root
	}
	_, _, err := s.checked.Get(ctx, backend.Ref{Key: string(folder)})
	return err == nil
}

func (s *scrape) readSpace(ctx context.Context) {
	if space, err := s.store.Space(ctx); err == nil && space.Quota > 0 {
		s.gauge(storeUsed, float64(space.Live))
		s.gauge(storeQuota, float64(space.Quota))
	}
}

// readQueues reads the first queues, and counts the rest. It reads them as it finds them,
// so that no number of queues can leave the first ones without time to be read.
func (s *scrape) readQueues(ctx context.Context) {
	var reads errgroup.Group
	reads.SetLimit(concurrentQueues)
	var first []string
	started := 0
	startReads := func() {
		for _, plan := range s.plan(ctx, first[started:]) {
			reads.Go(func() error { return s.readQueue(ctx, plan) })
		}
		started = len(first)
	}
	for name, err := range s.queueNames(ctx) {
		if !s.succeeded(err) {
			break
		}
		if s.queues.found++; len(first) < maxQueues {
			first = append(first, name)
		}
		if len(first) == min(started+queuesPerPlan, maxQueues) {
			startReads()
		}
	}
	startReads()
	err := reads.Wait()
	if !s.failed { // or else first may lack a queue that is still there
		s.forgetLeadersExcept(first)
	}
	s.succeeded(err)
}

func (s *scrape) queueNames(ctx context.Context) iter.Seq2[string, error] {
	if len(s.chosen) == 0 {
		return s.finder.Names(ctx, s.checked, s.prefix)
	}
	return func(yield func(string, error) bool) {
		for _, name := range s.chosen {
			if !yield(name, nil) {
				return
			}
		}
	}
}

// plan counts the schedules, cursors and rules of some queues in one or two calls. Most queues
// have none to read, and those past the limit of labels need no reading either.
func (s *scrape) plan(ctx context.Context, names []string) []queuePlan {
	if len(names) == 0 {
		return nil
	}
	first, counted := s.countEach(ctx, names, func(keys layout.Keys) []backend.Range {
		// One range has the rules, the claims and the schedules, so an idle queue needs no second call.
		return []backend.Range{keys.Cursor.Range(), layout.Only(keys.Dropped), {Start: string(keys.Rule), End: keys.AllSchedules().End}}
	})
	var second [][]int64
	if slices.ContainsFunc(first, func(counts []int64) bool { return counts[2] > 0 }) {
		second, _ = s.countEach(ctx, names, func(keys layout.Keys) []backend.Range {
			return []backend.Range{keys.AllSchedules(), keys.Rule.Range()}
		})
	}
	plans := make([]queuePlan, len(names))
	for i, name := range names {
		plans[i] = queuePlan{name: name, cursors: s.cursors.add(first[i][0]), mayHaveDropped: first[i][1] > 0 || !counted}
		if second != nil {
			plans[i].schedules, plans[i].rules = s.schedules.add(second[i][0]), s.rules.add(second[i][1])
		}
	}
	return plans
}

// countEach counts the same ranges of each queue in one call. If that fails, the counts are zero.
func (s *scrape) countEach(ctx context.Context, names []string, rangesOf func(layout.Keys) []backend.Range) (byQueue [][]int64, ok bool) {
	var ranges []backend.Range
	for _, name := range names {
		ranges = append(ranges, rangesOf(layout.NewKeys(s.prefix, name))...)
	}
	counts, err := s.checked.Count(ctx, ranges...)
	if ok = s.succeeded(err); !ok {
		counts = make([]int64, len(ranges))
	}
	return slices.Collect(slices.Chunk(counts, len(ranges)/len(names))), ok
}

// add counts more names as found, and returns how many of them may have a label.
func (t *tally) add(count int64) int {
	free := max(0, maxNames-t.found)
	t.found += int(count)
	return min(free, int(count))
}

func (s *scrape) readQueue(ctx context.Context, plan queuePlan) error {
	q, err := delayqueue.New(s.store, plan.name, delayqueue.Options{Prefix: s.prefix})
	if err != nil {
		return err
	}
	defer q.Close()
	stats, err := q.Stats(ctx)
	if err != nil {
		return err
	}
	s.reportStats(stats)
	return errors.Join(s.readDropped(ctx, plan), s.readCursors(ctx, q, plan.cursors), s.readSchedules(ctx, q, plan.schedules), s.readRules(ctx, plan))
}

func (s *scrape) readDropped(ctx context.Context, plan queuePlan) error {
	var dropped layout.Dropped
	if plan.mayHaveDropped {
		entries, _, err := s.checked.Get(ctx, backend.Ref{Key: layout.NewKeys(s.prefix, plan.name).Dropped})
		if err != nil {
			return err
		}
		dropped = layout.DecodeDropped(entries[0].Value)
	}
	s.reportDropped(plan.name, dropped.Tasks)
	return nil
}

func (s *scrape) readCursors(ctx context.Context, q *delayqueue.Queue, most int) error {
	if most == 0 {
		return nil
	}
	cursors, err := q.Cursors(ctx)
	for _, cursor := range cursors[:min(len(cursors), most)] {
		s.reportCursor(cursor)
	}
	return err
}

func (s *scrape) readSchedules(ctx context.Context, q *delayqueue.Queue, most int) error {
	if most == 0 {
		return nil
	}
	for schedule, err := range q.Schedules(ctx) {
		if err != nil {
			return err
		}
		s.reportSchedule(schedule)
		if most--; most == 0 {
			break
		}
	}
	return nil
}

// succeeded reports whether a read had no error, and remembers it if it had one.
func (s *scrape) succeeded(err error) bool {
	s.failed = s.failed || err != nil
	return err == nil
}
