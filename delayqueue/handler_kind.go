package delayqueue

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
)

// Kind declares a kind of task whose payload is a T, as JSON. The producer and the handler both use
// the one declaration, so a payload of another type does not compile.
//
//	var Welcome = delayqueue.Kind[Email]{Name: "welcome", Defaults: delayqueue.Request{MaxAttempts: 5}}
type Kind[T any] struct {
	// Name is the Kind of its tasks.
	Name string
	// Defaults fills in each field that a request leaves zero. Headers are merged, and Delay and
	// At count as one field. Leave Kind and Payload empty, here and in each request.
	Defaults Request
}

// Enqueue is [Queue.Enqueue] for the request that [Kind.Request] returns.
func (k Kind[T]) Enqueue(ctx context.Context, q *Queue, payload T, r Request) (*Task, error) {
	r, err := k.Request(payload, r)
	if err != nil {
		return nil, err
	}
	return q.Enqueue(ctx, r)
}

// Request returns r with the kind, the payload and the defaults, for a batch, an [Atomic] or a
// [Schedule]. It fails with [ErrInvalid] if the payload cannot be encoded.
func (k Kind[T]) Request(payload T, r Request) (Request, error) {
	r = r.withDefaults(k.Defaults)
	if r.Kind != "" || r.Payload != nil {
		return Request{}, fail("encode", k.Name, fmt.Errorf("%w: a Kind sets the request's Kind and Payload, so leave them empty", ErrInvalid))
	}
	encoded, err := json.Marshal(payload)
	if err != nil {
		return Request{}, fail("encode", k.Name, fmt.Errorf("%w: the payload has no JSON form: %w", ErrInvalid, err))
	}
	r.Kind, r.Payload = k.Name, encoded
	return r, nil
}

// Register sets the kind's handler in a mux. A task whose payload does not decode is dead, as with [JSON].
func (k Kind[T]) Register(mux *Mux, handle func(ctx context.Context, task *Task, payload T) error) {
	mux.Register(k.Name, JSON(handle))
}

// Decode reads the payload of one of the kind's tasks or requests.
func (Kind[T]) Decode(payload []byte) (decoded T, err error) {
	if err := json.Unmarshal(payload, &decoded); err != nil {
		return decoded, fmt.Errorf("decode the payload: %w", err)
	}
	return decoded, nil
}

func (r Request) withDefaults(d Request) Request {
	if r.Delay == 0 && r.At.IsZero() {
		r.Delay, r.At = d.Delay, d.At
	}
	if r.Payload == nil {
		r.Payload = d.Payload
	}
	if len(d.Headers) > 0 {
		headers := maps.Clone(d.Headers)
		maps.Copy(headers, r.Headers)
		r.Headers = headers
	}
	r.ID, r.Kind = cmp.Or(r.ID, d.ID), cmp.Or(r.Kind, d.Kind)
	r.Group, r.Priority = cmp.Or(r.Group, d.Group), cmp.Or(r.Priority, d.Priority)
	r.MaxAttempts, r.Timeout = cmp.Or(r.MaxAttempts, d.MaxAttempts), cmp.Or(r.Timeout, d.Timeout)
	r.NotAfter, r.IfExists = cmp.Or(r.NotAfter, d.NotAfter), cmp.Or(r.IfExists, d.IfExists)
	r.MaxDelay = cmp.Or(r.MaxDelay, d.MaxDelay)
	return r
}
