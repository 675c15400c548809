package dashboard_test

import (
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// network stands between the browser and the API. It records writes, and can delay reads, or lose a write or its reply.
type network struct {
	mu         sync.Mutex
	writes     []string      // the method and URL of each write that has arrived
	readsGo    chan struct{} // if set, reads wait until it is closed
	heldSuffix string
	nextWrite  writeFault // if set, it deals with the next write
}

type writeFault func(api http.Handler, w http.ResponseWriter, r *http.Request)

func (n *network) before(api http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method == http.MethodGet {
			n.awaitRelease(r)
		} else if fault := n.noteWrite(r); fault != nil {
			fault(api, w, r)
			return
		}
		api.ServeHTTP(w, r)
	})
}

func (n *network) awaitRelease(r *http.Request) {
	n.mu.Lock()
	released, suffix := n.readsGo, n.heldSuffix
	n.mu.Unlock()
	if released != nil && strings.HasSuffix(r.URL.Path, suffix) {
		select {
		case <-released:
		case <-r.Context().Done():
		}
	}
}

func (n *network) noteWrite(r *http.Request) (fault writeFault) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.writes = append(n.writes, r.Method+" "+r.URL.String())
	fault, n.nextWrite = n.nextWrite, nil
	return fault
}

func (n *network) writesSoFar() []string {
	n.mu.Lock()
	defer n.mu.Unlock()
	return slices.Clone(n.writes)
}

// holdReads keeps pages from learning anything new, until release is called. Writes still pass.
func (n *network) holdReads() (release func()) { return n.holdReadsOf("") }

// holdReadsOf is holdReads for the paths that end in a suffix.
func (n *network) holdReadsOf(suffix string) (release func()) {
	n.mu.Lock()
	defer n.mu.Unlock()
	released := make(chan struct{})
	n.readsGo, n.heldSuffix = released, suffix
	return func() { close(released) }
}

// loseNextReply has the API apply the next write, and keeps its reply from the browser.
func (n *network) loseNextReply(how replyLoss) {
	n.onNextWrite(func(api http.Handler, w http.ResponseWriter, r *http.Request) {
		reply := httptest.NewRecorder()
		api.ServeHTTP(reply, r)
		how(w, reply)
	})
}

// loseNextWrite keeps the next write from the API.
func (n *network) loseNextWrite() {
	n.onNextWrite(func(_ http.Handler, w http.ResponseWriter, _ *http.Request) { badGateway(w, nil) })
}

func (n *network) onNextWrite(fault writeFault) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.nextWrite = fault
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
