package doctor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/delayq/delayq/backend"
)

const (
	// The shares of the quota, in percent, at which space is a warning and a failure.
	spaceLow, spaceGone = 80, 95
	// The skews, beyond doubt, at which the clock is a warning and a failure.
	skewNoticed, skewGrave = time.Second, time.Minute
)

// server checks what the server says of itself.
func (e *exam) server(ctx context.Context) []Finding {
	health, err := backend.Health{}, errors.ErrUnsupported
	if inspector, can := e.store.(backend.Inspector); can {
		health, err = inspector.Inspect(ctx)
	}
	switch {
	case errors.Is(err, errors.ErrUnsupported):
		return []Finding{unknown(Version, "this kind of store does not tell its version, alarms, space or time")}
	case err != nil:
		return []Finding{failed(Version, err)}
	case health.Version == "":
		hidden := unknown(Version, health.Product+" does not tell this login its version, alarms or space")
		return []Finding{hidden, judgeClock(health.Clock)}
	}
	findings := append([]Finding{judgeVersion(health)}, judgeAlarms(health.Alarms)...)
	return append(findings, judgeSpace(health.Space, health.SpaceRemedy), judgeClock(health.Clock))
}

func judgeVersion(health backend.Health) Finding {
	if health.Unsupported != nil {
		return fromProblem(Version, *health.Unsupported)
	}
	return found(Version, "%s %s", health.Product, health.Version)
}

func judgeAlarms(alarms []backend.Problem) []Finding {
	if len(alarms) == 0 {
		return []Finding{found(Alarms, "none")}
	}
	findings := make([]Finding, len(alarms))
	for i, alarm := range alarms {
		findings[i] = fromProblem(Alarms, alarm)
	}
	return findings
}

func fromProblem(topic Topic, problem backend.Problem) Finding {
	return Finding{Topic: topic, Level: Failure, Summary: problem.Summary, Remedy: problem.Remedy}
}

func judgeSpace(space backend.Space, remedy string) Finding {
	size := func(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
	usage := fmt.Sprintf("%s used, %s of it by data and history", size(space.Used), size(space.Live))
	if space.Quota == 0 {
		return unknown(Space, usage+"; the store has no quota, or does not tell it")
	}
	percent := 100 * space.Used / space.Quota
	finding := found(Space, "%s; %d%% of the quota of %s", usage, percent, size(space.Quota))
	switch {
	case percent >= spaceGone:
		return finding.raise(Failure, remedy)
	case percent >= spaceLow:
		return finding.raise(Warning, remedy)
	default:
		return finding
	}
}

func judgeClock(clock *backend.Clock) Finding {
	if clock == nil {
		return unknown(Clock, "the store does not tell the time")
	}
	skew := clock.Ahead.Abs()
	if skew-clock.Margin < skewNoticed {
		return found(Clock, "within %v of the store's", (skew+clock.Margin).Truncate(time.Second)+time.Second)
	}
	direction, level := "ahead of", Warning
	if clock.Ahead > 0 {
		direction = "behind"
	}
	if skew-clock.Margin >= skewGrave {
		level = Failure
	}
	return found(Clock, "this machine is %v %s the store", skew.Round(time.Second), direction).
		raise(level, "Synchronise the clocks, as with NTP. A task runs early or late by the skew between its producer and its consumer.")
}
