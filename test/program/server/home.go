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
	h.start(h.command(path, args(port.String())), ready)
	return port.Address()
}

func (h home) start(cmd *exec.Cmd, ready string) {
	h.t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		h.t.Fatal(err)
	}
	defer writer.Close()
	cmd.Stdout, cmd.Stderr = writer, writer
	if err := cmd.Start(); err != nil {
		h.t.Fatal(err)
	}
	_ = writer.Close() // so that the log ends when the server does
	h.t.Cleanup(func() {
		_ = cmd.Process.Signal(syscall.SIGTERM)
		defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
		_ = cmd.Wait()
		_ = reader.Close()
	})

	_ = reader.SetReadDeadline(time.Now().Add(patience))
	var seen strings.Builder
	for lines := bufio.NewScanner(reader); lines.Scan(); {
		if strings.Contains(lines.Text(), ready) {
			_ = reader.SetReadDeadline(time.Time{})
			go func() { _, _ = io.Copy(io.Discard, reader) }() // a full pipe would block the server
			return
		}
		seen.WriteString(lines.Text() + "\n")
	}
	h.t.Fatalf("%s did not start:\n%s", cmd.Path, seen.String())
}
