// Package dashboard_test uses the dashboard in Chromium. It is in the module of the tests, so
// that users of delayq do not depend on chromedp.
package dashboard_test

import (
	"context"
	"flag"
	"os"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/delayq/delayq/internal/testing/program"
)

var patience = flag.Duration("patience", time.Minute, "how long a test waits for one condition before it fails")

// chromium is the one browser process that all tests share. Each test has a profile of its own in it.
var chromium struct {
	start sync.Once
	ctx   context.Context
	err   error
	stop  func()
}

func TestMain(m *testing.M) {
	if url := os.Getenv(childStoreVariable); url != "" {
		serveAsChild(url)
		return
	}
	program.RunTogether(6)
	m.Run()
	if chromium.stop != nil {
		chromium.stop()
	}
}

// sharedChromium starts the browser when the first test needs it.
func sharedChromium(t *testing.T) context.Context {
	t.Helper()
	path := program.Find(t, "chromium")
	chromium.start.Do(func() { chromium.ctx, chromium.stop, chromium.err = startChromium(path) })
	check(t, chromium.err)
	return chromium.ctx
}

func startChromium(path string) (_ context.Context, stop func(), _ error) {
	ctx, stopProcess := chromedp.NewExecAllocator(context.Background(), chromedp.ExecPath(path),
		chromedp.Headless, chromedp.DisableGPU, chromedp.NoFirstRun,
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-sync", true),
		chromedp.Flag("disable-background-networking", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("disable-dev-shm-usage", true), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		// Each window would start processes for these, which cost more than the page does.
		chromedp.Flag("disable-features", "WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess"),
		chromedp.WSURLReadTimeout(time.Minute))
	ctx, disconnect := chromedp.NewContext(ctx)
	return ctx, func() { disconnect(); stopProcess() }, chromedp.Do(ctx)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// eventually polls a condition, and reports whether it came true before patience ran out.
func eventually(condition func() bool) bool {
	for deadline := time.Now().Add(*patience); !condition(); time.Sleep(50 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}
