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
	port := loopback.ForTest(h.t)
	h.start(path, args(port.String())).await(ready)
	return port.Address()
}

// process is a server that has been started. It is stopped when the test ends.
type process struct {
	t   testing.TB
	cmd *exec.Cmd
	log *os.File
}

func (h home) start(path string, args []string) process {
	h.t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		h.t.Fatal(err)
	}
	defer writer.Close() // so that the log ends when the server does
	p := process{t: h.t, cmd: h.command(path, args), log: reader}
	p.cmd.Stdout, p.cmd.Stderr = writer, writer
	if err := p.cmd.Start(); err != nil {
		h.t.Fatal(err)
	}
	h.t.Cleanup(p.stop)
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
			go func() { _, _ = io.Copy(io.Discard, p.log) }() // a full pipe would block the server
			return
		}
		seen.WriteString(lines.Text() + "\n")
	}
	p.t.Fatalf("%s did not start:\n%s", p.cmd.Path, seen.String())
}

// stop shuts the server down cleanly. Calling it again does nothing.
func (p process) stop() {
	_ = p.cmd.Process.Signal(syscall.SIGTERM)
	defer time.AfterFunc(patience, func() { _ = p.cmd.Process.Kill() }).Stop()
	_ = p.cmd.Wait()
	_ = p.log.Close()
}
