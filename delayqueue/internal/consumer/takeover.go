package consumer

import (
	"time"

	"github.com/delayq/delayq/delayqueue/internal/consumer/membership"
)

// forgetReplacedAfter is how long a consumer remembers that it was replaced.
const forgetReplacedAfter = 24 * time.Hour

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

// probeTimeout returns how long this session gives a leader to answer a probe, or zero if it
// sends none.
//
// If the configured time is too short for healthy leaders, the consumers replace each other in
// turn. So the time doubles whenever this one is replaced again, and that soon comes to an end.
func (s *session) probeTimeout() time.Duration {
	if s.Takeover == 0 {
		return 0
	}
	if least := membership.ProbeChecks * s.member.RoundTrip; s.Takeover < least {
		s.Logger.Warn("the takeover time is too short for the store's round trip, so takeovers will take longer",
			"takeover", s.Takeover, "round_trip", s.member.RoundTrip, "least", least)
	}
	timeout := s.Takeover
	for i := 1; i < s.replaced.count && timeout < time.Hour; i++ {
		timeout *= 2
	}
	if timeout > s.Takeover {
		s.Logger.Warn("this consumer was replaced several times while it was alive; the takeover time may be too short",
			"takeover", s.Takeover, "raised_to", timeout)
	}
	return timeout
}
