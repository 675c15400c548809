package web

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/test/bufconn"
)

func TestSlowClientsAreCutOff(t *testing.T) {
	for name, c := range map[string]struct {
		sent string
		want time.Duration
	}{
		"half a header": {"POST / HTTP/1.1\r\nHost: loc", headerTimeout},
		"half a body":   {"POST / HTTP/1.1\r\nHost: localhost\r\nContent-Length: 9\r\n\r\n{", readTimeout},
		"no more":       {"GET / HTTP/1.1\r\nHost: localhost\r\n\r\n", idleTimeout},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				conn, err := serveInMemory(t).Dial()
				if err != nil {
					t.Fatal(err)
				}
				defer conn.Close()
				start := time.Now()
				fmt.Fprint(conn, c.sent)
				if _, err := io.Copy(io.Discard, conn); err != nil || time.Since(start) != c.want {
					t.Errorf("the connection ended after %v with %v, want %v", time.Since(start), err, c.want)
				}
			})
		})
	}
}

func TestUnreadBodiesDoNotStopAnHTTP2Connection(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		listener := serveInMemory(t)
		transport := &http.Transport{
			Protocols:   new(http.Protocols),
			DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) { return listener.DialContext(ctx) },
		}
		transport.Protocols.SetUnencryptedHTTP2(true)
		defer transport.CloseIdleConnections()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		post := func(path string) error {
			request, _ := http.NewRequestWithContext(ctx, http.MethodPost, "http://localhost"+path, bytes.NewReader(make([]byte, 1<<20)))
			response, err := transport.RoundTrip(request)
			if err != nil {
				return err
			}
			return response.Body.Close()
		}
		var unread sync.WaitGroup
		for range 5 {
			unread.Go(func() { _ = post("/unread") })
			synctest.Wait()
		}
		if err := post("/"); err != nil {
			t.Error(err)
		}
		cancel()
		unread.Wait()
	})
}

// serveInMemory swaps the server's socket for a pipe, which fake time can wait on.
func serveInMemory(t *testing.T) *bufconn.Listener {
	s, err := Listen(context.Background(), Options{Address: "127.0.0.1:0", Logger: slog.New(slog.DiscardHandler)})
	if err != nil {
		t.Fatal(err)
	}
	_ = s.listener.Close()
	listener := bufconn.Listen(1 << 10)
	s.listener = listener
	s.Expose("/", http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { _, _ = io.Copy(io.Discard, r.Body) }))
	s.Expose("/unread", http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }))
	s.server.Protocols = new(http.Protocols)
	s.server.Protocols.SetHTTP1(true)
	s.server.Protocols.SetUnencryptedHTTP2(true)
	served := make(chan error)
	go func() { served <- s.Serve(t.Context()) }()
	t.Cleanup(func() {
		if err := <-served; err != nil {
			t.Error(err)
		}
	})
	return listener
}
