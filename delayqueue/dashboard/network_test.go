package dashboard_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
)

// network stands between the browser and the API. It records writes, and can delay reads or lose a reply.
type network struct {
	mu        sync.Mutex
	writes    []string      // the method and URL of each write that has arrived
	readsGo   chan struct{} // if set, reads wait until it is closed
	lostReply replyLoss     // if set, what becomes of the next write's reply
}

func (n *network) before(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			n.awaitRelease(r)
		} else if lose := n.noteWrite(r); lose != nil {
			reply := httptest.NewRecorder()
			api.ServeHTTP(reply, r)
			lose(w, reply)
			return
		}
		api.ServeHTTP(w, r)
	})
}

func (n *network) awaitRelease(r *http.Request) {
	n.mu.Lock()
	released := n.readsGo
	n.mu.Unlock()
	if released != nil {
		select {
		case <-released:
		case <-r.Context().Done():
		}
	}
}

func (n *network) noteWrite(r *http.Request) (lose replyLoss) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.writes = append(n.writes, r.Method+" "+r.URL.String())
	lose, n.lostReply = n.lostReply, nil
	return lose
}

func (n *network) writesSoFar() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.writes)
}

// holdReads keeps pages from learning anything new, until release is called. Writes still pass.
func (n *network) holdReads() (release func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	released := make(chan struct{})
	n.readsGo = released
	return func() { close(released) }
}

// loseNextReply has the API apply the next write, and keeps its reply from the browser.
func (n *network) loseNextReply(how replyLoss) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.lostReply = how
}

// replyLoss sends something in place of a reply. It must send some bytes: when a reused
// connection closes with none, Chromium sends the request again and the page never knows.
type replyLoss func(w http.ResponseWriter, reply *httptest.ResponseRecorder)

// badGateway answers as a proxy does when it has lost the server.
func badGateway(w http.ResponseWriter, _ *httptest.ResponseRecorder) {
	http.Error(w, "Bad Gateway", http.StatusBadGateway)
}

// cutAfterHeaders breaks the connection between the reply's headers and its body.
func cutAfterHeaders(w http.ResponseWriter, reply *httptest.ResponseRecorder) {
	w.Header().Set("Content-Type", reply.Header().Get("Content-Type"))
	w.WriteHeader(reply.Code)
	_ = http.NewResponseController(w).Flush()
	panic(http.ErrAbortHandler)
}
