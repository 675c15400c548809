package metrics

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/delayq/delayq/delayqueue"
)

// surveyTimeout is inside Prometheus' default of ten seconds for a scrape.
const surveyTimeout = 8 * time.Second

// surveyed has every description that describe has made.
var surveyed []*prometheus.Desc

func describe(name, help string, labels ...string) *prometheus.Desc {
	desc := prometheus.NewDesc("delayq_"+name, help, labels, nil)
	surveyed = append(surveyed, desc)
	return desc
}

var (
	storeUp    = describe("store_up", "1 if the scrape read all that it asked of the store.")
	storeUsed  = describe("store_used_bytes", "The space that the store's keys and history take.")
	storeQuota = describe("store_quota_bytes", "The space at which the store refuses writes.")
	unreported = describe("unreported", "Queues, schedules or cursors that are left out, to bound the labels.", "what")

	tasks         = describe("tasks", "Tasks in the store.", "queue", "state")
	oldestReady   = describe("oldest_ready_seconds", "How overdue the longest-waiting task is, or 0.", "queue")
	paused        = describe("paused", "1 if the queue is paused.", "queue")
	consumers     = describe("consumers", "Consumers that lead or stand by.", "queue")
	leaderChanges = describe("leader_changes_total", "Scrapes that found another leader than the last one seen.", "queue")

	ticksNotRun     = describe("schedule_ticks_not_run_total", "Ticks that made no task: missed, overlapping or paused.", "queue", "schedule")
	lastMissed      = describe("schedule_last_missed_timestamp_seconds", "The latest of the recent ticks that were missed, or 0.", "queue", "schedule")
	scheduleOverdue = describe("schedule_overdue_seconds", "How long ago the next tick was due, or 0.", "queue", "schedule")

	cursorBehind    = describe("cursor_behind_revisions", "How far a named watcher is behind the store.", "queue", "cursor")
	cursorCompacted = describe("cursor_compacted", "1 if the store has dropped a named watcher's next revision.", "queue", "cursor")
)

// survey reads the state of a store at each scrape.
type survey struct {
	store   *observedStore
	options Options

	mu      sync.Mutex // held for a whole scrape, so that scrapes do not pile onto the store
	leaders map[string]reign
}

// reign is a queue's last known leader, and how many came before it.
type reign struct {
	leader  string
	changes float64
}

func newSurvey(store *observedStore, options Options) *survey {
	options.Queues = slices.Compact(slices.Sorted(slices.Values(options.Queues)))
	return &survey{store: store, options: options, leaders: make(map[string]reign)}
}

func (s *survey) collect(ch chan<- prometheus.Metric) {
	ctx, cancel := context.WithTimeout(context.Background(), surveyTimeout)
	defer cancel()
	s.mu.Lock()
	defer s.mu.Unlock()
	one := scrape{survey: s, ch: ch, seen: make(map[string]int)}
	one.gauge(storeUp, flag(one.readStore(ctx) == nil))
}

// scrape is one reading.
type scrape struct {
	*survey
	ch chan<- prometheus.Metric
	// seen counts the schedules and the cursors.
	seen map[string]int
}

func (s scrape) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	s.send(prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, labels...))
}

func (s scrape) counter(desc *prometheus.Desc, value float64, labels ...string) {
	s.send(prometheus.NewConstMetric(desc, prometheus.CounterValue, value, labels...))
}

// send drops a metric whose name in the store is damaged, and makes no label.
func (s scrape) send(metric prometheus.Metric, err error) {
	if err == nil {
		s.ch <- metric
	}
}

func (s scrape) readStore(ctx context.Context) (err error) {
	names := s.options.Queues
	if len(names) == 0 {
		if names, err = delayqueue.Queues(ctx, s.store, delayqueue.Options{Prefix: s.options.Prefix}); err != nil {
			return err
		}
	}
	if space, err := s.store.Space(ctx); err == nil && space.Quota > 0 {
		s.gauge(storeUsed, float64(space.Live))
		s.gauge(storeQuota, float64(space.Quota))
	}
	reported := names[:min(len(names), maxQueues)]
	for name := range s.leaders {
		if !slices.Contains(reported, name) {
			delete(s.leaders, name)
		}
	}
	for _, name := range reported {
		if err := s.readQueue(ctx, name); err != nil {
			return err
		}
	}
	s.gauge(unreported, float64(len(names)-len(reported)), "queues")
	for _, what := range []string{"schedules", "cursors"} {
		s.gauge(unreported, float64(max(0, s.seen[what]-maxNames)), what)
	}
	return nil
}

func (s scrape) readQueue(ctx context.Context, name string) error {
	q, err := delayqueue.New(s.store, name, delayqueue.Options{Prefix: s.options.Prefix})
	if err != nil {
		return err
	}
	defer q.Close()
	stats, err := q.Stats(ctx)
	if err != nil {
		return err
	}
	s.reportStats(stats)
	for schedule, err := range q.Schedules(ctx) {
		if err != nil {
			return err
		}
		s.reportSchedule(schedule)
	}
	cursors, err := q.Cursors(ctx)
	for _, c := range cursors {
		if s.seen["cursors"]++; s.seen["cursors"] <= maxNames {
			s.gauge(cursorBehind, float64(c.Behind), name, c.Name)
			s.gauge(cursorCompacted, flag(c.Compacted), name, c.Name)
		}
	}
	return err
}

func (s scrape) reportStats(stats delayqueue.Stats) {
	for state, count := range map[delayqueue.State]int64{
		delayqueue.StateScheduled: stats.Scheduled, delayqueue.StateReady: stats.Ready, delayqueue.StateRunning: stats.Running,
		delayqueue.StateDone: stats.Done, delayqueue.StateCancelled: stats.Cancelled, delayqueue.StateDead: stats.Dead,
	} {
		s.gauge(tasks, float64(count), stats.Queue, string(state))
	}
	s.gauge(oldestReady, secondsSince(stats.OldestReady), stats.Queue)
	s.gauge(paused, flag(stats.Paused), stats.Queue)

	known, active := s.leaders[stats.Queue], 0.0
	for _, consumer := range stats.Consumers {
		active += flag(consumer.Status != delayqueue.StatusDraining)
		if consumer.Status == delayqueue.StatusLeader && consumer.ID != known.leader {
			known = reign{consumer.ID, known.changes + flag(known.leader != "")}
		}
	}
	s.leaders[stats.Queue] = known
	s.gauge(consumers, active, stats.Queue)
	s.counter(leaderChanges, known.changes, stats.Queue)
}

func (s scrape) reportSchedule(schedule *delayqueue.ScheduleInfo) {
	if s.seen["schedules"]++; s.seen["schedules"] > maxNames {
		return
	}
	var missed, overdue float64
	for _, skip := range schedule.Skips {
		if skip.Reason == delayqueue.SkipMissed {
			missed = float64(skip.Last.Unix())
		}
	}
	if len(schedule.Next) > 0 {
		overdue = secondsSince(schedule.Next[0])
	}
	s.counter(ticksNotRun, float64(schedule.NotRun), schedule.Queue, schedule.Name)
	s.gauge(lastMissed, missed, schedule.Queue, schedule.Name)
	s.gauge(scheduleOverdue, overdue, schedule.Queue, schedule.Name)
}

// secondsSince is zero for no time, and for one that is ahead.
func secondsSince(t time.Time) float64 {
	return flag(!t.IsZero()) * max(0, time.Since(t).Seconds())
}

func flag(set bool) float64 {
	if set {
		return 1
	}
	return 0
}
