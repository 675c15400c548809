package workload

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

// The kinds of group, by the start of their names. The last has no rule.
const (
	limited = "tenant/"
	rated   = "api/"
	ordered = "order/"
	unruled = "free 100%/"
)

var groupKinds = []string{limited, rated, ordered, unruled}

// ruleChoices are what the rules are changed between. A producer starts with the first usualRules.
var ruleChoices = []delayqueue.GroupRule{
	{Pattern: limited + "*", Concurrency: 2},
	{Pattern: rated + "*", Rate: 5},
	{Pattern: ordered + "*", Ordered: true},

	{Pattern: limited + "*", Concurrency: 1},
	{Pattern: limited + "*", Concurrency: 3, Rate: 10},
	{Pattern: limited + "0", Concurrency: 1},
	{Pattern: rated + "*", Rate: 60},
	{Pattern: rated + "0*", Rate: 4, Concurrency: 2},
	{Pattern: ordered + "*", Ordered: true, Rate: 20},
	{Pattern: ordered + "0", Concurrency: 2},
}

const usualRules = 3

// closerPatterns are those of the rules that are also deleted.
var closerPatterns = []string{limited + "0", rated + "0*", ordered + "0"}

// anyGroup returns the name of a group. Some are the start of another's, up to a slash.
func (p Profile) anyGroup(dice *rand.Rand) string {
	n := dice.IntN(p.Groups)
	return fmt.Sprint(groupKinds[dice.IntN(len(groupKinds))], n/2, []string{"", "/eu"}[n%2])
}

// groupBurst is some tasks of one group, most of which fall due at one time, so that they meet its limits.
type groupBurst struct {
	group string
	due   time.Time
}

// planBurst decides on the tasks that follow a number. It returns nothing if they have no group.
func (a Actor) planBurst(after uint64) groupBurst {
	dice := a.dice(^after)
	if a.Profile.Groups == 0 || dice.IntN(4) == 0 {
		return groupBurst{}
	}
	return groupBurst{a.Profile.anyGroup(dice), a.now().Add(upTo(dice, maxDelay)).Truncate(dueStep)}
}

// changeRules sets the usual rules. Then, until ctx ends, it takes a burst and races its claims with
// a change of the rules or a pause. Its calls may fail: the checker goes by the rules that were stored.
func (a Actor) changeRules(ctx context.Context, q *delayqueue.Queue, bursts <-chan groupBurst) {
	for _, rule := range ruleChoices[:usualRules] {
		_ = q.SetGroup(ctx, rule)
	}
	_ = resumeGroups(ctx, q) // the producer before may have been killed in a pause
	for dice := a.dice(0); ; {
		var next groupBurst
		select {
		case next = <-bursts:
		case <-ctx.Done():
		}
		if !sleep(ctx, next.due.Sub(a.now())-upTo(dice, 10*time.Millisecond)) {
			return
		}
		switch dice.IntN(6) {
		case 0:
			_ = q.DeleteGroup(ctx, closerPatterns[dice.IntN(len(closerPatterns))])
		case 1, 2:
			kind, _, _ := strings.Cut(next.group, "/")
			_ = q.PauseGroup(ctx, []string{"*", kind + "/*", next.group}[dice.IntN(3)])
			sleep(ctx, upTo(dice, time.Second/2))
			_ = resumeGroups(ctx, q)
		default:
			_ = q.SetGroup(ctx, ruleChoices[dice.IntN(len(ruleChoices))])
		}
	}
}

func resumeGroups(ctx context.Context, q *delayqueue.Queue) error {
	rules, err := q.GroupRules(ctx)
	for _, rule := range rules {
		if err == nil && rule.Paused {
			err = q.ResumeGroup(ctx, rule.Pattern)
		}
	}
	return err
}
