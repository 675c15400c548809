//go:build unix

package cluster

import (
	"sync/atomic"
	"time"

	"github.com/Shopify/toxiproxy/v2/stream"
	"github.com/Shopify/toxiproxy/v2/toxics"
)

const weatherType = "weather"

func init() { toxics.Register(weatherType, new(weatherToxic)) }

// conditions are what a link does to its data until ended is closed.
type conditions struct {
	delay       time.Duration
	dropReplies bool
	ended       chan struct{}
}

// weather is a link's present conditions.
type weather struct{ atomic.Pointer[conditions] }

func newWeather() *weather {
	w := new(weather)
	w.Store(&conditions{ended: make(chan struct{})})
	return w
}

func (w *weather) set(c conditions) {
	c.ended = make(chan struct{})
	close(w.Swap(&c).ended)
}

// weatherToxic applies the weather to one direction of a link, and stays for good.
// Removing one of Toxiproxy's own takes seconds for each piece of data that it
// holds for a client that has been killed.
type weatherToxic struct {
	weather *weather
	replies bool
}

// GetBufferSize lets data be stamped as it arrives, so that delays do not add up.
func (*weatherToxic) GetBufferSize() int { return 1024 }

// Pipe carries one connection's data.
func (t *weatherToxic) Pipe(stub *toxics.ToxicStub) {
	defer stub.Close()
	for chunk := range stub.Input {
		if now := t.weather.Load(); now.dropReplies && t.replies {
			discard(stub.Input, now.ended)
			return
		}
		t.hold(chunk)
		stub.Output <- chunk
	}
}

func (t *weatherToxic) hold(chunk *stream.StreamChunk) {
	for now := t.weather.Load(); now.delay > 0; now = t.weather.Load() {
		select {
		case <-time.After(time.Until(chunk.Timestamp.Add(now.delay))):
			return
		case <-now.ended:
		}
	}
}

func discard(input <-chan *stream.StreamChunk, until <-chan struct{}) {
	for open := true; open; {
		select {
		case _, open = <-input:
		case <-until:
			return
		}
	}
}
