package httpapi

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/delayq/delayq/delayqueue"
)

const (
	problemType = "application/problem+json"
	// maxFaults is how many faults of a request a problem names.
	maxFaults = 5
)

// problem is an error as RFC 9457 has it.
type problem struct {
	Title    string            `json:"title"`
	Status   int               `json:"status"`
	Detail   string            `json:"detail" doc:"The cause and the remedy, for a person"`
	Code     string            `json:"code" doc:"The cause, for a program"`
	ID       string            `json:"id,omitempty" doc:"The task, schedule or pattern concerned"`
	IDs      []string          `json:"ids,omitempty" nullable:"false" doc:"Of a batch, each task's ID, in order"`
	Problems []scheduleProblem `json:"problems,omitempty" nullable:"false" doc:"Of a set, what is wrong with each schedule that is refused, in order"`
	Undo     string            `json:"undo,omitempty" doc:"Of a bulk call that may have changed tasks, the token that takes it back or continues it"`
}

// scheduleProblem is a [delayqueue.SetProblem].
type scheduleProblem struct {
	Index  int    `json:"index" doc:"The schedule's place in the list, from 0"`
	Name   string `json:"name" doc:"Cut if it is too long to be a name"`
	Detail string `json:"detail" doc:"The cause and the remedy, for a person"`
}

func newProblem(status int, code, detail string) *problem {
	return &problem{Title: http.StatusText(status), Status: status, Code: code, Detail: detail}
}

func (p *problem) Error() string             { return p.Detail }
func (p *problem) GetStatus() int            { return p.Status }
func (p *problem) ContentType(string) string { return problemType }

// GetHeaders implements [huma.HeadersError].
func (p *problem) GetHeaders() http.Header {
	if p.Status != http.StatusUnauthorized {
		return nil
	}
	return http.Header{"Www-Authenticate": {"Bearer"}}
}

// temporary reports whether the server or its store is at fault, so that the same request
// may succeed later.
func (p *problem) temporary() bool { return p.Status >= http.StatusInternalServerError }

func (p *problem) write(w http.ResponseWriter) {
	text, _ := json.Marshal(p) // it has only strings and numbers
	noteProblem(w, p)
	maps.Copy(w.Header(), p.GetHeaders())
	w.Header().Set("Content-Type", problemType)
	w.Header().Set("Content-Length", strconv.Itoa(len(text)+1))
	w.WriteHeader(p.Status)
	_, _ = w.Write(append(text, '\n')) // the caller has gone
}

// knownErrors gives the response for each error, and the first match wins. An error that also
// matches another, as an unknown outcome matches its cause, must come before that other.
var knownErrors = []struct {
	cause        error
	status       int
	code, advice string
}{
	{delayqueue.ErrOutcomeUnknown, http.StatusServiceUnavailable, "outcome_unknown", `the write may have been applied, so look before you repeat it; an enqueue is safe to repeat with its ID and "if_exists": "refuse_any"`},
	{delayqueue.ErrInvalid, http.StatusUnprocessableEntity, "invalid", ""},
	{delayqueue.ErrNoQueue, http.StatusNotFound, "not_found", "GET " + queuesPath + " lists the names"},
	{delayqueue.ErrQueueInUse, http.StatusConflict, "in_use", ""},
	{delayqueue.ErrNotFound, http.StatusNotFound, "not_found", "check the queue's name, and mind that a finished task is kept only for a while"},
	{delayqueue.ErrNoSchedule, http.StatusNotFound, "not_found", ""},
	{delayqueue.ErrNoGroupRule, http.StatusNotFound, "not_found", "GET /groups/rules lists the patterns"},
	{delayqueue.ErrNothingToUndo, http.StatusNotFound, "not_found", ""},
	{delayqueue.ErrStale, http.StatusConflict, "stale", "the receipt is of no further use"},
	{delayqueue.ErrChanged, http.StatusConflict, "changed", "look again before you repeat the request"},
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
	for _, known := range knownErrors {
		if errors.Is(err, known.cause) {
			p = newProblem(known.status, known.code, strings.TrimSuffix(p.Detail+"; "+known.advice, "; "))
			break
		}
	}
	if failure, ok := errors.AsType[*delayqueue.Error](err); ok && p.Code != "invalid" {
		p.ID = failure.ID
	}
	if refused, ok := errors.AsType[*delayqueue.SetError](err); ok {
		for _, s := range refused.Problems {
			p.Problems = append(p.Problems, scheduleProblem{Index: s.Index, Name: fmt.Sprintf("%.100s", s.Name), Detail: s.Message})
		}
	}
	return p
}

// rewordRefusal gives the router's own errors the form of the rest.
func rewordRefusal(_ huma.Context, _ string, body any) (any, error) {
	refusal, ok := body.(*huma.ErrorModel)
	if !ok {
		return body, nil
	}
	p := badRequest(refusal.Status, refusal.Errors...)
	p.Detail = cmp.Or(p.Detail, refusal.Detail)
	return p, nil
}

// noteRefusal tells the logs of a problem that the router is about to write.
func noteRefusal(ctx huma.Context, _ string, body any) (any, error) {
	if p, ok := body.(*problem); ok {
		noteProblem(responseWriter(ctx), p)
	}
	return body, nil
}

// badRequest names the first few faults. It drops their values, which can be whole bodies.
func badRequest(status int, faults ...*huma.ErrorDetail) *problem {
	var texts []string
	for _, fault := range faults {
		if fault != nil {
			texts = append(texts, strings.TrimPrefix(fmt.Sprintf("%.100s: %.200s", fault.Location, fault.Message), ": "))
		}
	}
	slices.Sort(texts)
	return newProblem(status, "invalid", strings.Join(texts[:min(len(texts), maxFaults)], "; "))
}
