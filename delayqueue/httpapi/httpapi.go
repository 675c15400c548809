// Package httpapi serves the queues of a store over HTTP, for programs in any
// language. It describes itself at /openapi.json, and its other routes start with
// /v1/.
//
// It keeps no state, so any number of handlers may share a store. It admits every
// caller: put it behind [Guard], or behind your own authentication.
package httpapi

import (
	"context"
	"io"
	"log/slog"
	"net/http"
	"strings"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue"
)

// Options are a [Handler]'s settings. The zero value is the default.
type Options struct {
	// Queue is the options that each queue is opened with.
	Queue delayqueue.Options
	// Backup, if set, writes a backup of the whole store to w, for GET /v1/backup. For an embedded
	// store, give the Backup method of its Server. The function must be safe for concurrent use,
	// and must return soon after ctx ends or a write fails.
	Backup func(ctx context.Context, w io.Writer) error
	// AuditLogger records who changed what. It gets a line, at the level Info, for each request that
	// needs [RightAdmin] or that reschedules, cancels or retries a task. The default is Queue.Logger.
	AuditLogger *slog.Logger
}

// Handler is the API. To serve it under a path, put [http.StripPrefix] around it, and outside its [Guard].
type Handler struct {
	store   backend.Store
	options Options
	queues  *queues
	budgets budgets
	mux     *http.ServeMux
	api     huma.API
	origins http.CrossOriginProtection

	// open ends when Close is called.
	open  context.Context
	close context.CancelFunc
}

// New returns the API of a store. It does not touch the store.
func New(store backend.Store, options Options) (*Handler, error) {
	open := func(name string) (*delayqueue.Queue, error) { return delayqueue.New(store, name, options.Queue) }
	trial, err := open("default") // refuses bad options now, and not at each request
	if err != nil {
		return nil, err
	}
	defer trial.Close()

	h := &Handler{store: store, options: options, queues: newQueues(open), budgets: newBudgets(), mux: http.NewServeMux()}
	h.open, h.close = context.WithCancel(context.Background())
	h.api = humago.New(h.mux, config())
	h.addTaskRoutes()
	h.addIncidentRoutes()
	h.addReceiveRoutes()
	h.addQueueRoutes()
	h.addSettingsRoutes()
	h.addScheduleRoutes()
	h.addGroupRoutes()
	h.addEventRoutes()
	h.addBackupRoute()
	h.addAccessRoute()
	h.addFallbackRoutes()
	return h, h.addDescription()
}

// ServeHTTP answers a request. It refuses any change that a browser makes for a
// page of another origin.
func (h *Handler) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Cache-Control", "no-store")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	w.Header().Set("Content-Security-Policy", "default-src 'none'; frame-ancestors 'none'")
	if h.origins.Check(r) != nil {
		errOtherOrigin.write(w)
		return
	}
	r = withRoutableID(asJSON(r))
	h.mux.ServeHTTP(w, r)
	noteRoute(r.Context(), r.Pattern, r.PathValue("queue")) // which the mux has set
}

// Close ends long polls and event streams, waits for the other requests, and leaves
// the store open. Later requests get 503, except that a browser's EventSource is told to
// try again. Closing twice is safe.
//
// [http.Server.Shutdown] would wait for those streams, so also call Close from
// [http.Server.RegisterOnShutdown].
func (h *Handler) Close() error {
	h.close()
	h.queues.close()
	return nil
}

// whileOpen returns a context that also ends when the handler is closed.
func (h *Handler) whileOpen(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(h.open, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

// asJSON has a body read as JSON whatever its label, since curl calls it a form.
func asJSON(r *http.Request) *http.Request {
	if label := r.Header.Get("Content-Type"); label != "" && !strings.HasPrefix(label, "application/json") {
		r = r.Clone(r.Context())
		r.Header.Del("Content-Type")
	}
	return r
}
