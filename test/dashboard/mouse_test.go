package dashboard_test

import (
	"time"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
)

// point is a place in the window. The mouse acts on whatever is there at the time.
type point struct{ X, Y float64 }

// find waits for an element, which is given as JavaScript, and returns its middle. It first
// waits for the whole page, since a part that arrives later could move the element.
func (b *tab) find(element string) point {
	b.t.Helper()
	b.loads()
	b.until(`%s`, element)
	return evaluate[point](b, `((e) => {
		e.scrollIntoView({ block: 'nearest' });
		const box = e.getBoundingClientRect();
		return { X: box.x + box.width / 2, Y: box.y + box.height / 2 };
	})(%s)`, element)
}

func (b *tab) hover(at point) {
	b.t.Helper()
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, at.X, at.Y))
}

// mouseDown presses the left button. The count is 2 for the second press of a double click.
func (b *tab) mouseDown(at point, count int) {
	b.t.Helper()
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMousePressed, at.X, at.Y, chromedp.ButtonLeft, chromedp.ClickCount(count)))
}

func (b *tab) mouseUp(at point, count int) {
	b.t.Helper()
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseReleased, at.X, at.Y, chromedp.ButtonLeft, chromedp.ClickCount(count)))
}

func (b *tab) click(at point, count int) {
	b.t.Helper()
	b.mouseDown(at, count)
	b.mouseUp(at, count)
}

// clickTwice clicks twice at one place, and returns how far apart the page got the clicks.
func (b *tab) clickTwice(at point, pause time.Duration, secondCount int) time.Duration {
	b.t.Helper()
	b.do(chromedp.Evaluate[chromedp.Void](`window.releases = []; onmouseup = () => releases.push(performance.now())`))
	b.click(at, 1)
	time.Sleep(pause)
	b.click(at, secondCount)
	return time.Duration(evaluate[int](b, `Math.round(releases[1] - releases[0])`)) * time.Millisecond
}

func (b *tab) wheel(at point, down float64) {
	b.t.Helper()
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseWheel, at.X, at.Y, func(p *input.DispatchMouseEventParams) {
		p.DeltaX, p.DeltaY = 1e-9, down // Chromium needs both, and a zero is not sent
	}))
}
