package httpapi

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/danielgtaylor/huma/v2"
)

const (
	eventStreamType = "text/event-stream"
	lastEventID     = "Last-Event-ID"
	// heartbeat keeps proxies from closing a quiet stream.
	heartbeat = 15 * time.Second
	// A response is written in pieces, and a client that takes no piece for sendTimeout is dropped.
	// That must be long: a blocked write goes on only when a third of the kernel's buffer is
	// free, which can be more than a megabyte.
	sendPieceBytes = 64 << 10
	sendTimeout    = 30 * time.Second
)

// eventStream writes server-sent events.
type eventStream struct {
	// broken is called when a write fails.
	broken func()
	// toEventSource says that the client must be told when not to reconnect.
	toEventSource bool

	mu    sync.Mutex
	w     http.ResponseWriter // nil once the stream is closed
	quiet *time.Timer
	// unsent is a message with only an id, which goes out before the next write.
	unsent string
}

// openStream sends the id at once, if there is one, so that a client which reconnects
// before the first event misses nothing.
func openStream(request huma.Context, id string, broken func()) *eventStream {
	w := responseWriter(request)
	w.Header().Set("Content-Type", eventStreamType)
	w.Header().Set("X-Accel-Buffering", "no")
	s := &eventStream{broken: broken, toEventSource: fromEventSource(request), w: w}
	s.mu.Lock()
	s.quiet = time.AfterFunc(heartbeat, func() { s.write(":\n\n") })
	s.mu.Unlock()
	var first string
	if s.toEventSource {
		first = fmt.Sprintf("retry: %d\n", reconnectDelay.Milliseconds())
	}
	if id != "" {
		first += "id: " + id + "\n"
	}
	s.write(first + "\n")
	return s
}

// advance gives the client a later id with no event, so that it can resume after the
// store has compacted its last event. It is sent by the next heartbeat at the latest.
func (s *eventStream) advance(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unsent = "id: " + id + "\n\n"
}

// fail tells the client why the stream ends early.
func (s *eventStream) fail(p *problem) {
	s.send("event: problem", p)
	if s.toEventSource && !p.temporary() {
		s.write("id: " + endID + "\n\n")
	}
}

// finish tells an EventSource that it has every event that it asked for. Other clients
// keep their last id, from which they can ask again later.
func (s *eventStream) finish() {
	if s.toEventSource {
		s.write("event: end\nid: " + endID + "\ndata:\n\n")
	}
}

// send writes a message with one more line. JSON has no line break that could end
// the message early.
func (s *eventStream) send(line string, data any) {
	encoded, err := json.Marshal(data)
	if err != nil {
		s.broken()
		return
	}
	s.write(fmt.Sprintf("%s\ndata: %s\n\n", line, encoded))
}

func (s *eventStream) write(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.w == nil {
		return
	}
	text, s.unsent = s.unsent+text, ""
	s.quiet.Stop()
	defer s.quiet.Reset(heartbeat)
	if writeAndFlush(s.w, text) != nil {
		s.broken()
	}
}

// writeAndFlush gives the client sendTimeout for each piece of the text.
func writeAndFlush(w http.ResponseWriter, text string) error {
	control := http.NewResponseController(w)
	extendDeadline := func() { _ = control.SetWriteDeadline(time.Now().Add(sendTimeout)) } // not every writer has one
	// The last deadline must outlast the next heartbeat, since HTTP/2 ends even an idle stream at its deadline.
	defer extendDeadline()
	for len(text) > 0 {
		extendDeadline()
		n, err := io.WriteString(w, text[:min(len(text), sendPieceBytes)])
		if err != nil {
			return err
		}
		text = text[n:]
	}
	return control.Flush()
}

func (s *eventStream) close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.w = nil
	s.quiet.Stop()
}
