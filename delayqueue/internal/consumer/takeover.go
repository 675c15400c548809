package consumer

import (
	"time"

	"github.com/delayq/delayq/delayqueue/internal/consumer/membership"
)

const (
	// forgetReplacedAfter is how long a consumer remembers that it was replaced.
	forgetReplacedAfter = 24 * time.Hour
	maxDoublings        = 12
)

// replacements counts the times that a consumer was replaced although it was alive.
type replacements struct {
	count int
	last  time.Time
}

func (r *replacements) add() {
	if time.Since(r.last) >= forgetReplacedAfter {
		r.count = 0
	}
	r.count, r.last = r.count+1, time.Now()
}

// probeTimeout returns a function that says how long a leader has to answer this session's probe.
//
// If the configured time is too short for healthy leaders, the consumers replace each other in
// turn. So the time doubles whenever this one is replaced again, and that soon comes to an end.
func (s *session) probeTimeout() func() time.Duration {
	raised, since := s.Takeover<<min(max(s.replaced.count-1, 0), maxDoublings), s.replaced.last
	if raised > s.Takeover {
		s.Logger.Warn("this consumer was replaced several times while it was alive; the takeover time may be too short",
			"takeover", s.Takeover, "raised_to", raised)
	}
	return func() time.Duration {
		if time.Since(since) < forgetReplacedAfter {
			return max(raised, s.Takeover)
		}
		return s.Takeover
	}
}

func (s *session) warnOfShortTakeover() {
	if least := membership.ProbeChecks * s.member.RoundTrip; s.Takeover > 0 && s.Takeover < least {
		s.Logger.Warn("the takeover time is too short for the store's round trip, so takeovers will take longer",
			"takeover", s.Takeover, "round_trip", s.member.RoundTrip, "least", least)
	}
}
