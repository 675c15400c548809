//go:build unix

package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/delayq/delayq/internal/testing/server"
)

func TestLockRunSharesShedLocksKey(t *testing.T) {
	t.Parallel()
	s := server.Redis(t)
	client := redis.NewClient(&redis.Options{Addr: s.Addr, Password: s.Password})
	defer client.Close()
	javaWins := func(name string) bool {
		won, err := client.SetNX(t.Context(), "job-lock:prod:"+name, "ADDED:2026-01-02T03:04:05.678Z@jvm", patience).Result()
		if err != nil {
			t.Fatal(err)
		}
		return won
	}
	sh := shell{t: t, env: []string{"DELAYQ_SHEDLOCK=" + s.URL()}}

	sh.start("lock", "run", "report", "--shedlock-environment", "prod", "--at-least", "1h", "--", "sh", "-c", "exit 7").exits(7)
	if javaWins("report") || !javaWins("invoices") {
		t.Error("want Java to win only the lock that delayq has not taken")
	}
	sh.start("lock", "run", "invoices", "--shedlock-environment", "prod", "--", "true").exits(4)
}

// The manual's user takes a lock through each node, and then while the lock's slot moves.
func TestLockRunWorksThroughAnyNodeOfACluster(t *testing.T) {
	t.Parallel()
	const key = "job-lock:default:report"
	nodes := server.RedisCluster(t, 1, 1)
	var admins []*redis.Client
	run := func(node int, line string) {
		var words []any
		for word := range strings.FieldsSeq(line) {
			words = append(words, word)
		}
		if err := admins[node].Do(t.Context(), words...).Err(); err != nil {
			t.Fatalf("%s: %v", line, err)
		}
	}
	for i, node := range nodes {
		admins = append(admins, redis.NewClient(&redis.Options{Addr: node.Addr, Password: node.Password}))
		defer admins[i].Close()
		run(i, "ACL SET"+server.DocumentedRedisConfig(t, repository, "shedlock.md"))
	}
	lockRun := func(node int, args ...string) *process {
		return shell{t: t}.start(append([]string{"lock", "run", "report", "--shedlock", "redis://locks:secret@" + nodes[node].Addr}, args...)...)
	}
	lockRun(0, "--", "true").exits(0)
	lockRun(1, "--", "true").exits(0)

	slot := admins[0].ClusterKeySlot(t.Context(), key).Val()
	run(1, fmt.Sprintf("CLUSTER SETSLOT %d IMPORTING %s", slot, admins[0].ClusterMyID(t.Context()).Val()))
	run(0, fmt.Sprintf("CLUSTER SETSLOT %d MIGRATING %s", slot, admins[1].ClusterMyID(t.Context()).Val()))
	lockRun(0, "--", "true").exits(0)
	lockRun(0, "--at-least", "1h", "--", "true").exits(0)
	lockRun(1, "--", "true").exits(4)
}

func TestLockRunReachesShedLocksDatabase(t *testing.T) {
	t.Parallel()
	for parameters, start := range map[string]func(testing.TB) server.Server{"sslmode=disable": server.Postgres, "time_zone=+02:00": server.MariaDB} {
		t.Run(parameters, func(t *testing.T) {
			t.Parallel()
			url := start(t).URL() + "?" + parameters
			log := shell{t: t}.start("lock", "run", "report", "--shedlock", url, "--shedlock-table", "locks", "--", "true").exits(1)
			if !strings.Contains(log, "CREATE TABLE locks") {
				t.Errorf("got %q, want the statement that makes the table", log)
			}
		})
	}
}

func TestLockRunHidesShedLocksPassword(t *testing.T) {
	t.Parallel()
	live, silent := server.Redis(t).Addr, holdPort(t)
	var runs []func()
	for url, code := range map[string]int{
		"postgres://u:secret@" + silent + "/db":            1,
		"mysql://u:secret@" + silent + "/db":               1,
		"redis://u:secret@" + silent:                       1,
		"redis://u:secret@" + live:                         1,
		"postgres://u:secret%@" + silent:                   2,
		"postgres://u:secret@" + silent + "?sslmode=maybe": 2,
		"postgres://" + silent + "/secret@host":            2,
		"mysql://u@" + silent + "/db?password=secret":      2,
		"redis://" + silent + "/secret":                    2,
		"jdbc:mysql://u:secret@" + silent:                  2,
	} {
		p := shell{t: t}.start("lock", "run", "report", "--shedlock", url, "--", "true")
		runs = append(runs, func() {
			if log := p.exits(code); strings.Contains(log, "secret") || !strings.Contains(log, "ShedLock's") {
				t.Errorf("%s: got %q, want an error about ShedLock without the password", url, log)
			}
		})
	}
	for _, finish := range runs {
		finish()
	}
}
