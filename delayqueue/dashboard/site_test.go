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
}

// newSite serves an empty etcd.
func newSite(t *testing.T, tokens ...httpapi.Token) *site {
	t.Helper()
	sharedChromium(t) // skips the test before anything is started for it
	return serve(t, etcdtest.New(t), tokens...)
}

// newMemorySite is for tests of how the page shows things, in which the store plays no part.
func newMemorySite(t *testing.T) *site {
	store := memory.New()
	t.Cleanup(func() { _ = store.Close() })
	return serve(t, store)
}

func serve(t *testing.T, store backend.Store, tokens ...httpapi.Token) *site {
	s := &site{t: t, store: store}
	s.startAPI()
	api := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { s.api.Load().ServeHTTP(w, r) })
	s.server = httptest.NewServer(mount(s.network.before(httpapi.Guard(api, tokens))))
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

func (s *site) startAPI() { s.api.Store(must(httpapi.New(s.store, httpapi.Options{}))) }

// stopAPI leaves the port open, as a server does while it shuts down.
func (s *site) stopAPI() { _ = s.api.Load().Close() }
