package httpapi_test

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/grpc/test/bufconn"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/httpapi"
)

const (
	maxBody  = 4 << 20
	maxBatch = 16 << 20
)

// padded is a body that is large enough to need a share of the budget.
func padded(body string) string { return body + strings.Repeat(" ", 20<<10) }

// pipeServer serves over connections in memory, which fake time can wait on.
type pipeServer struct {
	t        *testing.T
	listener *bufconn.Listener
}

func servePipes(t *testing.T, handler http.Handler) pipeServer {
	s, server := pipeServer{t, bufconn.Listen(4 << 10)}, &http.Server{Handler: handler}
	go func() { _ = server.Serve(s.listener) }()
	t.Cleanup(func() {
		_ = server.Close()
		time.Sleep(time.Second) // net/http lingers on a connection that it has closed
	})
	return s
}

// post announces a body of size bytes, sends the start of it, and lets the server settle.
func (s pipeServer) post(path string, size int, start string) net.Conn {
	conn, err := s.listener.Dial()
	if err != nil {
		s.t.Fatal(err)
	}
	s.t.Cleanup(func() { _ = conn.Close() })
	go fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: localhost\r\nContent-Length: %d\r\n\r\n%s", orders+path, size, start)
	synctest.Wait()
	return conn
}

// want reads a response, which must come after exactly that much fake time.
func (s pipeServer) want(conn net.Conn, status int, after time.Duration, text string) http.Header {
	s.t.Helper()
	began := time.Now()
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if took := time.Since(began); err != nil || response.StatusCode != status || took != after || !strings.Contains(string(body), text) {
		s.t.Errorf("got %d after %v: %.300s, %v; want %d after %v with %q", response.StatusCode, took, body, err, status, after, text)
	}
	return response.Header
}

func (s pipeServer) call(path, body string, status int, after time.Duration) {
	s.t.Helper()
	s.want(s.post(path, len(body), body), status, after, "")
}

func TestABodyThatIsOnlyAnnouncedHoldsNothing(t *testing.T) {
	onFakeTime(t, func(c client) {
		s := servePipes(c.t, c.handler)
		var silent net.Conn
		for range 20 {
			silent = s.post("/tasks", maxBody, "{")
		}
		s.call("/tasks", padded(`{}`), 201, 0)
		s.want(s.post("/tasks/batch", maxBatch+1, ""), 413, 0, "16 MiB")
		s.want(silent, 408, 30*time.Second, "30s")
	})
}

func TestAStalledBodyGivesWayToAnother(t *testing.T) {
	onFakeTime(t, func(c client) {
		s := servePipes(c.t, c.handler)
		first := s.post("/tasks/batch", maxBatch, padded("{"))
		s.post("/tasks/batch", maxBatch, padded("{"))
		s.call("/tasks", padded(`{}`), 201, 0) // from the other budget
		stalled := s.post("/tasks", maxBody, padded("{"))
		time.Sleep(time.Second / 2) // so that it is the first to have stalled
		for range 3 {
			s.post("/tasks", maxBody, padded("{"))
		}
		s.call("/ack", c.receipt("1m")+"}", 204, 0)
		s.call("/tasks", padded(`{}`), 201, 1500*time.Millisecond)
		if s.want(stalled, 503, 0, "16 KiB").Get("Retry-After") == "" {
			c.t.Error("there is no Retry-After")
		}
		s.want(first, 408, 28*time.Second, "30s") // nobody wanted its share
	})
}

func TestASlowButSteadyBodyKeepsItsShare(t *testing.T) {
	onFakeTime(t, func(c client) {
		s := servePipes(c.t, c.handler)
		var uploads sync.WaitGroup
		for range 42 { // the last two must wait for a share
			conn := s.post("/tasks", 400_002, "{}")
			uploads.Go(func() {
				for range 40 { // 100 KB/s
					time.Sleep(100 * time.Millisecond)
					fmt.Fprint(conn, strings.Repeat(" ", 10_000))
				}
				s.want(conn, 201, 0, "")
			})
		}
		uploads.Wait()
	})
}

func TestABodyHasThirtySecondsApartFromItsWaitForAShare(t *testing.T) {
	onFakeTime(t, func(c client) {
		s := servePipes(c.t, c.handler)
		late := s.post("/tasks/batch", maxBatch, "{")
		time.Sleep(20 * time.Second)
		for range 2 {
			s.post("/tasks/batch", maxBatch, padded("{"))
		}
		go fmt.Fprint(late, padded("")) // it waits 2 s for the share of one of those
		s.want(late, 408, 12*time.Second, "30s")
	})
}

