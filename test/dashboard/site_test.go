package dashboard_test

import (
	"net/http"
	"net/http/httptest"
	"sync/atomic"
	"testing"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
	"github.com/delayq/delayq/backend/memory"
	"github.com/delayq/delayq/delayqueue/dashboard"
	"github.com/delayq/delayq/delayqueue/httpapi"
)

// site is the dashboard and the API of one store, mounted under a path.
type site struct {
	t       *testing.T
	url     string
	store   backend.Store
	server  *httptest.Server
	api     atomic.Pointer[httpapi.Handler]
	network network
	tokens  *httpapi.TokenSet // nil if the site has no tokens
}

// newSite serves an empty etcd.
func newSite(t *testing.T, tokens ...httpapi.Token) *site {
	t.Helper()
	sharedChromium(t) // skips the test before anything is started for it
	return serve(t, etcdtest.New(t), tokens...)
}

// newMemorySite is for tests of how the page shows things, in which the store plays no part.
func newMemorySite(t *testing.T, tokens ...httpapi.Token) *site {
	store := memory.New()
	t.Cleanup(func() { _ = store.Close() })
	return serve(t, store, tokens...)
}

func serve(t *testing.T, store backend.Store, tokens ...httpapi.Token) *site {
	s := &site{t: t, store: store}
	if len(tokens) > 0 {
		s.tokens = must(httpapi.NewTokenSet(tokens))
	}
	s.startAPI()
	s.server = httptest.NewServer(mount(s.network.before(http.HandlerFunc(s.serveAPI))))
	t.Cleanup(s.server.Close)
	t.Cleanup(s.stopAPI)
	s.url = s.server.URL + mountPath + "/"
	return s
}

const mountPath = "/admin"

func mount(api http.Handler) http.Handler {
	mux := http.NewServeMux()
	mux.Handle(mountPath+"/v1/", http.StripPrefix(mountPath, api))
	mux.Handle(mountPath+"/", http.StripPrefix(mountPath, dashboard.Handler()))
	return mux
}

// serveAPI puts the guard directly around the API, where it knows the right that each route needs.
func (s *site) serveAPI(w http.ResponseWriter, r *http.Request) {
	if s.tokens == nil {
		httpapi.Guard(s.api.Load(), nil).ServeHTTP(w, r)
		return
	}
	s.tokens.Guard(s.api.Load()).ServeHTTP(w, r)
}

func (s *site) startAPI() { s.api.Store(must(httpapi.New(s.store, httpapi.Options{}))) }

// stopAPI leaves the port open, as a server does while it shuts down.
func (s *site) stopAPI() { _ = s.api.Load().Close() }
