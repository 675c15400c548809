package server

import (
	"path/filepath"
	"testing"

	"github.com/delayq/delayq/internal/loopback"
	"github.com/delayq/delayq/internal/testing/program"
)

// EtcdProgram is an installed etcd that runs as a cluster of one member. Call its
// methods from the test's own goroutine.
type EtcdProgram struct {
	Addr string // host and port

	service
}

// Etcd starts the installed etcd. It has no login.
func Etcd(t testing.TB) *EtcdProgram {
	t.Helper()
	e := &EtcdProgram{Addr: loopback.ForTest(t).Address()}
	e.service = service{path: program.Find(t, "etcd"), home: newHome(t), ready: "ready to serve client requests"}
	clients, peers := "http://"+e.Addr, "http://"+loopback.ForTest(t).Address()
	e.args = []string{
		"--data-dir", filepath.Join(e.home.dir, "data"), "--listen-client-urls", clients, "--advertise-client-urls", clients,
		"--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers, "--initial-cluster", "default=" + peers,
		"--heartbeat-interval", "10", "--election-timeout", "100", "--bcrypt-cost", "4",
	}
	e.start()
	return e
}

// URL returns the server's address as delayq takes it.
func (e *EtcdProgram) URL() string { return "etcd://" + e.Addr }

// Restart kills the server, and starts it on the same ports and data.
func (e *EtcdProgram) Restart() {
	e.home.t.Helper()
	e.restart()
}

// Proxy starts etcd's gRPC proxy in front of the server, and returns its host and port.
func (e *EtcdProgram) Proxy() string {
	e.home.t.Helper()
	return e.home.serve("listening for gRPC proxy client requests", e.path, func(port string) []string {
		address := loopback.Host + ":" + port
		return []string{"grpc-proxy", "start", "--endpoints", e.Addr, "--listen-addr", address, "--advertise-client-url", address}
	})
}
