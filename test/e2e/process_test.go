//go:build unix

package e2e_test

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/delayq/delayq/backend/etcd/etcdtest"
	"github.com/delayq/delayq/delayqueue"
)

// patience bounds every wait. No test depends on its length.
const patience = time.Minute

// shell starts delayq processes on one store.
type shell struct {
	t     testing.TB
	store string
	env   []string
	// program, if set, is another build of delayq.
	program string
	// attributes are for each process that it starts.
	attributes *syscall.SysProcAttr
}

func newShell(t *testing.T) shell {
	t.Helper()
	return shell{t: t, store: etcdtest.Start(t, etcdtest.Options{}).URL()}
}

// process is a running delayq, which is killed when the test ends.
type process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr *stream
}

func (s shell) start(args ...string) *process {
	s.t.Helper()
	dependOnSources()
	return s.startProgram(cmp.Or(s.program, filepath.Join(binDir, "delayq")), args...)
}

func (s shell) startProgram(path string, args ...string) *process {
	s.t.Helper()
	cmd := exec.CommandContext(s.t.Context(), path, args...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "GORACE=" + os.Getenv("GORACE"), "DELAYQ_STORE=" + s.store}, s.env...)
	cmd.SysProcAttr = s.attributes
	p := &process{t: s.t, cmd: cmd, stdout: newStream(s.t), stderr: newStream(s.t)}
	cmd.Stdout, cmd.Stderr = p.stdout.writer, p.stderr.writer
	if err := errors.Join(cmd.Start(), p.stdout.writer.Close(), p.stderr.writer.Close()); err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = cmd.Wait() })
	return p
}

// run returns the output of a command that must succeed.
func (s shell) run(args ...string) string {
	s.t.Helper()
	p := s.start(args...)
	out := p.stdout.rest()
	p.exits(0)
	return out
}

func (s shell) task(id string) (task delayqueue.Task) {
	s.t.Helper()
	if err := json.Unmarshal([]byte(s.run("get", "--json", id)), &task); err != nil {
		s.t.Fatal(err)
	}
	return task
}

func (p *process) signal(sig os.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(sig); err != nil {
		p.t.Fatal(err)
	}
}

// killed is the exit code of a process that a signal ended.
const killed = -1

// exits waits for the process to end with a code, and returns its unread log.
func (p *process) exits(code int) string {
	p.t.Helper()
	log := p.stderr.rest()
	if err := p.cmd.Wait(); p.cmd.ProcessState.ExitCode() != code {
		p.t.Fatalf("%v: got %v, want exit code %d\n%s", p.cmd.Args[1:], err, code, log)
	}
	return log
}

// stream is a pipe from a process and all of its descendants.
type stream struct {
	t              testing.TB
	reader, writer *os.File
	lines          *bufio.Reader
}

func newStream(t testing.TB) *stream {
	t.Helper()
	reader, writer, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = reader.Close() })
	return &stream{t: t, reader: reader, writer: writer, lines: bufio.NewReader(reader)}
}

// await returns the next line that contains text.
func (s *stream) await(text string) string {
	s.t.Helper()
	_ = s.reader.SetReadDeadline(time.Now().Add(patience))
	for seen := ""; ; {
		line, err := s.lines.ReadString('\n')
		if strings.Contains(line, text) {
			return strings.TrimSpace(line)
		}
		if seen += line; err != nil {
			s.t.Fatalf("waiting for %q: %v, after:\n%s", text, err, seen)
		}
	}
}

// rest returns what is unread, once every process that holds the pipe has ended.
func (s *stream) rest() string {
	s.t.Helper()
	_ = s.reader.SetReadDeadline(time.Now().Add(patience))
	text, err := io.ReadAll(s.lines)
	if err != nil {
		s.t.Fatalf("a process is still alive: %v, after:\n%s", err, text)
	}
	return string(text)
}
