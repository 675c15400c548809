package server

import (
	"cmp"
	"crypto/rand"
	"fmt"
	"net"
	"os"
	"testing"

	"github.com/delayq/delayq/internal/loopback"
	"github.com/delayq/delayq/test/program"
)

const redisProgram = "redis-server"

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
	s := Server{scheme: "redis", User: "default", Password: password, Database: "0"}
	s.Addr = newHome(t).serve("Ready to accept connections", program.Find(t, redisProgram), func(port string) []string {
		line := []string{"--bind", loopback.Host, "--port", port, "--requirepass", password, "--masterauth", password, "--save", ""}
		for _, arg := range args {
			line = append(line, cmp.Or(map[string]string{"PORT": port, "SPARE": loopback.ForTest(t).String()}[arg], arg))
		}
		return line
	})
	return s
}

// Sentinel starts a Sentinel that alone decides for a primary, which it calls "main".
// It has the primary's password.
func Sentinel(t testing.TB, primary Server) Server {
	t.Helper()
	host, port, _ := net.SplitHostPort(primary.Addr)
	h := newHome(t)
	config := h.write("sentinel.conf", fmt.Sprintf("requirepass %s\nsentinel monitor main %s %s 1\nsentinel auth-pass main %[1]s\n",
		primary.Password, host, port))
	if err := os.Chmod(config, 0o666); err != nil { // Sentinel rewrites it
		t.Fatal(err)
	}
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
