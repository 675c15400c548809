//go:build linux

package outbox_test

import (
	"context"
	"io"
	"net"
	"regexp"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/delayq/delayq/internal/loopback"
)

// link is a TCP proxy that can hold back a request, so that a fault strikes between two
// chosen steps of a relay.
type link struct {
	listener net.Listener
	server   string
	armed    atomic.Pointer[trap]
}

// trap holds back the first bytes that match, and all that follows on their connection.
type trap struct {
	pattern *regexp.Regexp
	// caught gets the bytes that are held.
	caught chan []byte
	// deliver takes true to send them on, and false to drop them and close the connection.
	deliver chan bool
}

func newLink(t *testing.T, server string) *link {
	listener, err := net.Listen("tcp", loopback.Host+":0")
	if err != nil {
		t.Fatal(err)
	}
	l := &link{listener: listener, server: server}
	var running sync.WaitGroup
	running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			running.Go(func() { l.carry(t.Context(), client) })
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	return l
}

func (l *link) address() string { return l.listener.Addr().String() }

func (l *link) holdNext(pattern *regexp.Regexp) *trap {
	t := &trap{pattern: pattern, caught: make(chan []byte, 1), deliver: make(chan bool, 1)}
	l.armed.Store(t)
	return t
}

// carry copies both ways until either side closes, or ctx ends.
func (l *link) carry(ctx context.Context, client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", l.server)
	if err != nil {
		return // it is restarting
	}
	defer context.AfterFunc(ctx, func() { _ = server.Close() })()
	var requests sync.WaitGroup
	requests.Go(func() {
		defer server.Close()
		l.copyRequests(ctx, server, client)
	})
	_, _ = io.Copy(client, server)
	_ = client.Close()
	requests.Wait()
}

func (l *link) copyRequests(ctx context.Context, server io.Writer, client io.Reader) {
	for buffer := make([]byte, 256<<10); ; {
		n, err := client.Read(buffer)
		if err != nil || !l.admit(ctx, buffer[:n]) {
			return
		}
		if _, err := server.Write(buffer[:n]); err != nil {
			return
		}
	}
}

// admit blocks while a trap holds the bytes, and reports whether to send them on.
func (l *link) admit(ctx context.Context, data []byte) bool {
	t := l.armed.Load()
	if t == nil || !t.pattern.Match(data) || !l.armed.CompareAndSwap(t, nil) {
		return true
	}
	t.caught <- append([]byte(nil), data...)
	select {
	case deliver := <-t.deliver:
		return deliver
	case <-ctx.Done():
		return false
	}
}
