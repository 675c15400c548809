// Package dashboard serves a web page for watching and operating queues.
//
// The page is a client of the HTTP API in package httpapi, which it calls by
// relative URL: serve both from one mux, under any path.
package dashboard

import (
	"embed"
	"net/http"
)

//go:embed static
var static embed.FS

// Handler returns a handler for the dashboard's files. They hold no data, so
// it needs no authentication.
func Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.ServeFileFS(w, r, static, "static"+r.URL.Path)
	})
}
