package dashboard_test

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// tab is one tab of Chromium. An uncaught exception in it, or a violation of the content
// security policy, fails its test.
type tab struct {
	t   *testing.T
	ctx context.Context
	url string // of the dashboard
}

// open shows a page, such as "tasks?q=orders", in a new browser profile.
func (s *site) open(page string) *tab {
	s.t.Helper()
	return openTab(sharedChromium(s.t), s.t, s.url, page, chromedp.WithNewBrowserContext())
}

func openTab(parent context.Context, t *testing.T, url, page string, where chromedp.ContextOption) *tab {
	t.Helper()
	var mu sync.Mutex
	var faults []string
	ctx, closeTab := chromedp.NewContext(parent, where, chromedp.WithListener(func(event any) {
		if fault := describeFault(event); fault != "" {
			mu.Lock()
			defer mu.Unlock()
			faults = append(faults, fault)
		}
	}))
	t.Cleanup(func() {
		closeTab()
		mu.Lock()
		defer mu.Unlock()
		for _, fault := range faults {
			t.Error(fault)
		}
	})
	check(t, chromedp.Do(ctx)) // the tab lives as long as the context of its first call
	// No test needs these events, and decoding them would take much of the tests' time.
	for _, unused := range []string{"CSS", "DOM", "Network"} {
		check(t, chromedp.FromContext(ctx).Target.Call(ctx, unused+".disable", nil, nil))
	}
	b := &tab{t: t, ctx: ctx, url: url}
	b.do(chromedp.EmulateViewport(1200, 860), chromedp.Navigate(url+"#/"+page))
	return b
}

// describeFault returns nothing for an event that a sound page may cause, such as a failed request.
func describeFault(event any) string {
	switch event := event.(type) {
	case *runtime.EventExceptionThrown:
		if thrown := event.ExceptionDetails.Exception; thrown != nil {
			return "the page did not catch " + thrown.Description + string(thrown.Value)
		}
		return "the page did not catch " + event.ExceptionDetails.Text
	case *log.EventEntryAdded:
		if event.Entry.Source != "network" && event.Entry.Level == "error" {
			return "the browser complains: " + event.Entry.Text
		}
	}
	return ""
}

func run[T any](b *tab, action chromedp.Action[T]) (T, error) {
	ctx, cancel := context.WithTimeout(b.ctx, *patience)
	defer cancel()
	return chromedp.Run(ctx, action)
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	_, err := run(b, chromedp.Steps(steps...))
	check(b.t, err)
}

func evaluate[T any](b *tab, format string, args ...any) T {
	b.t.Helper()
	expression := fmt.Sprintf(format, args...)
	value, err := run(b, chromedp.Evaluate[T](expression, chromedp.EvalAwaitPromise))
	if err != nil {
		b.t.Fatalf("%s: %v", expression, err)
	}
	return value
}

// is reports whether a JavaScript expression is true now.
func (b *tab) is(format string, args ...any) bool {
	b.t.Helper()
	return evaluate[bool](b, "Boolean(%s)", fmt.Sprintf(format, args...))
}

// until waits for a JavaScript expression to be true.
func (b *tab) until(format string, args ...any) {
	b.t.Helper()
	if !eventually(func() bool { return b.is(format, args...) }) {
		b.t.Fatalf("never true: %s\nThe page says:\n%s", fmt.Sprintf(format, args...), b.text("body"))
	}
}

// text returns what a reader sees in the first element that matches a selector.
func (b *tab) text(selector string) string {
	b.t.Helper()
	return evaluate[string](b, `document.querySelector(%q)?.innerText ?? ''`, selector)
}

func (b *tab) visit(page string) {
	b.t.Helper()
	// Waiting for the event keeps later steps from finding the last page.
	evaluate[bool](b, `location.hash === %[1]q || new Promise((resolve) => {
		addEventListener('hashchange', () => resolve(true), { once: true });
		location.hash = %[1]q;
	})`, "#/"+page)
}

