//go:build unix

package main

import (
	"fmt"
	"iter"
	"math/rand/v2"
	"slices"
	"strings"
)

// step is one fault, or two that overlap.
type step struct {
	faults []fault
	seed   uint64
}

func (s step) String() string { return strings.Join(names(s.faults), " + ") }

// plan yields steps for ever, in passes that shuffle every kind of fault. In the
// first pass each runs alone. Later, half of them get a partner if one fits.
func plan(faults []fault, seed uint64) iter.Seq[step] {
	return func(yield func(step) bool) {
		random := rand.New(rand.NewPCG(seed, 0))
		for pass := 0; ; pass++ {
			for _, i := range random.Perm(len(faults)) {
				next := step{faults: []fault{faults[i]}, seed: random.Uint64()}
				partners := slices.DeleteFunc(slices.Clone(faults), func(f fault) bool { return f.target&faults[i].target != 0 })
				if pass > 0 && len(partners) > 0 && random.IntN(2) == 0 {
					next.faults = append(next.faults, partners[random.IntN(len(partners))])
				}
				if !yield(next) {
					return
				}
			}
		}
	}
}

// choose returns the faults that are wanted, or all if none is named.
func choose(faults []fault, wanted []string) ([]fault, error) {
	known := names(faults)
	for _, name := range wanted {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("no fault is called %q; choose from %s", name, strings.Join(known, ", "))
		}
	}
	return slices.DeleteFunc(slices.Clone(faults), func(f fault) bool {
		return len(wanted) > 0 && !slices.Contains(wanted, f.name)
	}), nil
}

func names(faults []fault) []string {
	names := make([]string, len(faults))
	for i, f := range faults {
		names[i] = f.name
	}
	return names
}
