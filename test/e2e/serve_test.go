//go:build unix

package e2e_test

import (
	"strings"
	"syscall"
	"testing"
)

// serve starts a server on a free port, and returns a shell that uses it.
func serve(t *testing.T, dir string) (*process, shell) {
	t.Helper()
	server := shell{t: t}.start("serve", "--data-dir", dir, "--etcd-listen", "127.0.0.1:0", "--listen", "127.0.0.1:0")
	url := strings.Fields(server.stdout.await("Store:"))[1]
	server.stdout.await(dir)
	server.stderr.await("export DELAYQ_STORE=" + url)
	return server, shell{t: t, store: url}
}

func TestServeKeepsTasksAcrossRestarts(t *testing.T) {
	t.Parallel()
	for sig, code := range map[syscall.Signal]int{syscall.SIGTERM: 0, syscall.SIGKILL: killed} {
		t.Run(sig.String(), func(t *testing.T) {
			t.Parallel()
			dir := t.TempDir()
			server, sh := serve(t, dir)
			sh.run("enqueue", "--id", "kept", "--in", "1s", "hello")
			server.signal(sig)
			server.exits(code)

			_, sh = serve(t, dir)
			if out := sh.run("consume", "--print", "--count", "1"); !strings.Contains(out, `"payload":"hello"`) {
				t.Errorf("after a restart, consume printed %q", out)
			}
		})
	}
}

func TestServeRefusesWhatIsInUse(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	_, sh := serve(t, dir)
	for want, args := range map[string][]string{
		"choose another folder": {"serve", "--data-dir", dir, "--etcd-listen", "127.0.0.1:0", "--listen", "127.0.0.1:0"},
		"choose another port":   {"serve", "--data-dir", t.TempDir(), "--etcd-listen", holdPort(t), "--listen", "127.0.0.1:0"},
		"with --listen":         {"serve", "--data-dir", t.TempDir(), "--etcd-listen", "127.0.0.1:0", "--listen", holdPort(t)},
	} {
		if log := sh.start(args...).exits(1); !strings.Contains(log, want) || strings.Count(log, "\n") != 1 {
			t.Errorf("got %q, want one line with %q", log, want)
		}
	}
	sh.run("stats")
}
