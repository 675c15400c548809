package httpapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/taskjson"
	"github.com/delayq/delayq/delayqueue/internal/textfile"
)

const queuesPath = "/v1/queues"

// operation describes a route under a queue's path.
type operation struct {
	// route is the method and the rest of the path.
	route       string
	id, summary string
	// status is for success. It defaults to 200, or to 204 with no body.
	status int
	// maxBody defaults to what the largest task needs.
	maxBody   int64
	responses map[string]*huma.Response
	// tooLarge, if set, is given the start of a body that is over the limit. Its error, if any, is the answer.
	tooLarge func(ctx context.Context, q *delayqueue.Queue, start io.Reader) error
	// refuse answers if the queue cannot be opened. The default is writeProblem.
	refuse func(huma.Context, *problem)
}

func writeProblem(ctx huma.Context, p *problem) { p.write(responseWriter(ctx)) }

// reply is a response that is only a body.
type reply[T any] struct{ Body T }

func replyWith[T any](body T, err error) (*reply[T], error) { return &reply[T]{body}, err }

// noReply is a response with no body.
type noReply struct{}

// add serves an operation by a function of the queue that its path names.
func add[In, Out any](h *Handler, o operation, serve func(context.Context, *delayqueue.Queue, *In) (*Out, error)) {
	method, path, _ := strings.Cut(o.route, " ")
	if o.refuse == nil {
		o.refuse = writeProblem
	}
	op := huma.Operation{
		Method: method, Path: queuesPath + "/{queue}" + path, OperationID: o.id, Summary: o.summary,
		Parameters:    []*huma.Param{{Name: "queue", In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}}},
		DefaultStatus: o.status, Responses: o.responses,
		MaxBodyBytes: max(o.maxBody, textfile.MaxRecord),
		Middlewares:  huma.Middlewares{refuseUnread, h.lendQueue(o.refuse), h.limitMemory(o)},
		// limitMemory reads the body, and decodeBody validates it.
		BodyReadTimeout: -1, SkipValidateBody: true,
	}
	huma.Register(h.api, op, func(ctx context.Context, in *In) (*Out, error) {
		if err := h.decodeBody(ctx, in); err != nil {
			return nil, problemOf(err)
		}
		out, err := serve(ctx, queueOf(ctx), in)
		if err != nil {
			return nil, problemOf(err)
		}
		return out, nil
	})
}

// refuseUnread refuses what the router would pass over: a repeated parameter, one that it
// cannot decode, an empty condition, and a body for an operation that takes none.
func refuseUnread(ctx huma.Context, next func(huma.Context)) {
	r, w := humago.Unwrap(ctx)
	if _, err := url.QueryUnescape(r.URL.RawQuery); err != nil {
		problemOf(taskjson.Invalid("query", fmt.Errorf("%w; write a %% as %%25", err))).write(w)
		return
	}
	for name, values := range r.URL.Query() {
		if len(values) > 1 {
			problemOf(taskjson.Invalid(fmt.Sprintf("%.100s", name), errors.New("give it once; a list takes commas"))).write(w)
			return
		}
		if name == "if_revision" && values[0] == "" {
			problemOf(taskjson.Invalid(name, errors.New("it is empty; give a revision, or leave it out"))).write(w)
			return
		}
	}
	if ctx.Operation().RequestBody == nil {
		body, _ := io.ReadAll(io.LimitReader(r.Body, 64))
		if text := strings.Join(strings.Fields(string(body)), ""); text != "" && text != "{}" && text != "null" {
			problemOf(taskjson.Invalid("body", errors.New("this route takes none"))).write(w)
			return
		}
	}
	next(ctx)
}

type queueKey struct{}

func queueOf(ctx context.Context) *delayqueue.Queue { return ctx.Value(queueKey{}).(*delayqueue.Queue) }

// lendQueue keeps a request's queue open until its response has been written.
func (h *Handler) lendQueue(refuse func(huma.Context, *problem)) func(huma.Context, func(huma.Context)) {
	return func(ctx huma.Context, next func(huma.Context)) {
		q, err := h.queues.borrow(ctx.Param("queue"))
		if err != nil {
			refuse(ctx, problemOf(err))
			return
		}
		defer h.queues.giveBack(q)
		next(huma.WithValue(ctx, queueKey{}, q.Queue))
	}
}

// addFallbackRoutes answers what matches no operation, where the mux would in plain text.
func (h *Handler) addFallbackRoutes() {
	h.mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		var allowed []string
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
			if _, pattern := h.mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != "/" {
				allowed = append(allowed, method)
			}
		}
		if len(allowed) == 0 {
			newProblem(http.StatusNotFound, "no_route", "there is no such route; /openapi.json lists them, and a / in an ID is written %2F").write(w)
			return
		}
		w.Header().Set("Allow", strings.Join(allowed, ", "))
		newProblem(http.StatusMethodNotAllowed, "no_route", "this route takes "+strings.Join(allowed, ", ")).write(w)
	})
}
