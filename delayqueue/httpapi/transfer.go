package httpapi

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/delayq/delayq/delayqueue"
)

const (
	// bodyTimeout is how long a body may take to arrive, not counting the wait for its share.
	bodyTimeout = 30 * time.Second
	// A body has stalled if less than bodyPieceBytes of it arrive in stallTimeout. It then loses
	// its share, if another request is waiting for one.
	bodyPieceBytes = 16 << 10
	stallTimeout   = 2 * time.Second
	// bufferedBytes is how much of a response net/http takes without waiting for the client.
	bufferedBytes = 2 << 10
	// startBytes is how much an operation may see of a body that is too large.
	startBytes = 1 << 10
	// maxDiscardBytes is how much of a refused body is read and dropped. Many clients see no
	// response unless they can send their whole request.
	maxDiscardBytes = 2 * maxBatchBytes
)

// routerContext lets [transfer] embed an interface that has a method named Context.
type routerContext = huma.Context

// transfer reads a request's body and writes its response, in place of the router.
type transfer struct {
	routerContext
	w     http.ResponseWriter
	need  need
	queue *delayqueue.Queue // nil for a route outside any queue
	body  []byte            // nil once it is decoded
	share share
	// written counts the bytes of the response.
	written int
}

type transferKey struct{}

func transferOf(ctx context.Context) *transfer { return ctx.Value(transferKey{}).(*transfer) }

// startTransfer gives a request its [transfer], and keeps its queue open until its response has
// been written.
func (h *Handler) startTransfer(o operation) func(huma.Context, func(huma.Context)) {
	return func(ctx huma.Context, next func(huma.Context)) {
		t := &transfer{w: responseWriter(ctx), need: o.needOf(ctx)}
		t.routerContext = huma.WithValue(ctx, transferKey{}, t)
		if o.scope == oneQueue {
			q, err := h.queues.borrow(t.need.queue)
			if err != nil {
				o.refuse(ctx, problemOf(err))
				return
			}
			defer h.queues.giveBack(q)
			t.queue = q.Queue
		}
		h.limitMemory(&o, t, next)
	}
}

// limitMemory reads a request's body once there is memory for it, and holds that share until
// the response has been written, since the response repeats the payloads.
func (h *Handler) limitMemory(o *operation, t *transfer, next func(huma.Context)) {
	r, w := humago.Unwrap(t)
	defer t.share.shrink(0)
	var refusal *problem
	if op := t.Operation(); op.RequestBody != nil && r.Body != nil && r.Body != http.NoBody {
		refusal = h.readBody(t, r, op.MaxBodyBytes)
	}
	if refusal == nil {
		next(t)
		return
	}
	t.share.shrink(0)
	if refusal.Status == http.StatusRequestEntityTooLarge && o.tooLarge != nil {
		start := io.LimitReader(io.MultiReader(bytes.NewReader(t.body), r.Body), startBytes)
		if err := o.tooLarge(t.Context(), t.queue, start); err != nil {
			refusal = problemOf(err)
		}
	}
	refuseBody(w, r, refusal)
}

func (h *Handler) readBody(t *transfer, r *http.Request, limit int64) *problem {
	deadline := time.Now().Add(bodyTimeout)
	t.setReadDeadline(deadline)
	if r.ContentLength > limit {
		return bodyTooLarge(limit)
	}
	body := bytes.NewBuffer(make([]byte, 0, min(max(r.ContentLength, 0), smallBodyBytes)+bytes.MinRead))
	_, err := io.CopyN(body, r.Body, smallBodyBytes+1)
	if err == nil {
		size := limit
		if r.ContentLength >= int64(body.Len()) {
			size = r.ContentLength
		}
		if refusal := h.takeShare(r.Context(), t, size, time.Until(deadline)); refusal != nil {
			return refusal
		}
		body.Grow(int(max(r.ContentLength-smallBodyBytes, 0)) + bytes.MinRead)
	}
	for err == nil && int64(body.Len()) <= limit {
		err = movePiece(stallTimeout, t.share.wanted, t.setReadDeadline, func() error {
			_, err := io.CopyN(body, r.Body, min(bodyPieceBytes, limit+1-int64(body.Len())))
			return err
		})
	}
	switch netErr, ok := errors.AsType[net.Error](err); {
	case int64(body.Len()) > limit:
		t.body = bytes.Clone(body.Bytes()[:startBytes])
		return bodyTooLarge(limit)
	case errors.Is(err, errStalled):
		return errStalledBody
	case ok && netErr.Timeout():
		return errSlowBody
	case !errors.Is(err, io.EOF):
		return badBody(http.StatusBadRequest, err)
	}
	t.body = body.Bytes()
	return nil
}

