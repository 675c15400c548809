package shedlock_test

import (
	"database/sql"
	"errors"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"
)

// java sends a server what Java's ShedLock would, to lock for a minute.
type java interface {
	lock(t *testing.T, name string) bool
	unlock(t *testing.T, name string)
	// overrule ends a lock whoever has it, as an old ShedLock's late unlock does.
	overrule(t *testing.T, name string)
	// left is how long a lock will last if nobody touches it.
	left(t *testing.T, name string) time.Duration
}

// jdbc is the JDBC provider with usingDbTime. Each statement takes a lock's name.
type jdbc struct {
	db                                  *sql.DB
	insert, update, free, end, timeLeft string
	// known has the rows that the provider has seen, and will never insert again.
	known map[string]bool
}

func postgresJDBC(db *sql.DB) java {
	const (
		now  = `timezone('utc', CURRENT_TIMESTAMP)`
		take = `SET lock_until = ` + now + ` + make_interval(secs => 60), locked_at = ` + now + `, locked_by = 'jvm'
			WHERE shedlock.name = $1 AND shedlock.lock_until <= ` + now
	)
	return jdbc{
		db: db, known: map[string]bool{},
		insert: `INSERT INTO shedlock(name, lock_until, locked_at, locked_by)
			VALUES($1, ` + now + ` + make_interval(secs => 60), ` + now + `, 'jvm') ON CONFLICT (name) DO UPDATE ` + take,
		update:   `UPDATE shedlock ` + take,
		free:     `UPDATE shedlock SET lock_until = GREATEST(locked_at, ` + now + `) WHERE name = $1 AND locked_by = 'jvm'`,
		end:      `UPDATE shedlock SET lock_until = ` + now + ` WHERE name = $1`,
		timeLeft: `SELECT EXTRACT(EPOCH FROM lock_until - ` + now + `) FROM shedlock WHERE name = $1`,
	}
}

func mysqlJDBC(db *sql.DB) java {
	const (
		now   = `UTC_TIMESTAMP(3)`
		until = `TIMESTAMPADD(MICROSECOND, 60000000, ` + now + `)`
	)
	return jdbc{
		db: db, known: map[string]bool{},
		insert: `INSERT IGNORE INTO shedlock(name, lock_until, locked_at, locked_by) VALUES(?, ` + until + `, ` + now + `, 'jvm')`,
		update: `UPDATE shedlock SET lock_until = ` + until + `, locked_at = ` + now + `, locked_by = 'jvm'
			WHERE name = ? AND lock_until <= ` + now,
		free:     `UPDATE shedlock SET lock_until = GREATEST(locked_at, ` + now + `) WHERE name = ? AND locked_by = 'jvm'`,
		end:      `UPDATE shedlock SET lock_until = ` + now + ` WHERE name = ?`,
		timeLeft: `SELECT TIMESTAMPDIFF(MICROSECOND, ` + now + `, lock_until) / 1e6 FROM shedlock WHERE name = ?`,
	}
}

func (j jdbc) lock(t *testing.T, name string) bool {
	first := !j.known[name]
	j.known[name] = true
	return first && j.exec(t, j.insert, name) || j.exec(t, j.update, name)
}

func (j jdbc) unlock(t *testing.T, name string)   { j.exec(t, j.free, name) }
func (j jdbc) overrule(t *testing.T, name string) { j.exec(t, j.end, name) }

func (j jdbc) left(t *testing.T, name string) time.Duration {
	var seconds float64
	check(t, j.db.QueryRowContext(t.Context(), j.timeLeft, name).Scan(&seconds))
	return time.Duration(seconds * float64(time.Second))
}

func (j jdbc) exec(t *testing.T, statement, name string) bool {
	result, err := j.db.ExecContext(t.Context(), statement, name)
	check(t, err)
	rows, err := result.RowsAffected()
	check(t, err)
	return rows > 0
}

// jedis is the Redis provider with safeUpdate.
type jedis struct{ client redis.UniversalClient }

const (
	javaPrefix = "job-lock:default:"
	javaValue  = "ADDED:2026-01-02T03:04:05.678Z@jvm:0b9c1d52-6f0e-4c0a-9a55-3f1de0c7a001"
)

func (j jedis) lock(t *testing.T, name string) bool {
	err := j.client.Do(t.Context(), "SET", javaPrefix+name, javaValue, "NX", "PX", 60000).Err()
	if errors.Is(err, redis.Nil) {
		return false
	}
	check(t, err)
	return true
}

func (j jedis) unlock(t *testing.T, name string) {
	const script = `return redis.call('GET', KEYS[1]) == ARGV[1] and redis.call('DEL', KEYS[1]) or 0`
	check(t, j.client.Eval(t.Context(), script, []string{javaPrefix + name}, javaValue).Err())
}

func (j jedis) overrule(t *testing.T, name string) {
	check(t, j.client.Del(t.Context(), javaPrefix+name).Err())
}

func (j jedis) left(t *testing.T, name string) time.Duration {
	left, err := j.client.PTTL(t.Context(), javaPrefix+name).Result()
	check(t, err)
	return left
}
