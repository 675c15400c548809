package main

import (
	"bufio"
	"encoding/json"
	"io"
	"sync"
	"time"
)

// outboxDelay is the longest that a message is held. No figure depends on it,
// since each message carries its own time.
const outboxDelay = 10 * time.Millisecond

// An outbox sends a child's messages several to a write, so that reporting on
// tasks costs little beside running them.
type outbox struct {
	mu     sync.Mutex
	buffer *bufio.Writer
}

func newOutbox(to io.Writer) *outbox { return &outbox{buffer: bufio.NewWriterSize(to, 64<<10)} }

func (o *outbox) send(m message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.buffer.Buffered() == 0 {
		time.AfterFunc(outboxDelay, o.flush)
	}
	if err := json.NewEncoder(o.buffer).Encode(m); err != nil {
		exit(1, err)
	}
}

func (o *outbox) flush() {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err := o.buffer.Flush(); err != nil {
		exit(1, err)
	}
}
