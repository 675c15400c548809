package server

import (
	"crypto/rand"
	"fmt"
	"net"
	"testing"

	"github.com/delayq/delayq/internal/loopback"
	"github.com/delayq/delayq/internal/testing/program"
)

const (
	redisProgram = "redis-server"
	redisReady   = "Ready to accept connections"
)

// Redis starts a Redis server that keeps nothing on disk, unless further arguments
// say otherwise.
func Redis(t testing.TB, args ...string) Server {
	t.Helper()
	return RedisWithPassword(t, rand.Text(), args...)
}

// DurableRedis starts a Redis server that delayq accepts as a store.
func DurableRedis(t testing.TB, args ...string) Server {
	t.Helper()
	return Redis(t, append([]string{"--appendonly", "yes", "--appendfsync", "no"}, args...)...)
}

// RedisWithPassword is [Redis] for servers that must share a password. In args, PORT
// stands for the server's port and SPARE for another free one.
func RedisWithPassword(t testing.TB, password string, args ...string) Server {
	t.Helper()
	address := newHome(t).serve(redisReady, program.Find(t, redisProgram), func(port string) []string {
		line := redisArgs(port, password)
		for _, arg := range args {
			switch arg {
			case "PORT":
				arg = port
			case "SPARE":
				arg = loopback.ForTest(t).String()
			}
			line = append(line, arg)
		}
		return line
	})
	return redisServer(address, password)
}

func redisArgs(port, password string) []string {
	return []string{"--bind", loopback.Host, "--port", port, "--requirepass", password, "--masterauth", password, "--save", ""}
}

func redisServer(address, password string) Server {
	return Server{scheme: "redis", Addr: address, User: "default", Password: password, Database: "0"}
}

// ConfiguredRedis starts a Redis server from the text of a configuration file, which
// decides its users. The function that it returns shuts the server down cleanly, and
// starts it from another text on the same address and data.
func ConfiguredRedis(t testing.TB, config string) (address string, restart func(config string)) {
	t.Helper()
	h, path, port := newHome(t), program.Find(t, redisProgram), loopback.ForTest(t)
	start := func(config string) process {
		p := h.start(path, []string{h.write("redis.conf", config), "--bind", loopback.Host, "--port", port.String(), "--save", ""})
		p.await(redisReady)
		return p
	}
	running := start(config)
	return port.Address(), func(config string) {
		running.stop()
		running = start(config)
	}
}

// Sentinel starts a Sentinel that alone decides for a primary, which it calls "main".
// It has the primary's password.
func Sentinel(t testing.TB, primary Server) Server {
	t.Helper()
	host, port, _ := net.SplitHostPort(primary.Addr)
	h := newHome(t)
	config := h.writeShared("sentinel.conf", fmt.Sprintf("requirepass %s\nsentinel monitor main %s %s 1\nsentinel auth-pass main %[1]s\n",
		primary.Password, host, port))
	primary.Addr = h.serve("+monitor", program.Find(t, redisProgram), func(port string) []string {
		return []string{config, "--sentinel", "--bind", loopback.Host, "--port", port}
	})
	return primary
}

// SecureRedis starts a durable Redis server that speaks only mutual TLS. It shows and
// trusts the certificate in some PEM text, which also has the key.
func SecureRedis(t testing.TB, pem string) Server {
	t.Helper()
	file := newHome(t).write("identity.pem", pem)
	return DurableRedis(t, "--port", "0", "--tls-port", "PORT", "--tls-cert-file", file, "--tls-key-file", file, "--tls-ca-cert-file", file)
}
