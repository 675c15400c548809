//go:build unix

package cluster

import (
	"context"
	"errors"
	"math/rand/v2"
	"net"
	"strconv"
	"syscall"
	"time"
)

// Faults implements [Store]. None lasts long enough for Sentinel to act.
func (r *Redis) Faults() []Fault {
	return []Fault{
		{"redis-kill", func(ctx context.Context, _ *rand.Rand) error {
			r.primary.process.Kill()
			Sleep(ctx, 2*time.Second)
			return r.start(r.primary)
		}},
		{"redis-restart", func(_ context.Context, _ *rand.Rand) error {
			r.primary.process.Kill()
			return r.start(r.primary)
		}},
		{"redis-freeze", func(ctx context.Context, _ *rand.Rand) error {
			r.primary.process.Signal(syscall.SIGSTOP)
			Sleep(ctx, 4*time.Second)
			r.primary.process.Signal(syscall.SIGCONT)
			return nil
		}},
	}
}

// Setback implements [Store].
func (*Redis) Setback() string { return "sentinel-failover" }

// Backup implements [Store]. It cuts the replica off, as the worst of lags would.
func (r *Redis) Backup(ctx context.Context) (int64, error) {
	for _, command := range []string{"CONFIG SET masterauth wrong", "CLIENT KILL TYPE master"} {
		if _, err := r.ask(ctx, r.replica, command); err != nil {
			return 0, err
		}
	}
	return r.meta(ctx, r.replica, "revision")
}

// Restore implements [Store]. It kills the primary, and has Sentinel notice.
func (r *Redis) Restore(ctx context.Context) (int64, error) {
	setPatience := func(milliseconds string) error {
		_, err := r.ask(ctx, r.sentinel, "SENTINEL SET main down-after-milliseconds "+milliseconds)
		return err
	}
	r.primary.process.Kill()
	r.primary, r.replica = r.replica, r.primary
	_, port, _ := net.SplitHostPort(r.primary.address)
	if err := setPatience("1000"); err != nil {
		return 0, err
	}
	if err := r.awaitAnswer(ctx, r.sentinel, port, "SENTINEL GET-MASTER-ADDR-BY-NAME main"); err != nil {
		return 0, err
	}
	// Opening a store makes the server find that it has been promoted.
	if err := errors.Join(setPatience("30000"), r.withStore(ctx, func(clientStore) error { return nil }), r.start(r.replica)); err != nil {
		return 0, err
	}
	floor, err := r.meta(ctx, r.primary, "floor")
	return floor + 1, err
}

func (r *Redis) meta(ctx context.Context, n *node, field string) (int64, error) {
	answer, err := r.ask(ctx, n, "HGET {delayq}:meta "+field)
	if err != nil {
		return 0, err
	}
	return strconv.ParseInt(answer, 10, 64)
}
