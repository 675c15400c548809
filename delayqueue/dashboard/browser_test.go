package dashboard_test

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/dashboard"
	"github.com/delayq/delayq/delayqueue/httpapi"
	"github.com/delayq/delayq/test/program"
)

// browser is Chromium, on a dashboard that is mounted under a path.
type browser struct {
	t      *testing.T
	ctx    context.Context
	url    string
	store  backend.Store
	etcd   *etcdtest.Server
	server *httptest.Server
	api    atomic.Pointer[httpapi.Handler]
}

func openBrowser(t *testing.T, tokens ...httpapi.Token) *browser {
	t.Helper()
	chromium := program.Find(t, "chromium")
	b := &browser{t: t, etcd: etcdtest.Start(t, etcdtest.Options{})}
	b.store = etcd.New(b.etcd.Client())
	t.Cleanup(func() { _ = b.store.Close() })
	b.startAPI()
	api := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { b.api.Load().ServeHTTP(w, r) })
	mux := http.NewServeMux()
	mux.Handle("/admin/v1/", http.StripPrefix("/admin", httpapi.Guard(api, tokens)))
	mux.Handle("/admin/", http.StripPrefix("/admin", dashboard.Handler()))
	b.server = httptest.NewServer(mux)
	t.Cleanup(b.server.Close)
	t.Cleanup(b.stopAPI)
	b.url = b.server.URL + "/admin/"

	// The limit bounds every wait. No test depends on its length.
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Minute)
	t.Cleanup(cancel)
	ctx, cancel = chromedp.NewExecAllocator(ctx, chromedp.ExecPath(chromium), chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-sync", true),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-dev-shm-usage", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.WSURLReadTimeout(time.Minute))
	t.Cleanup(cancel)
	b.ctx, cancel = chromedp.NewContext(ctx)
	t.Cleanup(cancel)
	b.do(chromedp.EmulateViewport(1200, 860), chromedp.Navigate(b.url))
	return b
}

func (b *browser) startAPI() { b.api.Store(must(httpapi.New(b.store, httpapi.Options{}))) }

// stopAPI leaves the port open, as a server does while it shuts down.
func (b *browser) stopAPI() { _ = b.api.Load().Close() }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (b *browser) queue(name string) *delayqueue.Queue {
	q := must(delayqueue.New(b.store, name, delayqueue.Options{}))
	b.t.Cleanup(func() { _ = q.Close() })
	return q
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

// until waits for a JavaScript expression to be true.
func (b *browser) until(format string, args ...any) {
	b.t.Helper()
	expression := fmt.Sprintf(format, args...)
	for deadline := time.Now().Add(time.Minute); !evaluate[bool](b, "Boolean("+expression+")"); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("never true: %s\nThe page says:\n%s", expression, evaluate[string](b, "document.body.innerText"))
		}
	}
}

func evaluate[T any](b *browser, expression string) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](expression))
	if err != nil {
		b.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

func (b *browser) visit(fragment string) {
	b.t.Helper()
	b.until(`new Set([location.hash = %q])`, "#/"+fragment)
}

func (b *browser) sees(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until(`document.body.innerText.includes(%q)`, text)
	}
}

// press uses the keyboard on the link or button that has a label.
func (b *browser) press(label string) {
	b.t.Helper()
	b.focus(`[...document.querySelectorAll('a, button')].find((e) => (e.ariaLabel ?? e.textContent) === %q)`, label)
	b.keys("\r")
}

func (b *browser) focus(format string, args ...any) {
	b.t.Helper()
	b.until(`((e) => (e?.focus(), e === document.activeElement))(%s)`, fmt.Sprintf(format, args...))
}

// keys types into whatever has the focus.
func (b *browser) keys(keys ...string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(strings.Join(keys, "")))
}
