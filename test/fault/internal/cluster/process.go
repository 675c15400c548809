//go:build unix

package cluster

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
)

const (
	roleVariable   = "DELAYQ_FAULT_ROLE"
	configVariable = "DELAYQ_FAULT_CONFIG"
)

// Child describes a copy of this program to run in another role.
type Child[Config any] struct {
	// Program, if set, is the path of another build to run.
	Program string
	Role    string
	Config  Config
	// Log is the file that its standard error is added to.
	Log string
	// OnLine, if set, receives each line of its standard output.
	OnLine func([]byte)
	// OnDeath is called if it exits without having been told to.
	OnDeath func(error)
}

// Process is a running child.
type Process struct {
	process *os.Process
	orders  io.Writer
	doomed  atomic.Bool
	exited  chan struct{}
	err     error // set before exited is closed
}

// Start runs the child, which must call [Join].
func (c Child[Config]) Start() (*Process, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	config, err := json.Marshal(c.Config)
	if err != nil {
		return nil, err
	}
	log, err := os.OpenFile(c.Log, os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	cmd := exec.Command(cmp.Or(c.Program, program))
	cmd.Env = append(os.Environ(), roleVariable+"="+c.Role, configVariable+"="+string(config))
	cmd.Stderr = log
	// A stopped child cannot see its input close. In a group of its own, the
	// kernel hangs it up when the parent dies.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	orders, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}

	p := &Process{process: cmd.Process, orders: orders, exited: make(chan struct{})}
	go func() {
		defer close(p.exited)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			if c.OnLine != nil {
				c.OnLine(lines.Bytes())
			}
		}
		if cmd.Wait() != nil || !p.doomed.Load() {
			p.err = fmt.Errorf("the %s ended with %v; see %s", c.Role, cmd.ProcessState, c.Log)
		}
		if !p.doomed.Load() {
			c.OnDeath(p.err)
		}
	}()
	return p, nil
}

// Tell sends the process an order of one line. One that has exited ignores it.
func (p *Process) Tell(order string) { fmt.Fprintln(p.orders, order) }

// Signal sends a signal to the process and its own children, unless it has exited.
func (p *Process) Signal(signal syscall.Signal) {
	if !p.Exited() {
		_ = syscall.Kill(-p.process.Pid, signal)
	}
}

// ExpectExit says whether an exit from here on is part of the plan.
func (p *Process) ExpectExit(expected bool) { p.doomed.Store(expected) }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// Kill ends the process with SIGKILL and waits for it.
func (p *Process) Kill() {
	p.ExpectExit(true)
	p.Signal(syscall.SIGKILL)
	<-p.exited
}

// Terminate sends SIGTERM, and fails unless the process exits cleanly before ctx ends.
func (p *Process) Terminate(ctx context.Context) error {
	p.ExpectExit(true)
	p.Signal(syscall.SIGTERM)
	select {
	case <-p.exited:
		return p.err
	case <-ctx.Done():
		p.Signal(syscall.SIGQUIT) // leaves its stacks in its log
		<-p.exited
		return fmt.Errorf("%w: %w", context.Cause(ctx), p.err)
	}
}

// Role returns this process's role, which is empty unless it is a [Child].
func Role() string { return os.Getenv(roleVariable) }

// Join returns a child's configuration and the orders that it is told. From then
// on the child and its own end as soon as its parent is gone.
func Join[Config any]() (Config, <-chan string, error) {
	orders := make(chan string, 16)
	go func() {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			orders <- lines.Text()
		}
		_ = syscall.Kill(-os.Getpid(), syscall.SIGKILL) // its own group
	}()
	var config Config
	err := json.Unmarshal([]byte(os.Getenv(configVariable)), &config)
	return config, orders, err
}
