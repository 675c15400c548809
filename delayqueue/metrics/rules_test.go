package metrics_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/readtest"
)

func TestGroupsAreReportedByRule(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMonitor(t, memory.New())
		q := m.queue("q")
		if err := errors.Join(
			q.SetGroup(t.Context(), delayqueue.GroupRule{Pattern: "租户:*", Concurrency: 2, Rate: 50}),
			q.SetGroup(t.Context(), delayqueue.GroupRule{Pattern: "order:*", Ordered: true}),
			q.PauseGroup(t.Context(), "old:*"),
		); err != nil {
			t.Fatal(err)
		}
		for _, group := range []string{"租户:acme", "租户:zeta", "unruled", ""} {
			must(q.Enqueue(t.Context(), delayqueue.Request{Group: group}))
		}
		time.Sleep(5 * time.Second)
		for range 4 {
			must(q.Receive(t.Context(), delayqueue.ReceiveOptions{Wait: time.Second}))
		}
		const tenants, orders = `{queue="q",rule="租户:*"} `, `{queue="q",rule="order:*"} `
		text := m.shows(
			"rule_attempts_started_total"+tenants+"2\n", "rule_lateness_seconds_sum"+tenants+"10\n", "rule_running"+tenants+"2\n",
			"rule_concurrency_limit"+tenants+"2\n", "rule_rate_limit"+tenants+"50\n", "rule_paused"+tenants+"0", "rule_ordered"+tenants+"0",
			"rule_concurrency_limit"+orders+"1\n", "rule_ordered"+orders+"1", "rule_running"+orders+"0",
			`rule_paused{queue="q",rule="old:*"} 1`, `lateness_seconds_count{queue="q"} 4`, `unreported{what="rules"} 0`)
		for _, unwanted := range []string{"acme", "unruled", `rule=""`, `limit{queue="q",rule="old:*"}`} {
			if strings.Contains(text, unwanted) {
				t.Errorf("%s is in:\n%s", unwanted, text)
			}
		}
	})
}

func TestLabelsOfRulesAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMonitor(t, memory.New())
		for _, name := range []string{"a", "b"} {
			q := m.queue(name)
			for i := range 501 {
				if err := q.SetGroup(t.Context(), delayqueue.GroupRule{Pattern: fmt.Sprint(i)}); err != nil {
					t.Fatal(err)
				}
				must(q.Enqueue(t.Context(), delayqueue.Request{Group: fmt.Sprint(i)}))
			}
			for left := 501; left > 0; {
				left -= len(must(q.Receive(t.Context(), delayqueue.ReceiveOptions{Max: 100, Wait: time.Second})))
			}
		}
		text := m.shows(`unreported{what="rules"} 2`+"\n", `rule_attempts_started_total{queue="b",rule="*other*"} 2`+"\n")
		if n := strings.Count(text, "\ndelayq_rule_paused{"); n != 1000 {
			t.Errorf("%d rules are reported", n)
		}
	})
}

func TestClaimsAreReadOnlyForRulesAndUpToALimit(t *testing.T) {
	meter := &readtest.Meter{Store: memory.New()}
	m := newMonitor(t, meter)
	plant(t, meter, 10_500, func(i int) string { return keysOf("q").Run.Key(fmt.Sprint(i)) })
	m.shows(`tasks{queue="q",state="running"} 10500`)
	without := meter.Take().Keys
	if without > 2000 {
		t.Errorf("with no rules a scrape listed %d keys", without)
	}

	if err := m.queue("q").SetGroup(t.Context(), delayqueue.GroupRule{Pattern: "*"}); err != nil {
		t.Fatal(err)
	}
	if text := m.shows(`rule_paused{queue="q",rule="*"} 0`); strings.Contains(text, "delayq_rule_running") {
		t.Errorf("a part of the claims is reported as all:\n%s", text)
	}
	if keys := meter.Take().Keys; keys > without+10_010 {
		t.Errorf("a scrape listed %d keys", keys)
	}
}
