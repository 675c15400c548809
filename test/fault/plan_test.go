//go:build unix

package main

import (
	"slices"
	"strings"
	"testing"
)

var someFaults = []fault{
	{name: "kill", target: onConsumers},
	{name: "freeze", target: onConsumers},
	{name: "cut", target: onLinks},
	{name: "restore", target: onEverything},
}

func firstSteps(seed uint64, count int) (steps []step) {
	for next := range plan(someFaults, seed) {
		if steps = append(steps, next); len(steps) == count {
			break
		}
	}
	return steps
}

func TestTheSeedDecidesThePlan(t *testing.T) {
	same := func(a, b step) bool { return a.seed == b.seed && a.String() == b.String() }
	if !slices.EqualFunc(firstSteps(1, 50), firstSteps(1, 50), same) {
		t.Error("one seed gave two plans")
	}
	if slices.EqualFunc(firstSteps(1, 50), firstSteps(2, 50), same) {
		t.Error("two seeds gave one plan")
	}
}

func TestTheFirstPassRunsEachKindAlone(t *testing.T) {
	var got []string
	for _, s := range firstSteps(1, len(someFaults)) {
		got = append(got, s.String())
	}
	slices.Sort(got)
	if want := []string{"cut", "freeze", "kill", "restore"}; !slices.Equal(got, want) {
		t.Errorf("the first pass is %q, want %q", got, want)
	}
}

func TestPairsHaveDifferentTargets(t *testing.T) {
	pairs := slices.DeleteFunc(firstSteps(1, 200), func(s step) bool { return len(s.faults) == 1 })
	if len(pairs) == 0 {
		t.Fatal("no faults overlap")
	}
	for _, s := range pairs {
		if s.faults[0].target&s.faults[1].target != 0 {
			t.Errorf("%v share a target", s)
		}
	}
}

func TestChoose(t *testing.T) {
	chosen, err := choose(someFaults, []string{"cut"})
	if err != nil || !slices.Equal(names(chosen), []string{"cut"}) {
		t.Errorf("choosing cut gave %q, %v", names(chosen), err)
	}
	if _, err := choose(someFaults, []string{"cat"}); err == nil || !strings.Contains(err.Error(), "kill, freeze, cut") {
		t.Errorf("choosing cat gave %v, want an error that lists the kinds", err)
	}
}
