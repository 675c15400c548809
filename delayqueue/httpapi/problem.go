package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/delayq/delayq/delayqueue"
)

const problemType = "application/problem+json"

// problem is an error as RFC 9457 has it.
type problem struct {
	Title  string   `json:"title"`
	Status int      `json:"status"`
	Detail string   `json:"detail" doc:"The cause and the remedy, for a person"`
	Code   string   `json:"code" doc:"The cause, for a program"`
	ID     string   `json:"id,omitempty" doc:"The task or schedule concerned"`
	IDs    []string `json:"ids,omitempty" nullable:"false" doc:"Of a batch, each task's ID, in order"`
}

func newProblem(status int, code, detail string) *problem {
	return &problem{Title: http.StatusText(status), Status: status, Code: code, Detail: detail}
}

func (p *problem) Error() string             { return p.Detail }
func (p *problem) GetStatus() int            { return p.Status }
func (p *problem) ContentType(string) string { return problemType }

// temporary reports whether the server or its store is at fault, so that the same request
// may succeed later.
func (p *problem) temporary() bool { return p.Status >= http.StatusInternalServerError }

func (p *problem) write(w http.ResponseWriter) {
	w.Header().Set("Content-Type", problemType)
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // the caller has gone
}

// verdicts are tried in order. An unknown outcome is first, since it also matches
// what caused it.
var verdicts = []struct {
	cause        error
	status       int
	code, advice string
}{
	{delayqueue.ErrOutcomeUnknown, http.StatusServiceUnavailable, "outcome_unknown", `the write may have been applied, so look before you repeat it; an enqueue is safe to repeat with its ID and "if_exists": "refuse_any"`},
	{delayqueue.ErrInvalid, http.StatusUnprocessableEntity, "invalid", ""},
	{delayqueue.ErrNotFound, http.StatusNotFound, "not_found", "check the queue's name, and mind that a finished task is kept only for a while"},
	{delayqueue.ErrNoSchedule, http.StatusNotFound, "not_found", ""},
	{delayqueue.ErrStale, http.StatusConflict, "stale", "the receipt is of no further use"},
	{delayqueue.ErrDuplicate, http.StatusConflict, "duplicate", `choose another ID, or send "if_exists": "replace"`},
	{delayqueue.ErrRunning, http.StatusConflict, "running", "wait for the attempt to end, or cancel it with ?force=true"},
	{delayqueue.ErrUnfinished, http.StatusConflict, "unfinished", ""},
	{delayqueue.ErrFinished, http.StatusConflict, "finished", ""},
	{delayqueue.ErrTooSoon, http.StatusConflict, "too_soon", ""},
	{delayqueue.ErrCompacted, http.StatusGone, "compacted", "start from there, or ask for ?rebuild=true"},
	{delayqueue.ErrAhead, http.StatusConflict, "ahead", "if the store was restored from a backup, start from the present"},
	{delayqueue.ErrFull, http.StatusInsufficientStorage, "full", ""},
	{delayqueue.ErrDenied, http.StatusBadGateway, "store_denied", "check the server's login to its store"},
	{delayqueue.ErrNewerFormat, http.StatusBadGateway, "newer_format", ""},
	{delayqueue.ErrUnavailable, http.StatusServiceUnavailable, "unavailable", "try again"},
	{delayqueue.ErrClosed, http.StatusServiceUnavailable, "unavailable", "the server is stopping, so try another"},
	{context.Canceled, http.StatusServiceUnavailable, "unavailable", ""},
	{context.DeadlineExceeded, http.StatusServiceUnavailable, "unavailable", "try again"},
}

func problemOf(err error) *problem {
	if p, ok := errors.AsType[*problem](err); ok {
		return p
	}
	p := newProblem(http.StatusInternalServerError, "internal", strings.TrimPrefix(err.Error(), "delayq: "))
	for _, v := range verdicts {
		if errors.Is(err, v.cause) {
			p = newProblem(v.status, v.code, strings.TrimSuffix(p.Detail+"; "+v.advice, "; "))
			break
		}
	}
	if failure, ok := errors.AsType[*delayqueue.Error](err); ok && p.Code != "invalid" {
		p.ID = failure.ID
	}
	return p
}

// invalid returns the error for a field of a request.
func invalid(field string, err error) error {
	return fmt.Errorf("%w: %s: %w", delayqueue.ErrInvalid, field, err)
}

// rewordRefusal gives the router's own errors the form of the rest. It names the
// first few faults, and drops the values, which can be whole bodies.
func rewordRefusal(_ huma.Context, _ string, body any) (any, error) {
	refusal, ok := body.(*huma.ErrorModel)
	if !ok {
		return body, nil
	}
	var faults []string
	for _, fault := range refusal.Errors {
		if fault != nil {
			faults = append(faults, strings.TrimPrefix(fmt.Sprintf("%.100s: %.200s", fault.Location, fault.Message), ": "))
		}
	}
	if len(faults) == 0 {
		faults = []string{refusal.Detail}
	}
	slices.Sort(faults)
	return newProblem(refusal.Status, "invalid", strings.Join(faults[:min(len(faults), 5)], "; ")), nil
}