// loads waits for every part of the page. A queue's Pause button comes with its stats.
func (b *tab) loads() {
	b.t.Helper()
	b.until(`document.querySelector('main') && !document.body.innerText.includes('Loading…') &&
		(!document.querySelector('.tabs') || document.querySelector('[role=search] + [aria-label]'))`)
}

// sees waits for each text to be on the page.
func (b *tab) sees(texts ...string) {
	b.t.Helper()
	b.seesIn("body", texts...)
}

func (b *tab) seesIn(selector string, texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until(`document.querySelector(%q)?.innerText.includes(%q)`, selector, text)
	}
}

// seesNo checks that none of the texts is on the page now. Wait for the page first.
func (b *tab) seesNo(texts ...string) {
	b.t.Helper()
	page := b.text("body")
	for _, text := range texts {
		if strings.Contains(page, text) {
			b.t.Errorf("the page has %q. It says:\n%s", text, page)
		}
	}
}

// seesRow waits for a table row whose first cell is a name, and which has all the texts.
func (b *tab) seesRow(name string, texts ...string) {
	b.t.Helper()
	b.until(`[...document.querySelectorAll('tbody tr')].some((row) => row.cells[0].innerText === %q && %s.every((text) => row.innerText.includes(text)))`,
		name, must(json.Marshal(append([]string{}, texts...))))
}

// lists waits for the first table's rows to have just these names.
func (b *tab) lists(names ...string) {
	b.t.Helper()
	b.until(`[...document.querySelector('tbody')?.rows ?? []].map((row) => row.cells[0].innerText).join() === %q`, strings.Join(names, ","))
}

// hasButtons waits for the page, below its header, to have just these buttons.
func (b *tab) hasButtons(labels ...string) {
	b.t.Helper()
	b.until(`[...document.querySelectorAll('main button')].map((e) => e.textContent).join() === %q`, strings.Join(labels, ","))
}

// control is JavaScript for the link or button that has a label. An open dialog covers the others.
func control(label string) string {
	return fmt.Sprintf(`[...(document.querySelector('dialog[open]') ?? document).querySelectorAll('a, button, summary')]
		.find((e) => (e.ariaLabel ?? e.textContent) === %q)`, label)
}

// field is JavaScript for the form field whose label starts with some words.
func field(label string) string {
	return fmt.Sprintf(`[...(document.querySelector('dialog[open]') ?? document).querySelectorAll('input, select, textarea')]
		.find((e) => (e.ariaLabel ?? e.labels[0]?.textContent)?.startsWith(%q))`, label)
}

// press uses the keyboard on the link or button that has a label, once it is not busy.
func (b *tab) press(label string) {
	b.t.Helper()
	b.focus(fmt.Sprintf(`[%s].find((e) => !e?.ariaBusy)`, control(label)))
	b.keys("\r")
}

// fill pastes text into a field, in place of what it holds. A final "\r" presses Enter.
func (b *tab) fill(label, text string) {
	b.t.Helper()
	b.focus(field(label))
	b.do(chromedp.Evaluate[chromedp.Void](`document.activeElement.select()`))
	text, enter := strings.CutSuffix(text, "\r")
	_, err := chromedp.Call(b.ctx, input.InsertText, input.InsertTextParams{Text: text})
	check(b.t, err)
	if enter {
		b.keys("\r")
	}
}

// focus waits for an element, which is given as JavaScript, to take the focus.
func (b *tab) focus(element string) {
	b.t.Helper()
	b.until(`((e) => (e?.focus(), e === document.activeElement))(%s)`, element)
}

// keys types into whatever has the focus.
func (b *tab) keys(keys ...string) {
	b.t.Helper()
	b.do(chromedp.KeyEvent(strings.Join(keys, "")))
}

// confirm presses a button of the dialog, and waits for that to close it.
func (b *tab) confirm(label string) {
	b.t.Helper()
	b.until(`document.querySelector('dialog[open]')`)
	b.press(label)
	b.dialogCloses()
}

func (b *tab) dialogCloses() {
	b.t.Helper()
	b.until(`!document.querySelector('dialog[open]')`)
}
