package etcd

import (
	"bufio"
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/delayq/delayq/backend"
)

const clockTimeout = time.Second

// httpClock reads a cluster's time from the Date header on its client ports, since
// gRPC does not carry it. The zero value tells nothing.
type httpClock struct {
	addresses []string
	tls       *tls.Config
}

// read returns the clock of the first member that tells it, or nil.
func (c httpClock) read(ctx context.Context) *backend.Clock {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	for _, address := range c.addresses {
		if clock, err := c.ask(ctx, address); err == nil {
			return &clock
		}
	}
	return nil
}

func (c httpClock) ask(ctx context.Context, address string) (backend.Clock, error) {
	ctx, cancel := context.WithTimeout(ctx, clockTimeout)
	defer cancel()
	conn, err := c.dial(ctx, address)
	if err != nil {
		return backend.Clock{}, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	// An HTTP client might use a proxy, which would give another machine's time, and
	// it logs when a server that has only gRPC speaks first.
	request := &http.Request{URL: &url.URL{Host: address, Path: "/version"}, Close: true}
	sent := time.Now()
	if err := request.Write(conn); err != nil {
		return backend.Clock{}, err
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		return backend.Clock{}, err
	}
	defer response.Body.Close()
	halfTrip := time.Since(sent) / 2
	date, err := http.ParseTime(response.Header.Get("Date"))
	// The header is cut to a second, so the middle of that second is the best guess.
	const rounding = time.Second / 2
	return backend.Clock{Ahead: date.Add(rounding).Sub(sent.Add(halfTrip)), Margin: rounding + halfTrip}, err
}

func (c httpClock) dial(ctx context.Context, address string) (net.Conn, error) {
	if c.tls == nil {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	return (&tls.Dialer{Config: c.tls}).DialContext(ctx, "tcp", address)
}
