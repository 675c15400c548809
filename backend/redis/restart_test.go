package redis_test

import (
	"crypto/rand"
	"regexp"
	"strings"
	"testing"

	goredis "github.com/redis/go-redis/v9"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/redis"
	"github.com/delayq/delayq/internal/testing/server"
)

const safeDefaultUser = "user default off ~* +@all"

// configured is a server with the manual's configuration, and the first release's user as "minimal".
type configured struct {
	admin
	// restart takes the rules of the default user.
	restart func(rules string)
}

func startConfigured(t *testing.T, defaultUserRules string) configured {
	config := func(rules string) string {
		return regexp.MustCompile(`user default .*`).ReplaceAllString(documentedConfig(t), "user default "+rules) +
			"user minimal" + minimal + "\nappendfsync no\n"
	}
	address, restart := server.ConfiguredRedis(t, config(defaultUserRules))
	client := goredis.NewClient(&goredis.Options{Addr: address, Username: "admin", Password: "secret"})
	t.Cleanup(func() { _ = client.Close() })
	return configured{admin{client, t}, func(rules string) { restart(config(rules)) }}
}

func (c configured) url(user string) string { return "redis://" + user + ":secret@" + c.Options().Addr }

func wantStored(t *testing.T, store backend.Store, key string) {
	t.Helper()
	entries, _, err := store.Get(t.Context(), backend.Ref{Key: key})
	if check(t, err); !entries[0].Exists() {
		t.Errorf("%q is gone", key)
	}
}

func alarmsOf(t *testing.T, store *redis.Store) (text string, warned bool) {
	t.Helper()
	health, err := store.Inspect(t.Context())
	check(t, err)
	for _, alarm := range health.Alarms {
		text += alarm.Summary + alarm.Remedy
	}
	return text, len(health.Warnings) > 0
}

func TestTheManualsServerKeepsItsDataThroughARestart(t *testing.T) {
	t.Parallel()
	config := documentedConfig(t)
	address, restart := server.ConfiguredRedis(t, config)
	url := "redis://delayq:secret@" + address
	put(t, open(t, url), "task")
	restart(config)
	wantStored(t, open(t, url), "task")
	_, err := redis.Open(t.Context(), "redis://"+address)
	wantError(t, err, backend.ErrDenied, "requires a login")
}

// Each verdict is compared with what a restart really does, so this holds for any version.
func TestAServerIsRefusedIfAndOnlyIfARestartLosesWrites(t *testing.T) {
	t.Parallel()
	for rules, toldWithoutLogin := range map[string]bool{
		"off":                     false,
		"off ~* +@all":            false,
		"off ~other:* +@all":      false,
		"off ~{delayq}:* +@write": false,
		"on >other ~* +@all":      false,
		"on >other ~* +@read":     false,
		"on nopass ~* +@all":      true,
		"on nopass ~* +@read":     true,
	} {
		t.Run(rules, func(t *testing.T) {
			t.Parallel()
			c := startConfigured(t, rules)
			informed, refusal := redis.Open(t.Context(), c.url("delayq"))
			if refusal == nil {
				check(t, informed.Close())
			}
			store := open(t, c.url("minimal"))
			put(t, store, "task")
			changes := func() string {
				return c.InfoMap(t.Context(), "persistence").Item("Persistence", "rdb_changes_since_last_save")
			}
			before := changes()
			alarms, warned := alarmsOf(t, store)
			if after := changes(); after != before || before == "" {
				t.Errorf("inspecting took the count of writes from %q to %q", before, after)
			}
			check(t, store.Close())

			c.restart(rules)
			lost := !c.says("unexpected_error_replies:0") || !c.HExists(t.Context(), "{delayq}:heads", "task").Val()
			if lost {
				wantError(t, refusal, backend.ErrInvalid, safeDefaultUser)
			} else {
				check(t, refusal)
				wantStored(t, open(t, c.url("minimal")), "task")
			}
			if lost && alarms == "" && !warned || toldWithoutLogin && warned {
				t.Errorf("writes were lost: %v; the alarms are %q; there is a warning: %v", lost, alarms, warned)
			}
			if want := lost && toldWithoutLogin; strings.Contains(alarms, safeDefaultUser) != want {
				t.Errorf("the alarms are %q; want one about the default user: %v", alarms, want)
			}
		})
	}
}

// dropWrites restarts a server with no rights for its default user.
func (c configured) dropWrites() {
	c.restart("off")
	if c.DBSize(c.t.Context()).Val() > 0 {
		c.t.Skip("this version loads its append-only file whatever the default user may do")
	}
}

func TestNothingIsWrittenAfterARestartThatDroppedWrites(t *testing.T) {
	t.Parallel()
	c := startConfigured(t, "off")
	store := open(t, c.url("minimal"))
	put(t, store, "task")
	c.dropWrites()

	_, _, err := store.Get(t.Context())
	wantError(t, err, backend.ErrUnavailable, safeDefaultUser)
	_, err = store.Commit(t.Context(), backend.Change{Writes: []backend.Write{backend.Put("late", nil, 0)}})
	wantError(t, err, backend.ErrUnavailable, safeDefaultUser)
	_, err = redis.Open(t.Context(), c.url("minimal"))
	wantError(t, err, backend.ErrInvalid, "dropped writes")
	if keys := c.DBSize(t.Context()).Val(); keys != 0 {
		t.Errorf("%d keys were written", keys)
	}

	c.restart("off ~* +@all")
	wantStored(t, store, "task")
}

func TestDroppedWritesCanBeAccepted(t *testing.T) {
	t.Parallel()
	c := startConfigured(t, "off")
	careless := open(t, c.url("delayq"), redis.WithoutPersistence())
	before := put(t, careless, "task")
	check(t, careless.Close())
	c.dropWrites()
	if after := put(t, open(t, c.url("delayq"), redis.WithoutPersistence()), "task"); after <= before {
		t.Errorf("revision %d follows %d", after, before)
	}

	_, err := redis.Open(t.Context(), c.url("delayq"))
	wantError(t, err, backend.ErrInvalid, "BGREWRITEAOF, wait for it to finish, and run CONFIG RESETSTAT")
	c.run("ACL SETUSER default off ~* +@all")
	c.run("CONFIG RESETSTAT")
	put(t, open(t, c.url("delayq")), "task")
}

func TestAnOpenStoreNoticesThatTheDefaultUserOfItsNodeLostARight(t *testing.T) {
	t.Parallel()
	probe := startConfigured(t, "off")
	put(t, open(t, probe.url("minimal")), "task")
	probe.dropWrites() // or skips the test

	nodes := server.RedisCluster(t, 1, 1)
	store := open(t, nodes[1].URL())
	newAdmin(t, nodes[0]).run("ACL SETUSER default -xtrim")
	add := func() error {
		_, err := store.Commit(t.Context(), insert(rand.Text(), []byte("task")))
		return err
	}
	await(t, "a refusal", func() bool { return add() != nil })
	wantError(t, add(), backend.ErrUnavailable, safeDefaultUser)
}
