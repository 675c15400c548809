// Package web is the HTTP server that serve, consume and outbox relay share: its flags, tokens and
// certificate, limits on slow clients, probes, metrics and shutdown.
package web

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"strconv"
	"sync"
	"syscall"
	"time"

	"github.com/delayq/delayq/delayqueue/httpapi"
)

const (
	headerTimeout = 10 * time.Second
	// readTimeout ends with the request's body, so it does not cut a long-poll short.
	readTimeout = 30 * time.Second
	// writeTimeout drops a client that does not read. It leaves time for a long-poll or
	// a bulk change, and an event stream sets its own.
	writeTimeout = 5 * time.Minute
	// idleTimeout outlasts the minute that load balancers tend to keep a connection.
	idleTimeout = 2 * time.Minute
	// drainTimeout is how long requests have to finish at shutdown.
	drainTimeout   = 3 * time.Second
	maxHeaderBytes = 64 << 10

	// An HTTP/2 connection has a buffer for each of its streams. With less, requests that wait
	// for memory would fill it with their bodies, and stop the connection's other requests.
	maxHTTP2Streams   = 250
	streamBufferBytes = 256 << 10
)

// Options say where to listen, and for whom.
type Options struct {
	Address Address
	// TLS is nil for plain HTTP.
	TLS *tls.Config
	// Tokens is nil if no route needs one.
	Tokens *httpapi.TokenSet
	Logger *slog.Logger
	// AccessLog has Logger get a line for each request.
	AccessLog bool
}

// Server is an open port.
type Server struct {
	options  Options
	mux      http.ServeMux
	listener net.Listener
	server   *http.Server
	scheme   string
	metrics  requestMetrics
	// stopReloading is nil if the server was not opened from [Flags].
	stopReloading func()
}

// Listen opens a port.
func Listen(ctx context.Context, options Options) (*Server, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", string(options.Address))
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%w; stop the program that has the port, or choose another port with --listen", err)
	}
	if err != nil {
		return nil, err
	}
	s := &Server{options: options, listener: listener, scheme: "http", metrics: newRequestMetrics(), server: &http.Server{
		TLSConfig:         options.TLS,
		ReadHeaderTimeout: headerTimeout,
		ReadTimeout:       readTimeout,
		WriteTimeout:      writeTimeout,
		IdleTimeout:       idleTimeout,
		MaxHeaderBytes:    maxHeaderBytes,
		HTTP2: &http.HTTP2Config{
			MaxConcurrentStreams:          maxHTTP2Streams,
			MaxReceiveBufferPerStream:     streamBufferBytes,
			MaxReceiveBufferPerConnection: maxHTTP2Streams * streamBufferBytes,
		},
		ErrorLog: slog.NewLogLogger(options.Logger.Handler(), slog.LevelWarn),
	}}
	if options.TLS != nil {
		s.scheme = "https"
	}
	return s, nil
}

// URL is where this machine reaches the server.
func (s *Server) URL() string {
	bound := s.listener.Addr().(*net.TCPAddr)
	host := bound.IP.String()
	if bound.IP.IsUnspecified() {
		host = "localhost"
	}
	return s.scheme + "://" + net.JoinHostPort(host, strconv.Itoa(bound.Port))
}

// OnShutdown registers a function that ends the requests which would not end by
// themselves. It is called once the port is closed.
func (s *Server) OnShutdown(end func()) { s.server.RegisterOnShutdown(end) }

// Serve answers requests until ctx ends. Those in flight then get a moment to finish.
func (s *Server) Serve(ctx context.Context) error {
	s.server.Handler = s.observed()
	stopped := make(chan error, 1)
	go func() { stopped <- s.accept() }()
	select {
	case err := <-stopped:
		return err
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), drainTimeout)
	defer cancel()
	_ = s.server.Shutdown(ctx) // Close cuts off whoever is left
	if err := <-stopped; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}

// ServeInBackground is for a server that has only metrics and probes. It serves until stop is called.
// The end of ctx does not stop it, so that it still answers while the command finishes its work.
func (s *Server) ServeInBackground(ctx context.Context) (stop func()) {
	s.options.Logger.Info("serving metrics and probes", "url", s.URL())
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	var served sync.WaitGroup
	served.Go(func() {
		if err := s.Serve(ctx); err != nil {
			s.options.Logger.Error("no longer serving metrics and probes", "err", err)
		}
	})
	return func() {
		cancel()
		served.Wait()
	}
}

// observed returns the routes, with metrics and the access log around them.
func (s *Server) observed() http.Handler {
	logRequest := httpapi.AccessLog(s.options.Logger)
	return httpapi.Observe(&s.mux, func(ctx context.Context, info httpapi.RequestInfo) {
		s.metrics.observe(info)
		if s.options.AccessLog {
			logRequest(ctx, info)
		}
	})
}

func (s *Server) accept() error {
	if s.scheme == "https" {
		return s.server.ServeTLS(s.listener, "", "")
	}
	return s.server.Serve(s.listener)
}

// Close frees the port and every connection.
func (s *Server) Close() {
	_ = s.server.Close()
	_ = s.listener.Close() // the server has it only if Serve was called
	if s.stopReloading != nil {
		s.stopReloading()
	}
}
