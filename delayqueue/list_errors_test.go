package delayqueue_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
)

func (w *world) errorCounts(options delayqueue.ErrorsOptions) delayqueue.ErrorCounts {
	w.Helper()
	counts, err := w.q.Errors(w.ctx, options)
	w.check(err)
	return counts
}

func (w *world) wantErrors(filter delayqueue.Filter, want ...string) {
	w.Helper()
	var got []string
	for _, c := range w.errorCounts(delayqueue.ErrorsOptions{Filter: filter}).Errors {
		got = append(got, fmt.Sprintf("%s: %s: %d dead, %d retrying, last %s", c.Kind, c.Pattern, c.Dead, c.Retrying, c.ExampleID))
	}
	equal(w, "the errors", strings.Join(got, "\n"), strings.Join(want, "\n"))
}

func TestErrorsCountsTheDeadAndTheRetrying(t *testing.T) {
	onEachBackend(t, func(w *world) {
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		for i, c := range []struct {
			kind   string
			result error
		}{
			{"mail", delayqueue.Permanent(errors.New("no user 17"))},
			{"mail", delayqueue.Permanent(errors.New("no user 4711"))},
			{"mail", delayqueue.RetryAfter(farOff, errors.New("no user 3"))},
			{"sms", delayqueue.Permanent(errors.New("no user 17"))},
			{"sms", delayqueue.Snooze(farOff)},
			{"sms", nil},
		} {
			w.enqueue(delayqueue.Request{ID: fmt.Sprint(i), Kind: c.kind})
			w.end(receive(w, deliveries), c.result)
		}
		w.enqueueFarOff("new")

		const sms = "sms: no user *: 1 dead, 0 retrying, last 3"
		w.wantErrors(delayqueue.Filter{}, "mail: no user *: 2 dead, 1 retrying, last 2", sms)
		w.wantErrors(delayqueue.Filter{State: delayqueue.StateDead}, "mail: no user *: 2 dead, 0 retrying, last 1", sms)
		w.wantErrors(delayqueue.Filter{Error: "user 17"}, "mail: no user *: 1 dead, 0 retrying, last 0", sms)
		equal(w, "the tasks with the pattern", strings.Join(w.list(delayqueue.Filter{Error: "user *"}), " "), "0 1 2 3")
		equal(w, "their count", w.count(w.q, delayqueue.Filter{State: delayqueue.StateDead, Error: "4711"}).Count, 1)

		var progress string
		w.errorCounts(delayqueue.ErrorsOptions{OnProgress: func(read, total int) { progress = fmt.Sprint(read, "/", total) }})
		equal(w, "the last progress", progress, "6/6")
		equal(w, "whether 5 of 6 are partial", w.errorCounts(delayqueue.ErrorsOptions{MaxTasks: 5}).Partial, true)
		equal(w, "whether 6 of 6 are partial", w.errorCounts(delayqueue.ErrorsOptions{MaxTasks: 6}).Partial, false)
		_, err := w.q.Errors(w.ctx, delayqueue.ErrorsOptions{Filter: delayqueue.Filter{State: delayqueue.StateDone}})
		w.wantError(err, delayqueue.ErrInvalid)
	})
}

func TestErrorsFoldsThePartsThatVary(t *testing.T) {
	onFakeTime(t, func(w *world) {
		handle, deliveries := manual()
		w.consume(delayqueue.ConsumeOptions{}, handle)
		for text, want := range map[string]string{
			"dial tcp 10.0.3.7:5432: connect: connection refused":    "dial tcp *: connect: connection refused",
			"order abcdefab-cdef-4abc-abcd-0123456789ab is closed":   "order * is closed",
			`Get "https://shop.test/orders/42?try=3": EOF`:           `Get "https://shop.test/orders/*?try=*": EOF`,
			"locked until 2027-03-04T09:00:00.123+01:00, wait 1m30s": "locked until *, wait *",
			"took 1.5µs, for cus_9s6XKzkNRiz8i3":                     "took *, for cus_*",
			"no mailbox for ann.lee+news@mail.test.":                 "no mailbox for *.",
			"  panic:   nil map\n\ngoroutine 7 [running]:":           "panic: nil map",
			"exit status 1: starting\nKeyError: 'name'\n":            "exit status *: KeyError: 'name'",
			"订单12345不存在":                                             "订单*不存在",
			"":                                                       "(no message)",
			strings.Repeat("é", 300):                                 strings.Repeat("é", 200) + "…",
		} {
			task := w.enqueue(delayqueue.Request{MaxAttempts: 1})
			w.end(receive(w, deliveries), errors.New(text))
			w.wantErrors(delayqueue.Filter{Error: want}, fmt.Sprintf(": %s: 1 dead, 0 retrying, last %s", want, task.ID))
		}
	})
}

func TestErrorsListsTheMostFrequentAndCountsTheRest(t *testing.T) {
	onFakeTime(t, func(w *world) {
		requests := make([]delayqueue.Request, 504)
		for i := range requests {
			requests[i] = delayqueue.Request{Kind: fmt.Sprint(min(i, 502)), NotAfter: time.Now().Add(time.Second)}
		}
		from := w.revision()
		w.enqueueAll(requests)
		time.Sleep(time.Minute)
		w.startsOf(0)
		w.await(from, len(requests), delayqueue.EventDead)
		counts := w.errorCounts(delayqueue.ErrorsOptions{})
		equal(w, "the first, the number listed and the others", fmt.Sprint(counts.Errors[0].Kind, " ", len(counts.Errors), counts.Others), "502 500 3")
		equal(w, "the pattern", counts.Errors[0].Pattern, "expired: it could not start by *")
	})
}
