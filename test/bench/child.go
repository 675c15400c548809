package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"
)

// roleVariable holds a child's role, as JSON.
const roleVariable = "DELAYQ_BENCH_ROLE"

// A role makes this binary a consumer, a caller of Wait, or else an etcd server.
type role struct {
	Replica *replicaSpec
	Waiters *waitersSpec
	Server  serverSpec
}

// A message is a line of a child's output. The first says that it is ready, with
// a server's endpoint. Each of the others says that a task started, or with
// no task that the consumer has finished.
type message struct {
	Endpoint string `json:",omitempty"`
	Task     string
	At       time.Time
	// Figures are what a child has measured of itself.
	Figures []figure `json:",omitempty"`
}

// A child is another process of this binary, with a Go runtime of its own.
type child struct {
	process *os.Process
	// exitExpected is set once an exit is expected.
	exitExpected atomic.Bool
	// exited is closed after the last message is delivered and err is set.
	exited chan struct{}
	err    error
}

// startChild returns a ready child and its first message. The later ones go to
// deliver, and crashed is told if the child exits unexpectedly.
func startChild(ctx context.Context, r role, deliver func(message), crashed func(error)) (*child, message, error) {
	cmd, output, err := spawn(r)
	if err != nil {
		return nil, message{}, err
	}
	c := &child{process: cmd.Process, exited: make(chan struct{})}
	ready := make(chan message, 1)
	go func() {
		defer close(c.exited)
		readMessages(output, ready, deliver)
		c.err = cmd.Wait()
		if !c.exitExpected.Load() {
			crashed(fmt.Errorf("a child process ended by itself (%v)", cmd.ProcessState))
		}
	}()
	first, err := receive(ctx, ready)
	if err != nil {
		c.kill()
		return nil, message{}, err
	}
	return c, first, nil
}

func spawn(r role) (*exec.Cmd, io.Reader, error) {
	self, err := os.Executable()
	if err != nil {
		return nil, nil, err
	}
	encoded, err := json.Marshal(r)
	if err != nil {
		return nil, nil, err
	}
	cmd := exec.Command(self)
	cmd.Env = append(os.Environ(), roleVariable+"="+string(encoded))
	cmd.Stderr = os.Stderr
	// Nothing is written to the child's input. The child exits when the input closes, with the parent.
	if _, err := cmd.StdinPipe(); err != nil {
		return nil, nil, err
	}
	output, err := cmd.StdoutPipe()
	if err != nil {
		return nil, nil, err
	}
	return cmd, output, cmd.Start()
}

func readMessages(output io.Reader, ready chan<- message, deliver func(message)) {
	decoder := json.NewDecoder(output)
	for first := true; ; first = false {
		var m message
		switch {
		case decoder.Decode(&m) != nil:
			return
		case first:
			ready <- m
		default:
			deliver(m)
		}
	}
}

// terminate sends SIGTERM, and waits for the child to exit cleanly.
func (c *child) terminate(ctx context.Context) error {
	c.exitExpected.Store(true)
	if err := c.process.Signal(syscall.SIGTERM); err != nil {
		return err
	}
	if _, err := receive(ctx, c.exited); err != nil {
		return err
	}
	return c.err
}

// kill ends the child at once, unless it has ended, and waits for that.
func (c *child) kill() {
	c.exitExpected.Store(true)
	_ = c.process.Kill() // It fails only if the child has ended.
	<-c.exited
}

// runIfChild runs the role of a child process and exits. In the parent it returns at once.
func runIfChild() {
	encoded, isChild := os.LookupEnv(roleVariable)
	if !isChild {
		return
	}
	var r role
	if err := json.Unmarshal([]byte(encoded), &r); err != nil {
		exit(2, fmt.Errorf("unset %s: %w", roleVariable, err))
	}
	// Ctrl-C reaches the whole process group, and the parent must stop the children in order.
	signal.Ignore(os.Interrupt, syscall.SIGHUP)
	go func() {
		_, err := io.Copy(io.Discard, os.Stdin)
		exit(1, errors.Join(errors.New("the parent process is gone"), err))
	}()
	if err := r.run(); err != nil {
		exit(1, err)
	}
	os.Exit(0)
}

func (r role) run() error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	out := newMessageBuffer(os.Stdout)
	defer out.flush()
	switch {
	case r.Replica != nil && r.Replica.ReportAtOnce:
		return runReplica(ctx, *r.Replica, func(m message) { out.send(m); out.flush() })
	case r.Replica != nil:
		return runReplica(ctx, *r.Replica, out.send)
	case r.Waiters != nil:
		return runWaiters(ctx, *r.Waiters, out.send)
	case r.Server.Member != nil:
		return runMember(ctx, r.Server, out.send)
	default:
		return runServer(ctx, r.Server, out.send)
	}
}
