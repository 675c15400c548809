package etcd

import (
	"context"
	"crypto/tls"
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
	page := url.URL{Scheme: "http", Host: address, Path: "/version"}
	if c.tls != nil {
		page.Scheme = "https"
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, page.String(), nil)
	if err != nil {
		return backend.Clock{}, err
	}
	// A bare transport uses no proxy and follows no redirect, either of which would
	// give another machine's time.
	transport := &http.Transport{TLSClientConfig: c.tls.Clone(), DisableKeepAlives: true}
	defer transport.CloseIdleConnections()
	sent := time.Now()
	response, err := transport.RoundTrip(request)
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
