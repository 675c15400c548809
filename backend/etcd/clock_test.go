package etcd

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"
)

func TestClockIsTheMembersOwn(t *testing.T) {
	t.Parallel()
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("followed a redirect") }))
	defer elsewhere.Close()
	slow := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Date", time.Now().Add(-time.Hour).UTC().Format(http.TimeFormat))
		http.Redirect(w, r, elsewhere.URL, http.StatusFound)
	}))
	defer slow.Close()

	clock := httpClock{
		addresses: []string{elsewhere.Listener.Addr().String(), slow.Listener.Addr().String()}, // the first has no TLS
		tls:       slow.Client().Transport.(*http.Transport).TLSClientConfig,
	}.read(t.Context())
	if clock == nil || (clock.Ahead+time.Hour).Abs() > clock.Margin {
		t.Errorf("got %+v, want an hour behind", clock)
	}
}

func TestCheckVersion(t *testing.T) {
	for version, supported := range map[string]bool{"3.3.27": false, "3.4.0": true, "3.10.1": true, "4.0.0": true, "": true} {
		if problem := checkVersion(version); (problem == nil) != supported {
			t.Errorf("version %q: got %v, want support to be %t", version, problem, supported)
		}
	}
}
