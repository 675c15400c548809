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
	spaceWarning, spaceFailure = 80, 95
	// The skews, beyond doubt, at which the clock is a warning and a failure.
	skewWarning, skewFailure = time.Second, time.Minute
)

// server checks what the server says of itself.
func (c *checker) server(ctx context.Context) []Finding {
	health, err := backend.Health{}, errors.ErrUnsupported
	if inspector, can := c.store.(backend.Inspector); can {
		health, err = inspector.Inspect(ctx)
	}
	switch {
	case errors.Is(err, errors.ErrUnsupported):
		return []Finding{unknown(TopicVersion, "this kind of store does not tell its version, alarms, space or time")}
	case err != nil:
		return []Finding{failed(TopicVersion, err)}
	case health.Version == "":
		hidden := unknown(TopicVersion, health.Product+" does not tell this login its version, alarms or space")
		return []Finding{hidden, judgeClock(health.Clock)}
	}
	findings := append([]Finding{judgeVersion(health)}, judgeAlarms(health.Alarms)...)
	for _, warning := range health.Warnings {
		findings = append(findings, found(TopicAlarms, "%s", warning.Summary).raise(LevelWarning, warning.Remedy))
	}
	return append(findings, c.withFreeSpace(ctx, judgeSpace(health.Space, health.SpaceRemedy), health.SpaceRemedy), judgeClock(health.Clock))
}

func judgeVersion(health backend.Health) Finding {
	if health.Unsupported != nil {
		return fromProblem(TopicVersion, *health.Unsupported)
	}
	return found(TopicVersion, "%s %s", health.Product, health.Version)
}

func judgeAlarms(alarms []backend.Problem) []Finding {
	if len(alarms) == 0 {
		return []Finding{found(TopicAlarms, "none")}
	}
	findings := make([]Finding, len(alarms))
	for i, alarm := range alarms {
		findings[i] = fromProblem(TopicAlarms, alarm)
	}
	return findings
}

func fromProblem(topic Topic, problem backend.Problem) Finding {
	return Finding{Topic: topic, Level: LevelFailure, Summary: problem.Summary, Remedy: problem.Remedy}
}

func judgeSpace(space backend.Space, remedy string) Finding {
	size := func(bytes int64) string { return humanize.IBytes(uint64(bytes)) }
	usage := fmt.Sprintf("%s used, %s of it by data and history", size(space.Used), size(space.Live))
	if space.Quota == 0 {
		return unknown(TopicSpace, usage+"; the store has no quota, or does not tell it")
	}
	percent := 100 * space.Used / space.Quota
	finding := found(TopicSpace, "%s; %d%% of the quota of %s", usage, percent, size(space.Quota))
	switch {
	case percent >= spaceFailure:
		return finding.raise(LevelFailure, remedy)
	case percent >= spaceWarning:
		return finding.raise(LevelWarning, remedy)
	default:
		return finding
	}
}

func judgeClock(clock *backend.Clock) Finding {
	if clock == nil {
		return unknown(TopicClock, "the store does not tell the time")
	}
	skew := clock.Ahead.Abs()
	if skew-clock.Margin < skewWarning {
		return found(TopicClock, "within %v of the store's", (skew+clock.Margin).Truncate(time.Second)+time.Second)
	}
	direction, level := "ahead of", LevelWarning
	if clock.Ahead > 0 {
		direction = "behind"
	}
	if skew-clock.Margin >= skewFailure {
		level = LevelFailure
	}
	return found(TopicClock, "this machine is %v %s the store", skew.Round(time.Second), direction).
		raise(level, "Synchronise the clocks, as with NTP. A task runs early or late by the skew between its producer and its consumer.")
}