// heldStore holds each commit until the test lets it go.
type heldStore struct {
	backend.Store
	proceed chan struct{}
}

func (s heldStore) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	<-s.proceed
	return s.Store.Commit(ctx, changes...)
}

// largeTask takes 1 MiB as JSON, and so does its answer.
var largeTask = `{"payload":"` + strings.Repeat(`\t`, delayqueue.MaxPayload) + `"}`

func TestBodiesOverTheBudgetWaitAndAreThenRefused(t *testing.T) {
	onFakeTime(t, func(c client) {
		store := heldStore{c.store, make(chan struct{})}
		held := newReplica(c.t, store)
		s := servePipes(c.t, held.handler)
		s.post("/tasks", len(largeTask), largeTask)
		for range 3 {
			conn := s.post("/tasks", maxBody, padded("{"))
			go func() { // fast enough to keep its share
				for range 12 {
					time.Sleep(time.Second)
					fmt.Fprint(conn, strings.Repeat(" ", 256<<10))
				}
			}()
		}
		header := s.want(s.post("/tasks", maxBody, padded("{")), 503, 10*time.Second, "16 MiB")
		if header.Get("Retry-After") == "" {
			c.t.Error("there is no Retry-After")
		}
		close(store.proceed)
		time.Sleep(3 * time.Second)
	})
}

func TestABodyKeepsItsShareForValuesThatALaterOneReplaces(t *testing.T) {
	onFakeTime(t, func(c client) {
		store := heldStore{c.store, make(chan struct{})}
		s := servePipes(c.t, newReplica(c.t, store).handler)
		repeated := `{"payload":"` + strings.Repeat("x", maxBody-100) + `","payload":"x"}`
		for range 4 {
			s.post("/tasks", len(repeated), repeated)
		}
		s.want(s.post("/tasks", maxBody, padded("{")), 503, 10*time.Second, "16 MiB")
		close(store.proceed)
		time.Sleep(3 * time.Second)
	})
}

func TestLongPollsAndStrangersHoldNoShare(t *testing.T) {
	onFakeTime(t, func(c client) {
		var polls sync.WaitGroup
		for range 4 {
			polls.Go(func() { c.call(200, "POST /receive", `{"wait":"5s"}`+strings.Repeat(" ", maxBody-20)) })
		}
		guarded := servePipes(c.t, httpapi.Guard(c.handler, []httpapi.Token{{Secret: strings.Repeat("s", 16)}}))
		for range 4 {
			guarded.post("/tasks", maxBody, padded("{"))
		}
		servePipes(c.t, c.handler).call("/tasks", padded(`{"delay":"1h"}`), 201, 0)
		polls.Wait()
	})
}

func TestAClientThatDoesNotReadIsDropped(t *testing.T) {
	onFakeTime(t, func(c client) {
		ended := make(chan time.Time, 10)
		s := servePipes(c.t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			c.handler.ServeHTTP(w, r)
			ended <- time.Now()
		}))
		began := time.Now()
		s.post("/tasks", len(largeTask), largeTask)
		if held := (<-ended).Sub(began); held != 30*time.Second {
			c.t.Errorf("the response was held for %v, want 30s", held)
		}
	})
}

func TestAReaderMayPauseWhileOthersWaitForItsShare(t *testing.T) {
	onFakeTime(t, func(c client) {
		s := servePipes(c.t, c.handler)
		reader := s.post("/tasks", len(largeTask), largeTask)
		for range 20 {
			s.post("/tasks", maxBody, padded("{"))
		}
		time.Sleep(20 * time.Second) // behind a full kernel buffer, a steady reader looks like this
		s.want(reader, 201, 0, "")
	})
}

func TestABodyOfUnknownLengthHasTheSameLimit(t *testing.T) {
	onFakeTime(t, func(c client) {
		for size, want := range map[int]int{10: 201, 100 << 10: 201, maxBody + 1: 413} {
			body := io.MultiReader(strings.NewReader("{}" + strings.Repeat(" ", size-2)))
			response := httptest.NewRecorder()
			if c.handler.ServeHTTP(response, httptest.NewRequest(http.MethodPost, orders+"/tasks", body)); response.Code != want {
				c.t.Errorf("%d bytes: got %d, want %d", size, response.Code, want)
			}
		}
	})
}
