package dashboard_test

import (
	"github.com/chromedp/cdproto/target"
	"github.com/chromedp/chromedp"
)

// The tabs that are opened here share a profile, and so its six connections to a server.

// newTab opens a page in front of the tab that was last in use, which is then hidden.
func (b *tab) newTab(page string) *tab {
	b.t.Helper()
	return openTab(b.ctx, b.t, b.url, page, chromedp.WithNewWindow(false))
}

// newWindow opens a page in a window of its own, and hides nothing.
func (b *tab) newWindow(page string) *tab {
	b.t.Helper()
	return openTab(b.ctx, b.t, b.url, page, chromedp.WithNewWindow(true))
}

func (b *tab) bringToFront() {
	b.t.Helper()
	_, err := chromedp.CallBrowser(b.ctx, target.ActivateTarget, target.ActivateTargetParams{TargetID: chromedp.FromContext(b.ctx).Target.TargetID})
	check(b.t, err)
	b.becomes("visible")
}

// becomes waits for the browser itself to say that the tab is "visible" or "hidden".
func (b *tab) becomes(visibility string) {
	b.t.Helper()
	b.until(`document.visibilityState === %q`, visibility)
}
