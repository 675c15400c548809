// Package dashboard serves a web page for watching and operating queues.
//
// The page is a client of the HTTP API in package httpapi, which it calls by
// relative URL: serve both from one mux, under any path that ends in a slash.
package dashboard

import (
	"embed"
	"mime"
	"net/http"
	"path"
)

//go:embed static
var static embed.FS

// policy lets the page use only its own files, and never make markup of a string.
const policy = "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; " +
	"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"

// Handler returns a handler for the dashboard's files. They hold no data, so
// it needs no authentication.
func Handler() http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		name := path.Clean("/" + r.URL.Path)
		if name == "/" {
			name = "/index.html"
		}
		content, err := static.ReadFile("static" + name)
		if err != nil || r.Method != http.MethodGet && r.Method != http.MethodHead {
			http.NotFound(w, r)
			return
		}
		w.Header().Set("Content-Type", contentType(path.Ext(name)))
		w.Header().Set("Content-Security-Policy", policy)
		w.Header().Set("X-Content-Type-Options", "nosniff")
		w.Header().Set("Referrer-Policy", "no-referrer")
		w.Header().Set("Cache-Control", "no-cache")
		_, _ = w.Write(content)
	})
}

func contentType(extension string) string {
	if extension == ".js" { // some systems' tables call it plain text, which a browser will not run
		return "text/javascript; charset=utf-8"
	}
	return mime.TypeByExtension(extension)
}
