package redis

import (
	"cmp"
	"context"
	"slices"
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

// examination is what a server says of itself and of its default user.
type examination struct {
	info
	// defaultUser is granted, too, where a restart does not depend on it.
	defaultUser permission
}

func (s *Store) examine(ctx context.Context) (examination, error) {
	server, err := s.describe(ctx)
	switch {
	case err != nil:
		return examination{}, err
	case !s.dependsOnDefaultUser(server):
		return examination{server, permissionGranted}, nil
	case server["delayq_may_dry_run"] != "1":
		return examination{server, permissionUnknown}, nil
	}
	asking, cancel := s.within(ctx, callTimeout)
	defer cancel()
	defaultUser, err := s.askByDryRun(asking, server)
	return examination{server, defaultUser}, s.translate(ctx, err, backend.ErrUnavailable)
}

// Space implements [backend.Inspector]. It is of the whole server's memory.
func (s *Store) Space(ctx context.Context) (backend.Space, error) {
	server, err := s.describe(ctx)
	return server.space(), err
}

// Inspect implements [backend.Inspector].
func (s *Store) Inspect(ctx context.Context) (backend.Health, error) {
	asked := time.Now()
	server, err := s.examine(ctx)
	if err != nil {
		return backend.Health{}, err
	}
	margin := time.Since(asked) / 2
	if server.defaultUser == permissionUnknown {
		server.defaultUser = s.askWithoutLogin(ctx, server.info) // too noisy in the server's logs for every opening
	}
	health := server.health(s.settings)
	if server.defaultUser == permissionUnknown {
		health.Warnings = append(health.Warnings, mayDropWrites)
	}
	if server.info["aof_last_write_status"] == "err" {
		health.Alarms = append(health.Alarms, backend.Problem{Summary: "Redis cannot write its append-only file", Remedy: "Free some of its disk, and read its log."})
	}
	if micros := number(server.info["server_time_usec"]); micros != 0 {
		health.Clock = &backend.Clock{Ahead: time.UnixMicro(micros).Sub(asked) - margin, Margin: margin}
	}
	return health, nil
}

func (i info) space() backend.Space {
	used := number(i["used_memory"]) - number(i["mem_not_counted_for_evict"])
	return backend.Space{Used: used, Live: used, Quota: number(i["maxmemory"]), SelfCompacting: true}
}

func (i info) isValkey() bool { return i["valkey_version"] != "" }

func (i info) version() string { return cmp.Or(i["valkey_version"], i["redis_version"]) }

// isBefore compares the server's version with a major, minor and patch number, or the first of them.
func (i info) isBefore(version ...int64) bool {
	var own []int64
	for part := range strings.SplitSeq(i.version(), ".") {
		own = append(own, number(part))
	}
	return slices.Compare(own, version) < 0
}

// health has an alarm for each setting that could lose tasks.
func (e examination) health(accepted settings) backend.Health {
	i := e.info
	health := backend.Health{
		Product: "Redis", Version: i.version(),
		Space: i.space(), SpaceRemedy: "To make room, " + spaceRemedy + ".",
	}
	if i.isValkey() {
		health.Product = "Valkey"
	}
	if i.isBefore(oldestMajorVersion) {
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
	if i["delayq_dropped_writes"] == "1" && !accepted.withoutPersistence {
		health.Alarms = append(health.Alarms, droppedWrites)
	} else if e.defaultUser == permissionDenied {
		health.Alarms = append(health.Alarms, wouldDropWrites)
	}
	return health
}

// unfit says why the server could lose tasks and what to change, or is nil.
func (e examination) unfit(accepted settings) *string {
	health := e.health(accepted)
	if health.Unsupported != nil {
		health.Alarms = []backend.Problem{*health.Unsupported}
	}
	var faults []string
	for _, problem := range health.Alarms {
		faults = append(faults, explain(problem))
	}
	if len(faults) == 0 {
		return nil
	}
	return new(strings.Join(faults, " Also, "))
}

func explain(problem backend.Problem) string { return problem.Summary + ". " + problem.Remedy }
