package etcd_test

import (
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/delayq/delayq/backend/backendtest"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/internal/testing/server"
)

// TestProgram checks another version of etcd: the program that DELAYQ_TEST_ETCD
// names, or else the one on the path.
func TestProgram(t *testing.T) {
	t.Parallel()
	t.Run("conformance", func(t *testing.T) {
		t.Parallel()
		backendtest.Run(t, func(t *testing.T) backendtest.Fixture {
			installed, admin := runProgram(t)
			return fixture(t, installed.URL(), admin)
		})
	})
	t.Run("slow watcher", func(t *testing.T) {
		t.Parallel()
		installed, _ := runProgram(t)
		outrunAWatcher(t, open(t, installed.URL()))
	})
	t.Run("inspect", func(t *testing.T) {
		t.Parallel()
		installed, admin := runProgram(t)
		if clock := inspectWhenFull(t, installed.URL(), admin).Clock; clock == nil || clock.Ahead.Abs() > clock.Margin {
			t.Errorf("got clock %+v, want this machine's", clock)
		}
	})
	t.Run("login", func(t *testing.T) {
		t.Parallel()
		installed, admin := runProgram(t)
		requireLogin(t, admin)
		usePrefixOnly(t, open(t, installed.URL(), etcd.WithLogin("me", "secret")))
	})
}

// runProgram starts the installed etcd, and returns it with a client that has no login.
func runProgram(t *testing.T) (*server.EtcdProgram, *clientv3.Client) {
	t.Helper()
	installed := server.Etcd(t)
	return installed, dial(t, installed.Addr)
}
