package embedded

import (
	"slices"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
)

const mib = 1 << 20

var rules = policy{history: 100 * time.Hour, quota: 1024 * mib}

func space(used, live int64) backend.Space { return backend.Space{Used: used * mib, Live: live * mib} }

func TestCompactTo(t *testing.T) {
	for name, row := range map[string]struct {
		reading
		want int64
	}{
		"young and small":         {reading{Space: space(100, 100)}, 0},
		"old":                     {reading{Space: space(100, 100), expired: 1100}, 1100},
		"old and dropped already": {reading{Space: space(100, 100), expired: 1000}, 0},
		"a large, empty file":     {reading{Space: space(1000, 512), full: true, rested: time.Hour}, 0},
		"past half":               {reading{Space: space(513, 513)}, 1502},
		"past half and older":     {reading{Space: space(513, 513), expired: 1900}, 1900},
		"three quarters":          {reading{Space: space(768, 768)}, 1834},
		"nearly full":             {reading{Space: space(900, 900)}, 2000},
		"just compacted":          {reading{Space: space(780, 768), lastLive: 760 * mib}, 0},
		"grown since":             {reading{Space: space(780, 768), lastLive: 700 * mib}, 1834},
		"rested since":            {reading{Space: space(780, 768), lastLive: 768 * mib, rested: time.Minute}, 1834},
		"full, just compacted":    {reading{Space: space(1030, 1030), lastLive: 1030 * mib, full: true}, 0},
		"full, rested":            {reading{Space: space(1030, 1030), lastLive: 1030 * mib, full: true, rested: time.Second}, 2000},
	} {
		row.compacted, row.revision = 1000, 2000
		if got := rules.compactTo(row.reading); got != row.want {
			t.Errorf("%s: compact to %d, want %d", name, got, row.want)
		}
	}
	if got := rules.compactTo(reading{Space: space(1030, 1030), compacted: 7, revision: 7}); got != 0 {
		t.Errorf("with no history: compact to %d", got)
	}
}

func TestCompactToWhenSpaceIsTight(t *testing.T) {
	for name, row := range map[string]struct {
		live, expiredIfTight int64
		lastTook, rested     time.Duration
		want                 int64
	}{
		"not tight":               {640, 1990, 0, time.Second, 0},
		"tight":                   {641, 1990, 0, time.Second, 1990},
		"only young history":      {641, 1000, 0, time.Second, 0},
		"just compacted":          {641, 1990, 0, time.Second / 4, 0},
		"after a slow compaction": {641, 1990, 5 * time.Second, 19 * time.Second, 0},
		"rested after a slow one": {641, 1990, 5 * time.Second, 20 * time.Second, 1990},
	} {
		got := rules.compactTo(reading{
			Space: space(700, row.live), compacted: 1000, revision: 2000, expiredIfTight: row.expiredIfTight,
			lastLive: row.live * mib, lastTook: row.lastTook, rested: row.rested,
		})
		if got != row.want {
			t.Errorf("%s: compact to %d, want %d", name, got, row.want)
		}
	}
}

func TestDefragmentAndDisarm(t *testing.T) {
	for name, row := range map[string]struct {
		reading
		defragment, disarm bool
	}{
		"little to gain":            {reading{Space: space(40, 1)}, false, false},
		"mostly empty":              {reading{Space: space(400, 50)}, true, false},
		"free pages will be reused": {reading{Space: space(520, 260)}, false, false},
		"near the quota":            {reading{Space: space(800, 600)}, true, false},
		"near the quota and dense":  {reading{Space: space(800, 750)}, false, false},
		"full, with a little free":  {reading{Space: space(1024, 980), full: true}, true, false},
		"full of live data":         {reading{Space: space(1024, 1020), full: true}, false, false},
		"full, but with room":       {reading{Space: space(980, 980), full: true}, false, true},
	} {
		if defragment, disarm := rules.shouldDefragment(row.reading), rules.shouldDisarm(row.reading); defragment != row.defragment || disarm != row.disarm {
			t.Errorf("%s: defragment %t and disarm %t, want %t and %t", name, defragment, disarm, row.defragment, row.disarm)
		}
	}
}

func TestMarks(t *testing.T) {
	at := func(minute, revision int64) mark { return mark{At: time.Unix(60*minute, 0), Revision: revision} }
	first, second := at(0, 10), at(60, 20)
	for name, row := range map[string]struct {
		present   mark
		compacted int64
		want      marks
	}{
		"too soon":       {at(119, 30), 0, marks{first, second}},
		"due":            {at(120, 30), 0, marks{first, second, at(120, 30)}},
		"idle":           {at(999, 20), 0, marks{first, second}},
		"compacted":      {at(61, 20), 20, marks{second}},
		"restored":       {at(120, 15), 0, marks{first, at(120, 15)}},
		"clock set back": {at(30, 30), 0, marks{first}},
	} {
		if got, _ := (marks{first, second}).with(row.present, row.compacted, rules.history); !slices.Equal(got, row.want) {
			t.Errorf("%s: got %v, want %v", name, got, row.want)
		}
	}
	for minute, want := range map[int64]int64{-1: 0, 0: 10, 59: 10, 60: 20} {
		if got := (marks{first, second}).expired(time.Unix(60*minute, 0)); got != want {
			t.Errorf("by minute %d: revision %d has expired, want %d", minute, got, want)
		}
	}
	if got := (marks{first, second, at(120, 30)}).since(time.Unix(60*61, 0)); !slices.Equal(got, marks{second, at(120, 30)}) {
		t.Errorf("since minute 61: got %v", got)
	}
}
