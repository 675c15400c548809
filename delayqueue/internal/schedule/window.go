package schedule

import (
	"time"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// longestGapYears is the longest wait for a date that does come, such as a Monday on 29 February.
const longestGapYears = 40

// after returns the first tick after a time that is between the start and the end, or zero.
func (s Schedule) after(t layout.Time) layout.Time {
	from := max(t, s.Details.Start-1).Std()
	next := layout.TimeOf(s.Expr.Next(from))
	// An extended schedule with no next tick has ended, so look on past the ten years of one search.
	for years := 10; next == 0 && s.Extended && years < longestGapYears; years += 10 {
		next = layout.TimeOf(s.Expr.Next(from.AddDate(years, 0, 0)))
	}
	if end := s.Details.End; end != 0 && next > end {
		return 0
	}
	return next
}

// last returns the last n ticks after a time and up to another, and how many there are in all.
// Its callers begin at Next, so only the end needs checking.
func (s Schedule) last(after, until layout.Time, n int) (ticks []time.Time, total int64) {
	if end := s.Details.End; end != 0 {
		until = min(until, end)
	}
	return s.Expr.Last(after.Std(), until.Std(), n)
}

// Ended reports whether the schedule will make no more tasks, even if it is resumed.
func (s Schedule) Ended(now layout.Time) bool {
	return s.Extended && (s.Next == 0 || s.Paused && s.after(now) == 0)
}

// NextTicks returns up to n ticks from Next on. A paused schedule has none.
func (s Schedule) NextTicks(n int) (ticks []time.Time) {
	for tick := s.indexEntry().Time(); tick != 0 && len(ticks) < n; tick = s.after(tick) {
		ticks = append(ticks, tick.Std())
	}
	return ticks
}
