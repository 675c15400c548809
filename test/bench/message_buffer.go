package main

import (
	"bufio"
	"encoding/json"
	"io"
	"sync"
	"time"
)

// messageDelay is the longest that a message is held. No figure depends on it,
// since each message carries its own time.
const messageDelay = 10 * time.Millisecond

// A messageBuffer sends a child's messages several to a write, so that reporting on
// tasks costs little beside running them.
type messageBuffer struct {
	mu     sync.Mutex
	buffer *bufio.Writer
}

func newMessageBuffer(to io.Writer) *messageBuffer {
	return &messageBuffer{buffer: bufio.NewWriterSize(to, 64<<10)}
}

func (b *messageBuffer) send(m message) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.buffer.Buffered() == 0 {
		time.AfterFunc(messageDelay, b.flush)
	}
	if err := json.NewEncoder(b.buffer).Encode(m); err != nil {
		exit(1, err)
	}
}

func (b *messageBuffer) flush() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if err := b.buffer.Flush(); err != nil {
		exit(1, err)
	}
}
