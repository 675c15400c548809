package history_test

import (
	"slices"
	"testing"
	"time"

	"github.com/delayq/delayq/test/fault/internal/history"
)

func TestEachPromiseOfASmallStoreCanBeBroken(t *testing.T) {
	finished := time.Unix(1000, 0)
	for name, c := range map[string]struct {
		bytes  int64
		end    string
		age    time.Duration
		breaks []history.Promise
	}{
		"dropped after a minute":   {200, "done", time.Minute, nil},
		"done, dropped early":      {200, "done", 59 * time.Second, []history.Promise{history.KeptAMinute}},
		"cancelled, dropped early": {200, "cancelled", 59 * time.Second, []history.Promise{history.KeptAMinute}},
		"dead, dropped":            {200, "dead", time.Hour, []history.Promise{history.DeadAreKept}},
		"too little admitted":      {199, "done", time.Minute, []history.Promise{history.FinishedMakeRoom}},
	} {
		put := func(event string) history.Entry {
			value := history.Value{Event: event, At: finished.UnixNano()}
			return history.Entry{Change: &history.Change{Folder: "task", ID: "a", Value: value, PayloadBytes: c.bytes}}
		}
		deletion := history.Entry{At: finished.Add(c.age), Change: &history.Change{Folder: "task", ID: "a", Deleted: true}}
		report := history.CheckQuota([]history.Entry{put("enqueued"), put(c.end), deletion}, history.Quota{Bytes: 100, Multiple: 2})
		if !slices.EqualFunc(report.Violations, c.breaks, func(v history.Violation, p history.Promise) bool { return v.Promise == p }) {
			t.Errorf("%s gives %v, want %q", name, report.Violations, c.breaks)
		}
	}
}
