package etcd_test

import (
	"context"
	"os/exec"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"
	"google.golang.org/grpc"
	"google.golang.org/grpc/backoff"

	"github.com/delayq/delayq/backend/backendtest"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/internal/loopback"
	"github.com/delayq/delayq/test/program"
)

// TestProgram checks another version of etcd: the program that DELAYQ_TEST_ETCD
// names, or else the one on the path.
func TestProgram(t *testing.T) {
	t.Parallel()
	path := program.Find(t, "etcd")

	t.Run("conformance", func(t *testing.T) {
		t.Parallel()
		backendtest.Run(t, func(t *testing.T) backendtest.Fixture {
			url, admin := runProgram(t, path)
			return fixture(t, url, admin)
		})
	})
	t.Run("slow watcher", func(t *testing.T) {
		t.Parallel()
		url, _ := runProgram(t, path)
		outrunAWatcher(t, open(t, url))
	})
	t.Run("inspect", func(t *testing.T) {
		t.Parallel()
		url, admin := runProgram(t, path)
		if clock := inspectWhenFull(t, url, admin).Clock; clock == nil || clock.Ahead.Abs() > clock.Margin {
			t.Errorf("got clock %+v, want this machine's", clock)
		}
	})
	t.Run("login", func(t *testing.T) {
		t.Parallel()
		url, admin := runProgram(t, path)
		requireLogin(t, admin)
		usePrefixOnly(t, open(t, url, etcd.WithLogin("me", "secret")))
	})
}

func runProgram(t *testing.T, path string) (url string, admin *clientv3.Client) {
	t.Helper()
	address, peer := loopback.ForTest(t).Address(), "http://"+loopback.ForTest(t).Address()
	command := exec.Command(path, "--data-dir", t.TempDir(),
		"--listen-client-urls", "http://"+address, "--advertise-client-urls", "http://"+address,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer,
		"--heartbeat-interval", "10", "--election-timeout", "100")
	check(t, command.Start())
	t.Cleanup(func() {
		check(t, command.Process.Kill())
		_ = command.Wait() // it reports the kill
	})

	admin = dial(t, address, grpc.WithConnectParams(grpc.ConnectParams{
		Backoff:           backoff.Config{BaseDelay: 20 * time.Millisecond, Multiplier: 1, MaxDelay: time.Second},
		MinConnectTimeout: time.Minute,
	}))
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	_, err := admin.Get(ctx, "ready")
	check(t, err)
	return "etcd://" + address, admin
}
