//go:build unix

package dashboard_test

import (
	"fmt"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
)

// newChildSite serves an empty etcd from a process of its own.
func newChildSite(t *testing.T) (*site, *os.Process) {
	t.Helper()
	sharedChromium(t)
	server := etcdtest.Start(t, etcdtest.Options{})
	s := &site{t: t, store: etcd.New(server.Client())}
	t.Cleanup(func() { _ = s.store.Close() })

	child := exec.Command(must(os.Executable()))
	child.Env = append(os.Environ(), childStoreVariable+"="+server.URL())
	child.Stderr = os.Stderr
	// If the tests die, a running child ends with its input. A stopped child gets SIGHUP,
	// because its process group is then an orphan.
	child.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	must(child.StdinPipe())
	output := must(child.StdoutPipe())
	check(t, child.Start())
	t.Cleanup(func() {
		_ = child.Process.Kill()
		_ = child.Wait()
	})
	_, err := fmt.Fscanln(output, &s.url)
	check(t, err)
	return s, child.Process
}

// suspend sends SIGSTOP, and waits until the process has stopped.
func suspend(t *testing.T, process *os.Process) {
	t.Helper()
	check(t, process.Signal(syscall.SIGSTOP))
	_, err := syscall.Wait4(process.Pid, nil, syscall.WUNTRACED, nil)
	check(t, err)
}

func TestAHungServerIsReportedAndThePageRecovers(t *testing.T) {
	t.Parallel()
	s, server := newChildSite(t)
	q := s.queue("orders")
	q.addLater("before")
	b := s.open("tasks?q=orders")
	b.sees("before")
	b.until(`%s`, control("Pause orders"))
	b.seesIn("#age", "Up to date")

	suspend(t, server)
	q.addLater("meanwhile")
	b.press("Pause orders")
	b.until(`%s.ariaBusy === 'true'`, control("Pause orders"))
	b.seesIn("#trouble:not([hidden])", "This page is not current.", "s old, from")
	b.seesIn("#age", "s ago")
	b.seesIn("#trouble", "did not answer within 10 s")
	b.seesIn("#notice", "Pause orders", "did not answer within 10 s", "may have been made")
	b.lists("before")
	b.until(`!document.querySelector('[aria-busy=true]')`)

	check(t, server.Signal(syscall.SIGCONT))
	b.sees("meanwhile")
	b.until(`document.querySelector('#trouble').hidden`)
	b.seesIn("#age", "Up to date")
}
