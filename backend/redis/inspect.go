package redis

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/delayq/delayq/backend"
)

const oldestMajorVersion = 7

var _ backend.Inspector = (*Store)(nil)

// info is what a server says of itself, by field.
type info map[string]string

// describe asks through a script, which reaches the server that holds the namespace.
func (s *Store) describe(ctx context.Context) (info, error) {
	reply, err := s.call(ctx, describeScript, nil)
	if err != nil {
		return nil, err
	}
	return parseInfo(reply[0]), nil
}

func parseInfo(text string) info {
	fields := make(info)
	for line := range strings.Lines(text) {
		name, value, _ := strings.Cut(strings.TrimSpace(line), ":")
		fields[name] = value
	}
	return fields
}

// Space implements [backend.Inspector]. It is of the whole server's memory.
func (s *Store) Space(ctx context.Context) (backend.Space, error) {
	server, err := s.describe(ctx)
	return server.space(), err
}

// Inspect implements [backend.Inspector].
func (s *Store) Inspect(ctx context.Context) (backend.Health, error) {
	asked := time.Now()
	server, err := s.describe(ctx)
	if err != nil {
		return backend.Health{}, err
	}
	health, margin := server.health(s.settings), time.Since(asked)/2
	if server["aof_last_write_status"] == "err" {
		health.Alarms = append(health.Alarms, backend.Problem{Summary: "Redis cannot write its append-only file", Remedy: "Free some of its disk, and read its log."})
	}
	if micros := number(server["server_time_usec"]); micros != 0 {
		health.Clock = &backend.Clock{Ahead: time.UnixMicro(micros).Sub(asked) - margin, Margin: margin}
	}
	return health, nil
}

func (i info) space() backend.Space {
	used := number(i["used_memory"]) - number(i["mem_not_counted_for_evict"])
	return backend.Space{Used: used, Live: used, Quota: number(i["maxmemory"]), SelfCompacting: true}
}

// health has an alarm for each setting that could lose tasks.
func (i info) health(accepted settings) backend.Health {
	health := backend.Health{
		Product: "Redis", Version: cmp.Or(i["valkey_version"], i["redis_version"]),
		Space: i.space(), SpaceRemedy: "To make room, " + spaceRemedy + ".",
	}
	if i["valkey_version"] != "" {
		health.Product = "Valkey"
	}
	if major, _, _ := strings.Cut(health.Version, "."); number(major) < oldestMajorVersion {
		health.Unsupported = &backend.Problem{Summary: "Redis " + health.Version + " is too old", Remedy: "Upgrade to Redis 7 or later, or to Valkey."}
	}
	if policy := i["maxmemory_policy"]; policy != "noeviction" {
		health.Alarms = append(health.Alarms, backend.Problem{
			Summary: "the server may evict keys, as its maxmemory-policy is " + policy,
			Remedy:  "Set maxmemory-policy noeviction.",
		})
	}
	if i["aof_enabled"] != "1" && !accepted.withoutPersistence {
		health.Alarms = append(health.Alarms, backend.Problem{
			Summary: "the server has no append-only file, so a restart would lose tasks",
			Remedy:  "Set appendonly yes and appendfsync always, or accept the loss with ?persistence=optional in the URL (in Go, WithoutPersistence).",
		})
	}
	return health
}

// unfit says why the server could lose tasks and what to change, or is nil.
func (i info) unfit(accepted settings) *string {
	health := i.health(accepted)
	if health.Unsupported != nil {
		health.Alarms = []backend.Problem{*health.Unsupported}
	}
	var faults []string
	for _, problem := range health.Alarms {
		faults = append(faults, problem.Summary+". "+problem.Remedy)
	}
	if len(faults) == 0 {
		return nil
	}
	return new(strings.Join(faults, " Also, "))
}
