package httpapi

import (
	"strings"
	"time"

	"github.com/danielgtaylor/huma/v2"
)

// A browser's EventSource decides by itself whether to go on. It reconnects whenever a
// stream ends, and stops for good at any status but 200. So it must get a 200 during an
// outage, and another status once its stream is complete. Other clients decide for
// themselves, and need the usual statuses.

// endID is the last id that an EventSource gets. It sends that back when it reconnects,
// and is answered with 204.
const endID = "end"

// reconnectDelay is how long an EventSource waits before it reconnects.
const reconnectDelay = time.Second

// fromEventSource looks for the headers that an EventSource always sends, and for a sign
// of a browser. Libraries for other languages send the same two headers, and may poll
// with their last id. A browser sends Sec-Fetch-Mode only over HTTPS or to localhost.
func fromEventSource(request huma.Context) bool {
	browser := request.Header("Sec-Fetch-Mode") != "" || strings.HasPrefix(request.Header("User-Agent"), "Mozilla/")
	return browser && request.Header("Accept") == eventStreamType && request.Header("Cache-Control") == "no-cache"
}

// refuseStream answers a request for events whose stream cannot start.
func refuseStream(request huma.Context, p *problem) {
	if !fromEventSource(request) || !p.temporary() {
		writeProblem(request, p)
		return
	}
	stream := openStream(request, request.Header(lastEventID), func() {})
	defer stream.close()
	stream.fail(p)
}
