package metrics

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/sync/singleflight"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
)

const (
	// surveyTimeout is inside Prometheus' default of ten seconds for a scrape.
	surveyTimeout = 8 * time.Second
	// answerTimeout is for the first read. It lets even a scrape of five seconds report a
	// frozen store, where a scrape that timed out would blame this process.
	answerTimeout = 3 * time.Second
)

// surveyed has every description that describe has made.
var surveyed []*prometheus.Desc

func describe(name, help string, labels ...string) *prometheus.Desc {
	desc := prometheus.NewDesc("delayq_"+name, help, labels, nil)
	surveyed = append(surveyed, desc)
	return desc
}

var (
	storeUp        = describe("store_up", "1 if the store answered a read of one key.")
	scrapeComplete = describe("scrape_complete", "1 if the scrape read all that it asked of the store.")
	storeUsed      = describe("store_used_bytes", "The space that the store's keys and history take.")
	storeQuota     = describe("store_quota_bytes", "The space at which the store refuses writes.")
	unreported     = describe("unreported", "Queues, schedules, cursors or rules that are left out, to bound the labels or because a read failed.", "what")

	tasks         = describe("tasks", "Tasks in the store.", "queue", "state")
	oldestReady   = describe("oldest_ready_seconds", "How overdue the longest-waiting task is, or 0.", "queue")
	paused        = describe("paused", "1 if the queue is paused.", "queue")
	consumers     = describe("consumers", "Consumers that lead or stand by.", "queue")
	droppedTasks  = describe("dropped_tasks_total", "Done and cancelled tasks that were deleted early for lack of space.", "queue")
	leaderChanges = describe("leader_changes_total", "Scrapes that found another leader than the last one seen.", "queue")

	ticksNotRun     = describe("schedule_ticks_not_run_total", "Ticks that made no task: missed, overlapping or paused.", "queue", "schedule")
	lastMissed      = describe("schedule_last_missed_timestamp_seconds", "The latest of the recent ticks that were missed, or 0.", "queue", "schedule")
	scheduleOverdue = describe("schedule_overdue_seconds", "How long ago the next tick was due, or 0.", "queue", "schedule")

	cursorBehind    = describe("cursor_behind_revisions", "How far a named watcher is behind the store.", "queue", "cursor")
	cursorCompacted = describe("cursor_compacted", "1 if the store has dropped a named watcher's next revision.", "queue", "cursor")
)

// survey reads the state of a store at each scrape.
type survey struct {
	store  *observedStore
	prefix string
	// chosen are the queues to read, in order, or none for those in the store.
	chosen []string

	// scrapes runs one at a time. Those that overlap share a reading, so that they
	// neither pile onto the store nor use up their time in waiting for each other.
	scrapes singleflight.Group
	finder  ledger.QueueFinder
	leaders map[string]leadership
}

// leadership is a queue's last known leader, and how many came before it.
type leadership struct {
	leader  string
	changes float64
}

func newSurvey(store *observedStore, prefix string, queues []string) *survey {
	chosen := slices.Compact(slices.Sorted(slices.Values(queues)))
	return &survey{store: store, prefix: prefix, chosen: chosen, leaders: make(map[string]leadership)}
}

func (s *survey) collect(ch chan<- prometheus.Metric) {
	metrics, _, _ := s.scrapes.Do("", func() (any, error) {
		ctx, cancel := context.WithTimeout(context.Background(), surveyTimeout)
		defer cancel()
		return newScrape(s).run(ctx), nil
	})
	for _, metric := range metrics.([]prometheus.Metric) {
		ch <- metric
	}
}

func (s *survey) forgetLeadersExcept(queues []string) {
	maps.DeleteFunc(s.leaders, func(queue string, _ leadership) bool { return !slices.Contains(queues, queue) })
}

func (s *scrape) gauge(desc *prometheus.Desc, value float64, labels ...string) {
	s.add(prometheus.NewConstMetric(desc, prometheus.GaugeValue, value, labels...))
}

func (s *scrape) counter(desc *prometheus.Desc, value float64, labels ...string) {
	s.add(prometheus.NewConstMetric(desc, prometheus.CounterValue, value, labels...))
}

// add drops a metric whose name in the store is damaged, and makes no label.
func (s *scrape) add(metric prometheus.Metric, err error) {
	if err == nil {
		s.metrics = append(s.metrics, metric)
	}
}

func (s *scrape) reportStats(stats delayqueue.Stats) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queues.reported++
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
			known = leadership{consumer.ID, known.changes + flag(known.leader != "")}
		}
	}
	s.leaders[stats.Queue] = known
	s.gauge(consumers, active, stats.Queue)
	s.counter(leaderChanges, known.changes, stats.Queue)
}

func (s *scrape) reportDropped(queue string, tasks int64) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counter(droppedTasks, float64(tasks), queue)
}

func (s *scrape) reportCursor(c delayqueue.Cursor) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cursors.reported++
	s.gauge(cursorBehind, float64(c.Behind), c.Queue, c.Name)
	s.gauge(cursorCompacted, flag(c.Compacted), c.Queue, c.Name)
}

func (s *scrape) reportSchedule(schedule *delayqueue.ScheduleInfo) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.schedules.reported++
	var missed, overdue float64
	for _, skip := range schedule.Skips {
		if skip.Reason == delayqueue.SkipMissed {
			missed = float64(skip.Last.Unix())
		}
	}
	if len(schedule.Next) > 0 {
		overdue = secondsSince(schedule.Next[0].Add(schedule.Offset))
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
