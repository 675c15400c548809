package httpapi_test

import (
	"bytes"
	"context"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

// listen opens streams, and returns a count of those that are still open.
func (c client) listen(ctx context.Context, streams int, newWriter func() http.ResponseWriter) *atomic.Int32 {
	open := new(atomic.Int32)
	for range streams {
		open.Add(1)
		go func() {
			defer open.Add(-1)
			c.handler.ServeHTTP(newWriter(), httptest.NewRequestWithContext(ctx, http.MethodGet, orders+"/events", nil))
		}()
	}
	synctest.Wait()
	return open
}

func TestAStreamPastTheLimitIsToldToTryAgain(t *testing.T) {
	onFakeTime(t, func(c client) {
		ctx, disconnect := context.WithCancel(c.t.Context())
		defer disconnect()
		if open := c.listen(ctx, 1024, func() http.ResponseWriter { return httptest.NewRecorder() }); open.Load() != 1024 {
			c.t.Fatalf("%d streams are open, want 1024", open.Load())
		}
		const route = "GET /events?no_follow=true"
		if c.call(503, route, "").has("1024 event streams").Header().Get("Retry-After") == "" {
			c.t.Error("the refusal has no Retry-After")
		}
		c.call(200, route, "", asEventSource("")...).has("retry: ", "event: problem")
		disconnect()
		synctest.Wait()
		c.call(200, route, "")
	})
}

// connection is a client that may stop reading at its first event, or read slowly. As with
// HTTP/2, it is of no use after a deadline has passed.
type connection struct {
	*httptest.ResponseRecorder
	stalls bool
	// perByte is how long the client takes to read a byte.
	perByte  time.Duration
	deadline time.Time
}

func (c *connection) SetWriteDeadline(deadline time.Time) error {
	if !c.expired() {
		c.deadline = deadline
	}
	return nil
}

func (c *connection) expired() bool { return !c.deadline.IsZero() && !time.Now().Before(c.deadline) }

func (c *connection) WriteString(text string) (int, error) { return c.Write([]byte(text)) }

func (c *connection) Write(text []byte) (int, error) {
	if c.stalls && bytes.Contains(text, []byte("data: ")) {
		time.Sleep(time.Until(c.deadline))
	}
	time.Sleep(time.Duration(len(text)) * c.perByte)
	if c.expired() {
		return 0, os.ErrDeadlineExceeded
	}
	return len(text), nil
}

func TestAStreamIsDroppedOnlyIfItsClientTakesNothing(t *testing.T) {
	onFakeTime(t, func(c client) {
		stalled := c.listen(c.t.Context(), 6, func() http.ResponseWriter {
			return &connection{ResponseRecorder: httptest.NewRecorder(), stalls: true}
		})
		slow := &connection{ResponseRecorder: httptest.NewRecorder(), perByte: 300 * time.Microsecond}
		reading := c.listen(c.t.Context(), 1, func() http.ResponseWriter { return slow })
		// The event takes the slow client a minute, and each whole piece takes 20 s.
		c.call(201, "POST /tasks", `{"delay":"1h","payload":"`+strings.Repeat("x", 190<<10)+`"}`)
		time.Sleep(29 * time.Second)
		if stalled.Load() != 6 {
			c.t.Errorf("%d stalled streams are open after 29 s, want 6", stalled.Load())
		}
		time.Sleep(2 * time.Second)
		if stalled.Load() != 0 {
			c.t.Errorf("%d stalled streams are open after 31 s, want 0", stalled.Load())
		}
		time.Sleep(2 * time.Minute)
		if reading.Load() != 1 {
			c.t.Error("a client that reads slowly was dropped")
		}
	})
}
