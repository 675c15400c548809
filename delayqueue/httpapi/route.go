package httpapi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/taskjson"
	"github.com/delayq/delayq/delayqueue/internal/textfile"
)

const queuesPath = "/v1/queues"

// operation describes a route.
type operation struct {
	// route is the method, and the path after that of the queue.
	route       string
	id, summary string
	// right is what a token needs. Every operation must have one.
	right Right
	// scope is only for [addGlobal], where it defaults to allQueues.
	scope scope
	// audited gives each request an audit line. One that needs RightAdmin always has that.
	audited bool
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
	o.route, o.scope = method+" "+queuesPath+"/{queue}"+path, oneQueue
	register(h, o, func(ctx context.Context, in *In) (*Out, error) { return serve(ctx, transferOf(ctx).queue, in) })
}

// addGlobal serves an operation that is outside any queue. Its route has the whole path.
func addGlobal[In, Out any](h *Handler, o operation, serve func(context.Context, *In) (*Out, error)) {
	o.scope = cmp.Or(o.scope, allQueues)
	register(h, o, serve)
}

func register[In, Out any](h *Handler, o operation, serve func(context.Context, *In) (*Out, error)) {
	if o.right == "" {
		panic("httpapi: give the operation " + o.id + " a right")
	}
	if o.refuse == nil {
		o.refuse = writeProblem
	}
	method, path, _ := strings.Cut(o.route, " ")
	op := huma.Operation{
		Method: method, Path: path, OperationID: o.id, Summary: o.summary, Description: o.describeNeed(),
		Extensions:    map[string]any{"x-right": o.right, "x-right-scope": o.scope},
		DefaultStatus: o.status, Responses: o.responses,
		MaxBodyBytes: max(o.maxBody, textfile.MaxRecord),
		Middlewares:  h.middlewaresOf(o),
		// startTransfer reads the body, and decodeBody validates it.
		BodyReadTimeout: -1, SkipValidateBody: true,
	}
	if o.scope == oneQueue {
		op.Parameters = []*huma.Param{{Name: "queue", In: "path", Required: true, Schema: &huma.Schema{Type: huma.TypeString}}}
	}
	huma.Register(h.api, op, func(ctx context.Context, in *In) (*Out, error) {
		if err := h.decodeBody(ctx, in); err != nil {
			return nil, problemOf(err)
		}
		out, err := serve(ctx, in)
		if err != nil {
			return nil, problemOf(err)
		}
		return out, nil
	})
}

// middlewaresOf returns the steps that come before an operation's own function, in order.
func (h *Handler) middlewaresOf(o operation) (steps huma.Middlewares) {
	if logger := cmp.Or(h.options.AuditLogger, h.options.Queue.Logger); logger != nil && (o.audited || o.right == RightAdmin) {
		steps = append(steps, audit(logger))
	}
	steps = append(steps, o.authorize)
	if o.scope != ownQueues { // these routes have always ignored a body
		steps = append(steps, refuseUnread)
	}
	return append(steps, h.startTransfer(o))
}

// refuseUnread refuses what the router would pass over: a fault of the query, and a body for an
// operation that takes none.
func refuseUnread(ctx huma.Context, next func(huma.Context)) {
	r, w := humago.Unwrap(ctx)
	if r.URL.RawQuery != "" {
		query, err := checkQuery(ctx.Operation(), r.URL)
		if err != nil {
			problemOf(err).write(w)
			return
		}
		if query != r.URL.RawQuery {
			r = r.Clone(r.Context())
			r.URL.RawQuery = query
			ctx = humago.NewContext(ctx.Operation(), r, w)
		}
	}
	if ctx.Operation().RequestBody == nil && r.Body != nil {
		body, _ := io.ReadAll(io.LimitReader(r.Body, 64))
		if text := strings.Join(strings.Fields(string(body)), ""); text != "" && text != "{}" && text != "null" {
			problemOf(taskjson.Invalid("body", errors.New("this route takes none"))).write(w)
			return
		}
	}
	next(ctx)
}

// checkQuery refuses a parameter that cannot be decoded, an empty condition, and a repeat of
// anything but a list. It returns the query as the router must see it. The router reads only the
// first value of a parameter, so the repeats of a list are joined with commas and put in front.
func checkQuery(op *huma.Operation, u *url.URL) (string, error) {
	query := u.RawQuery
	if _, err := url.QueryUnescape(query); err != nil {
		return "", taskjson.Invalid("query", fmt.Errorf("%w; write a %% as %%25", err))
	}
	for name, values := range u.Query() {
		isList := func(p *huma.Param) bool { return p.Name == name && p.Schema.Type == huma.TypeArray }
		switch {
		case len(values) > 1 && slices.ContainsFunc(op.Parameters, isList):
			query = name + "=" + url.QueryEscape(strings.Join(values, ",")) + "&" + query
		case len(values) > 1:
			return "", taskjson.Invalid(fmt.Sprintf("%.100s", name), errors.New("give it once"))
		case name == "if_revision" && values[0] == "":
			return "", taskjson.Invalid(name, errors.New("it is empty; give a revision, or leave it out"))
		}
	}
	return query, nil
}

// fallbackPattern matches what no operation does.
const fallbackPattern = "/"

// addFallbackRoutes answers what matches no operation, where the mux would in plain text.
func (h *Handler) addFallbackRoutes() {
	h.mux.HandleFunc(fallbackPattern, func(w http.ResponseWriter, r *http.Request) {
		var allowed []string
		for _, method := range []string{http.MethodGet, http.MethodPost, http.MethodPut, http.MethodPatch, http.MethodDelete} {
			if _, pattern := h.mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != fallbackPattern {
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
