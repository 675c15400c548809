package server

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/delayq/delayq/internal/loopback"
)

// patience bounds a server's start and its stop.
const patience = time.Minute

// home is a temporary folder, and the account that runs programs in it.
type home struct {
	t    testing.TB
	dir  string
	attr *syscall.SysProcAttr
}

func newHome(t testing.TB) home {
	t.Helper()
	dir, err := os.MkdirTemp("", "delayq-server") //nolint:usetesting // another account cannot enter t.TempDir
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	attr, err := confine(dir)
	if err != nil {
		t.Fatal(err)
	}
	return home{t: t, dir: dir, attr: attr}
}

// write makes a file, and returns its path.
func (h home) write(name, text string) string {
	h.t.Helper()
	path := filepath.Join(h.dir, name)
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		h.t.Fatal(err)
	}
	return path
}

// writeShared makes a file that the server may rewrite, and returns its path.
func (h home) writeShared(name, text string) string {
	h.t.Helper()
	path := h.write(name, text)
	if err := os.Chmod(path, 0o666); err != nil {
		h.t.Fatal(err)
	}
	return path
}

// command leaves out the caller's variables, which may point to another server or
// translate the log.
func (h home) command(path string, args []string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Dir, cmd.SysProcAttr = h.dir, h.attr
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + h.dir, "LC_ALL=C"}
	return cmd
}

func (h home) run(path string, args ...string) {
	h.t.Helper()
	if out, err := h.command(path, args).CombinedOutput(); err != nil {
		h.t.Fatalf("%s: %v\n%s", path, err, out)
	}
}

// serve starts a server on a free port, and returns its address once it has logged ready.
func (h home) serve(ready, path string, args func(port string) []string) string {
	h.t.Helper()
	address, _ := h.serveRestartable(ready, path, args)
	return address
}

// serveRestartable is serve for a server that a test may restart.
func (h home) serveRestartable(ready, path string, args func(port string) []string) (string, *service) {
	h.t.Helper()
	port := loopback.ForTest(h.t)
	s := &service{home: h, ready: ready, path: path, args: args(port.String())}
	s.start()
	return port.Address(), s
}

// service is a server that can be started again on the same ports and data.
type service struct {
	home        home
	ready, path string
	args        []string
	running     process
}

// start has the server stopped at this point of the test's cleanup, even after a restart. So
// its clients are closed first, which PostgreSQL would wait for.
func (s *service) start() {
	s.home.t.Helper()
	s.running = s.home.launch(s.path, s.args)
	s.home.t.Cleanup(func() { s.running.stop() })
	s.running.await(s.ready)
}

// restart crashes the server, and returns once it is ready again.
func (s *service) restart() {
	s.home.t.Helper()
	s.running.kill()
	s.running = s.home.launch(s.path, s.args)
	s.running.await(s.ready)
}

// process is a server that has been started. It is stopped when the test ends.
type process struct {
	t   testing.TB
	cmd *exec.Cmd
	log *os.File
	// logEnded is closed, after await, once the server and all its children have ended.
	logEnded chan struct{}
}

func (h home) start(path string, args []string) process {
	h.t.Helper()
	p := h.launch(path, args)
	h.t.Cleanup(p.stop)
	return p
}

// launch leaves it to the caller to stop the server.
func (h home) launch(path string, args []string) process {
	h.t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		h.t.Fatal(err)
	}
	defer writer.Close() // so that the log ends when the server does
	p := process{t: h.t, cmd: h.command(path, args), log: reader, logEnded: make(chan struct{})}
	p.cmd.Stdout, p.cmd.Stderr = writer, writer
	if err := p.cmd.Start(); err != nil {
		h.t.Fatal(err)
	}
	return p
}

// await returns once the server has logged ready. Call it once.
func (p process) await(ready string) {
	p.t.Helper()
	_ = p.log.SetReadDeadline(time.Now().Add(patience))
	var seen strings.Builder
	for lines := bufio.NewScanner(p.log); lines.Scan(); {
		if strings.Contains(lines.Text(), ready) {
			_ = p.log.SetReadDeadline(time.Time{})
			go func() {
				defer close(p.logEnded)
				_, _ = io.Copy(io.Discard, p.log) // a full pipe would block the server
			}()
			return
		}
		seen.WriteString(lines.Text() + "\n")
	}
	p.t.Fatalf("%s did not start:\n%s", p.cmd.Path, seen.String())
}

// kill sends SIGKILL. It also waits for the server's children, which end by themselves:
// PostgreSQL does not start while one of them is left.
func (p process) kill() {
	p.t.Helper()
	if err := p.cmd.Process.Kill(); err != nil {
		p.t.Fatal(err)
	}
	_ = p.cmd.Wait() // it reports the kill
	select {
	case <-p.logEnded:
		_ = p.log.Close()
	case <-time.After(patience):
		p.t.Fatalf("a child of %s has outlived it", p.cmd.Path)
	}
}

// stop shuts the server down cleanly. Calling it again does nothing.
func (p process) stop() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	defer time.AfterFunc(patience, func() { _ = p.cmd.Process.Kill() }).Stop()
	_ = p.cmd.Wait()
	_ = p.log.Close()
}
