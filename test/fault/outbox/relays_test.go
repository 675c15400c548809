//go:build linux

package outbox_test

import (
	"bytes"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"testing"
	"time"
)

// relayCount is one relay to hold the lock, and one to take it over.
const relayCount = 2

// relays are the running processes of "delayq outbox relay".
type relays struct {
	t      *testing.T
	binary string
	env    []string
	byPID  map[int]*exec.Cmd
}

func newRelays(t *testing.T, binary, databaseURL, storeURL string) *relays {
	env := []string{"DELAYQ_DATABASE=" + databaseURL, "DELAYQ_STORE=" + storeURL, "GORACE=" + os.Getenv("GORACE")}
	return &relays{t: t, binary: binary, env: env, byPID: map[int]*exec.Cmd{}}
}

// replenish starts relays until there are enough.
func (r *relays) replenish() {
	for len(r.byPID) < relayCount {
		r.start()
	}
}

// start returns the process ID of a new relay, once that has reached the database.
func (r *relays) start() int {
	r.t.Helper()
	cmd := exec.Command(r.binary, "outbox", "relay", "--lease", "1s", "--poll", "50ms")
	log := &relayLog{started: make(chan struct{})}
	cmd.Env, cmd.Stderr = r.env, log
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} // for a test that times out, and runs no cleanup
	if err := cmd.Start(); err != nil {
		r.t.Fatal(err)
	}
	r.t.Cleanup(func() {
		// A relay still runs only if the test has failed. SIGQUIT has it log its goroutines, and exit.
		_ = cmd.Process.Signal(syscall.SIGQUIT)
		_ = cmd.Process.Signal(syscall.SIGCONT)
		_ = cmd.Wait()
		if bytes.Contains(log.text, []byte("DATA RACE")) {
			r.t.Error("a relay has a data race")
		}
		if r.t.Failed() {
			r.t.Logf("relay %d, %v:\n%s", cmd.Process.Pid, cmd.ProcessState, log.text)
		}
	})
	select {
	case <-log.started:
	case <-time.After(patience):
		r.t.Fatal("a relay did not start")
	}
	r.byPID[cmd.Process.Pid] = cmd
	return cmd.Process.Pid
}

func (r *relays) signal(pid int, signal syscall.Signal) {
	r.t.Helper()
	if err := r.byPID[pid].Process.Signal(signal); err != nil {
		r.t.Fatal(err)
	}
}

// end sends a signal and waits for the exit. It fails the test unless the relay was killed by
// SIGKILL or stopped cleanly on SIGTERM, so it also finds a relay that gave up earlier.
func (r *relays) end(pid int, signal syscall.Signal) {
	r.t.Helper()
	cmd := r.byPID[pid]
	r.signal(pid, signal)
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
	err := cmd.Wait()
	delete(r.byPID, pid)
	killed := cmd.ProcessState.Sys().(syscall.WaitStatus).Signal() == syscall.SIGKILL
	if signal == syscall.SIGKILL && !killed || signal == syscall.SIGTERM && err != nil {
		r.t.Fatalf("relay %d got the signal %q, and ended with: %v", pid, signal, cmd.ProcessState)
	}
}

func (r *relays) stopAll() {
	r.t.Helper()
	for pid := range r.byPID {
		r.end(pid, syscall.SIGTERM)
	}
}

// relayLog keeps a relay's log, which may be read once the relay has been waited for.
type relayLog struct {
	text    []byte
	started chan struct{}
	once    sync.Once
}

func (l *relayLog) Write(data []byte) (int, error) {
	if l.text = append(l.text, data...); bytes.Contains(l.text, []byte("connected to the database")) {
		l.once.Do(func() { close(l.started) })
	}
	return len(data), nil
}
