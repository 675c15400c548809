// Package webhook runs tasks by posting them to a URL, signed as Standard Webhooks
// (https://www.standardwebhooks.com) specifies.
package webhook

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"go.opentelemetry.io/otel/propagation"

	"github.com/delayq/delayq/delayqueue"
)

const (
	// drainFor is how long the body of a response may take. It is read only to keep the connection.
	drainFor      = time.Second
	maxRetryAfter = 24 * time.Hour
	// maxDrained is how much of a response is read so that its connection can be used again.
	maxDrained = 64 << 10
	// maxHeaderBytes bounds a response's headers, of which net/http would read 10 MiB.
	maxHeaderBytes = 256 << 10
)

// Options say where tasks go, and how they are signed.
type Options struct {
	// URL is an http or https URL. Nothing in a task can change it.
	URL string
	// Secrets each sign every request, so that one can replace another. At least one
	// is needed. A secret is "whsec_" and the base64 of 24 or more random bytes.
	Secrets []string
	// Transport sends the requests. The default is like [http.DefaultTransport], and reads
	// up to 256 KiB of a response's headers.
	Transport http.RoundTripper
	// OnGone, if set, is called once, when the URL first answers 410; see [ErrGone]. Use it to raise
	// an alarm, or to end the context of Consume. No task is snoozed before it returns, so a consumer
	// that it stops leaves its tasks ready for the next consumer.
	OnGone func()
}

// New returns a handler that posts each task as JSON. A 2xx response completes the
// task, and a 410 stops all sending; see [ErrGone]. Any other, a redirect included, fails
// the attempt, and its Retry-After takes the place of the backoff. A request may take as
// long as the task's timeout.
//
// No error quotes the URL's path, query or login, a secret, or a response's body.
func New(options Options) (delayqueue.Handler, error) {
	keys, err := parseSecrets(options.Secrets)
	if target, urlErr := url.Parse(options.URL); urlErr != nil || target.Hostname() == "" || target.Scheme != "http" && target.Scheme != "https" {
		err = errors.New("write the URL as https://HOST/PATH or http://HOST/PATH")
	}
	if err != nil {
		return nil, &delayqueue.Error{Op: "webhook", Err: fmt.Errorf("%w: %w", delayqueue.ErrInvalid, err)}
	}
	return &sender{url: options.URL, keys: keys, gone: goneState{notify: options.OnGone}, client: http.Client{
		Transport:     cmp.Or(options.Transport, defaultTransport()),
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}, nil
}

// defaultTransport keeps a connection for each concurrent handler, and not just two.
func defaultTransport() http.RoundTripper {
	standard, ok := http.DefaultTransport.(*http.Transport)
	if !ok {
		return http.DefaultTransport
	}
	transport := standard.Clone()
	transport.MaxIdleConnsPerHost = transport.MaxIdleConns
	transport.MaxResponseHeaderBytes = maxHeaderBytes
	return transport
}

type sender struct {
	url    string
	keys   keys
	client http.Client
	gone   goneState
}

func (s *sender) Handle(ctx context.Context, task *delayqueue.Task) error {
	if s.gone.seen.Load() {
		return s.gone.handBack(ctx, task)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	request, err := s.request(ctx, task)
	if err != nil {
		return err
	}
	response, err := s.client.Do(request)
	if err != nil {
		return fmt.Errorf("post the webhook: %w", errors.Unwrap(err)) // the outer error quotes the URL
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusGone {
		s.gone.seen.Store(true)
		return s.gone.handBack(ctx, task)
	}
	defer time.AfterFunc(drainFor, cancel).Stop()
	_, _ = io.CopyN(io.Discard, response.Body, maxDrained)
	return errorOf(response)
}

func (s *sender) request(ctx context.Context, task *delayqueue.Task) (*http.Request, error) {
	body, err := json.Marshal(task)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, s.url, bytes.NewReader(body))
	if err != nil {
		return nil, errors.New("the webhook's URL is malformed")
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "delayq")
	s.keys.sign(request.Header, messageID(task), time.Now(), body)

	// Parsing lets only a well-formed trace through: the handler's, or else the task's.
	var w3c propagation.TraceContext
	w3c.Inject(w3c.Extract(context.Background(), propagation.MapCarrier(task.Headers)), propagation.HeaderCarrier(request.Header))
	w3c.Inject(ctx, propagation.HeaderCarrier(request.Header))
	return request, nil
}

func errorOf(response *http.Response) error {
	status := response.StatusCode
	err := fmt.Errorf("the webhook answered %d %s", status, http.StatusText(status))
	switch status / 100 {
	case 2:
		return nil
	case 3:
		err = fmt.Errorf("%w; redirects are not followed, so give the final URL", err)
	}
	if wait := retryAfter(response.Header.Get("Retry-After")); wait > 0 {
		return delayqueue.RetryAfter(wait, err)
	}
	return err
}

// retryAfter is zero or less unless the header asks for a wait.
func retryAfter(text string) time.Duration {
	if seconds, err := strconv.ParseUint(text, 10, 32); err == nil || errors.Is(err, strconv.ErrRange) {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	at, _ := http.ParseTime(text)
	return min(time.Until(at), maxRetryAfter)
}