// takeShare stops the clock while it waits. The rest of the body then has timeLeft to arrive.
func (h *Handler) takeShare(ctx context.Context, t *transfer, size int64, timeLeft time.Duration) (refusal *problem) {
	ctx, cancel := h.whileOpen(ctx)
	defer cancel()
	t.setReadDeadline(time.Time{}) // with HTTP/2, one that has passed cannot be moved
	t.share, refusal = h.budgets.forBody(size).take(ctx, size)
	t.setReadDeadline(time.Now().Add(timeLeft))
	return refusal
}

var (
	errSlowBody = newProblem(http.StatusRequestTimeout, "invalid",
		fmt.Sprintf("request body read timeout; the limit is %v", bodyTimeout))
	errStalledBody = newProblem(http.StatusServiceUnavailable, "unavailable", fmt.Sprintf(
		"less than %d KiB of the body arrived in %v while other requests waited for memory; nothing was written, so try again",
		bodyPieceBytes>>10, stallTimeout))
)

func bodyTooLarge(limit int64) *problem {
	return newProblem(http.StatusRequestEntityTooLarge, "invalid",
		fmt.Sprintf("request body is too large; the limit is %d bytes (%d MiB)", limit, limit>>20))
}

// refuseBody answers at once, and then lets the client finish sending.
func refuseBody(w http.ResponseWriter, r *http.Request, refusal *problem) {
	if refusal.temporary() {
		w.Header().Set("Retry-After", "1")
	}
	if r.ProtoMajor != 1 { // an HTTP/2 stream can end early
		refusal.write(w)
		return
	}
	control := http.NewResponseController(w)
	_ = control.EnableFullDuplex() // without it, less of the body is read
	w.Header().Set("Connection", "close")
	refusal.write(w)
	if control.Flush() == nil && refusal != errSlowBody && refusal != errStalledBody {
		_, _ = io.CopyN(io.Discard, r.Body, maxDiscardBytes)
	}
}

// errStalled means that [movePiece] gave up.
var errStalled = errors.New("the client has stalled")

// movePiece reads or writes one piece. Once that has taken longer than timeout, it asks giveUp
// every second. To give up, it sets a deadline that has passed. Otherwise it leaves the
// deadline alone, since that is the one for the whole body or response.
func movePiece(timeout time.Duration, giveUp func() bool, setDeadline func(time.Time), move func() error) error {
	moved, outcome := make(chan struct{}), make(chan error, 1)
	watch := time.AfterFunc(timeout, func() {
		for !giveUp() {
			select {
			case <-moved:
				outcome <- nil
				return
			case <-time.After(time.Second):
			}
		}
		setDeadline(time.Now().Add(-time.Second))
		outcome <- errStalled
	})
	err := move()
	if !watch.Stop() {
		close(moved)
		if stalled := <-outcome; stalled != nil {
			return stalled
		}
	}
	return err
}

// Not every writer has deadlines, so these two ignore errors.

func (t *transfer) setReadDeadline(at time.Time) {
	_ = http.NewResponseController(t.w).SetReadDeadline(at)
}

func (t *transfer) setWriteDeadline(at time.Time) {
	_ = http.NewResponseController(t.w).SetWriteDeadline(at)
}

// Unwrap is for [humago.Unwrap].
func (t *transfer) Unwrap() huma.Context { return t.routerContext }

// BodyReader tells the router only whether there is a body. The router would make several
// copies of the real one, and decode all of it before it checked any limit.
func (t *transfer) BodyReader() io.Reader {
	if len(t.body) == 0 {
		return http.NoBody
	}
	return strings.NewReader("null")
}

// BodyWriter has the router write its response through [transfer.Write].
func (t *transfer) BodyWriter() io.Writer { return t }

// errClientGone means that the client has closed its connection, or was dropped.
var errClientGone = errors.New("the client has gone")

// Write drops a client that has stopped reading.
func (t *transfer) Write(text []byte) (written int, err error) {
	for piece := range slices.Chunk(text, sendPieceBytes) {
		write := func() error {
			n, err := t.w.Write(piece)
			written += n
			return err
		}
		if t.written += len(piece); t.written <= bufferedBytes {
			err = write()
		} else {
			err = movePiece(sendTimeout, func() bool { return true }, t.setWriteDeadline, write)
		}
		if err != nil {
			return written, fmt.Errorf("%w: %w", errClientGone, err)
		}
	}
	return written, nil
}
