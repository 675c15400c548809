//go:build linux

package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime/debug"
	"strings"
	"sync"
	"syscall"
	"time"
)

// process is a child whose memory is measured.
type process struct {
	cmd    *exec.Cmd
	lines  *bufio.Scanner // of its standard output
	stderr bytes.Buffer
	// kill ends it at once, for a reason that wait will give.
	kill context.CancelCauseFunc
	// wait returns once it has exited. Read its output to the end first, or kill it.
	wait func() error
}

const (
	longestLine    = 4 << 20
	memoryInterval = 100 * time.Millisecond
)

// start runs a program until it exits or ctx ends. The caller's variables are left out,
// since they could name another store or tune the garbage collector.
func start(ctx context.Context, program string, args ...string) (*process, error) {
	if err := resetOwnPeak(); err != nil {
		return nil, err
	}
	ctx, kill := context.WithCancelCause(ctx)
	p := &process{cmd: exec.CommandContext(ctx, program, args...), kill: kill}
	p.cmd.Env, p.cmd.Stderr = []string{"LC_ALL=C"}, &p.stderr
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	stdout, err := p.cmd.StdoutPipe()
	if err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		kill(nil)
		return nil, err
	}
	p.lines = scanLines(stdout)
	var guard sync.WaitGroup
	guard.Go(func() { p.guardMemory(ctx) })
	p.wait = sync.OnceValue(func() error {
		defer guard.Wait()
		defer kill(nil)
		if err := p.cmd.Wait(); err != nil {
			return errors.Join(context.Cause(ctx), err, errors.New(p.stderr.String()))
		}
		return nil
	})
	return p, nil
}

func scanLines(r io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, longestLine), longestLine)
	return lines
}

// resetOwnPeak is needed because Linux starts a child's peak memory at its parent's.
func resetOwnPeak() error {
	debug.FreeOSMemory()
	return os.WriteFile("/proc/self/clear_refs", []byte("5"), 0)
}

// guardMemory kills the process before it can take the whole machine.
func (p *process) guardMemory(ctx context.Context) {
	total, err := readSize("/proc/meminfo", "MemTotal")
	for err == nil && sleep(ctx, memoryInterval) {
		var heap size
		if heap, err = p.heap(); heap > total/4*3 {
			p.kill(fmt.Errorf("killed at %v, three quarters of the machine's memory", heap))
		}
	}
}

var errStopped = errors.New("stopped by the benchmark")

// stop kills the process. It returns an error only if something else had ended it.
// Calling it again is safe.
func (p *process) stop() error {
	p.kill(errStopped)
	if err := p.wait(); !errors.Is(err, errStopped) {
		return err
	}
	return nil
}

// peak returns the most that a process had resident. It must have been waited for.
func (p *process) peak() size {
	return size(p.cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) << 10
}

// heap returns what a running process has resident, apart from mapped files.
func (p *process) heap() (size, error) {
	return readSize(fmt.Sprintf("/proc/%d/status", p.cmd.Process.Pid), "RssAnon")
}

// readSize reads a field that is given in kB from a file under /proc.
func readSize(path, field string) (size, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return 0, err
	}
	_, rest, _ := strings.Cut(string(text), field+":")
	var kibibytes size
	if _, err := fmt.Sscan(rest, &kibibytes); err != nil {
		return 0, fmt.Errorf("read %s from %s: %w", field, path, err)
	}
	return kibibytes << 10, nil
}

// sleep reports false if ctx ended first.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return ctx.Err() == nil
}
