package metrics

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/ledger"
)

// There may be millions of groups, so their metrics are labelled by the pattern of their rule.

// otherRules is the label past the limit. No rule can have that pattern.
const otherRules = "*other*"

var (
	ruleConcurrency = describe("rule_concurrency_limit", "The most attempts that each of a rule's groups may have at work, or 0 for no limit.", "queue", "rule")
	ruleRate        = describe("rule_rate_limit", "The most attempts that each of a rule's groups may start in a second, or 0 for no limit.", "queue", "rule")
	ruleOrdered     = describe("rule_ordered", "1 if a rule's groups are ordered.", "queue", "rule")
	rulePaused      = describe("rule_paused", "1 if the groups that match a pattern are paused by it.", "queue", "rule")
	ruleRunning     = describe("rule_running", "Running tasks that were claimed under a rule, in all its groups.", "queue", "rule")
)

// ruleActivity counts the attempts that this process starts under each rule.
type ruleActivity struct {
	started  *prometheus.CounterVec
	lateness *prometheus.HistogramVec

	mu       sync.Mutex
	labelled map[queueRule]bool // those that have a label of their own
}

type queueRule struct{ queue, pattern string }

func newRuleActivity() *ruleActivity {
	labels := []string{"queue", "rule"}
	return &ruleActivity{
		started: prometheus.NewCounterVec(prometheus.CounterOpts{
			Name: "delayq_rule_attempts_started_total", Help: "Attempts that were claimed under a rule.",
		}, labels),
		lateness: prometheus.NewHistogramVec(prometheus.HistogramOpts{
			Name: "delayq_rule_lateness_seconds", Help: "Time from an attempt's due time to its claim under a rule.", Buckets: secondsBuckets,
		}, labels),
		labelled: make(map[queueRule]bool),
	}
}

func (r *ruleActivity) attemptStarted(queue string, claim layout.Claim) {
	if claim.Rule == "" {
		return
	}
	rule := r.labelOf(queueRule{queue, strings.ToValidUTF8(claim.Rule, "?")}) // a damaged label would panic
	r.started.WithLabelValues(queue, rule).Inc()
	r.lateness.WithLabelValues(queue, rule).Observe(secondsBetween(claim.Due, claim.Started))
}

// labelOf returns a rule's label, and gives it one of its own if any is left.
func (r *ruleActivity) labelOf(rule queueRule) string {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.labelled[rule] && len(r.labelled) >= maxNames {
		return otherRules
	}
	r.labelled[rule] = true
	return rule.pattern
}

func (s *scrape) readRules(ctx context.Context, plan queuePlan) error {
	if plan.rules == 0 {
		return nil
	}
	l := ledger.New(s.store, layout.NewKeys(s.prefix, plan.name), ledger.Options{})
	defer l.Close()
	rules, err := l.Rules(ctx)
	if err != nil {
		return err
	}
	claims, more, err := l.Claims(ctx)
	if err != nil {
		return err
	}
	running := make(map[string]float64)
	for _, claim := range claims {
		running[claim.Rule]++
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	patterns := slices.Sorted(maps.Keys(rules.ByPattern))
	for _, pattern := range patterns[:min(len(patterns), plan.rules)] {
		s.rules.reported++
		rule := rules.ByPattern[pattern]
		s.gauge(rulePaused, flag(rule.Paused), plan.name, pattern)
		if rule.PauseOnly {
			continue
		}
		s.gauge(ruleConcurrency, max(float64(rule.Concurrency), flag(rule.Ordered)), plan.name, pattern)
		s.gauge(ruleRate, rule.Rate, plan.name, pattern)
		s.gauge(ruleOrdered, flag(rule.Ordered), plan.name, pattern)
		if !more { // or else the count would be too low
			s.gauge(ruleRunning, running[pattern], plan.name, pattern)
		}
	}
	return nil
}
