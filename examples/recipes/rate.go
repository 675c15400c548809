package recipes

import (
	"context"
	"errors"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

// TooManyRequestsError is what the API's client returns for the HTTP status 429.
type TooManyRequestsError struct {
	RetryAfter time.Duration
}

func (e *TooManyRequestsError) Error() string {
	return "too many requests; retry after " + e.RetryAfter.String()
}

// Geocode is the task that calls the API. Its payload is a street address.
var Geocode = delayqueue.Kind[string]{Name: "geocode", Defaults: delayqueue.Request{Group: "api:geocoder"}}

// SetUpGeocoding is called by every replica, before it consumes.
func SetUpGeocoding(ctx context.Context, q *delayqueue.Queue, mux *delayqueue.Mux, call func(context.Context, string) error) error {
	Geocode.Register(mux, func(ctx context.Context, _ *delayqueue.Task, address string) error {
		err := call(ctx, address)
		if refused, ok := errors.AsType[*TooManyRequestsError](err); ok {
			return delayqueue.Snooze(refused.RetryAfter) // uses no attempt
		}
		return err
	})
	return q.SetGroup(ctx, delayqueue.GroupRule{Pattern: "api:geocoder", Rate: 8})
}
