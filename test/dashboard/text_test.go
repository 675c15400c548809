package dashboard_test

import (
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/internal/testing/wiretest"
)

// These tests show that users' text can be read as it is stored.

// showTask enqueues a task and opens its page.
func (b *tab) showTask(q queue, id, payload string) {
	b.t.Helper()
	q.add(delayqueue.Request{ID: id, Payload: []byte(payload), Delay: time.Hour})
	b.visit("task?q=" + q.Name() + "&id=" + url.QueryEscape(id))
	b.sees("Timeline")
}

// payload returns the payload's text, and turns through its parts if it is long.
func (b *tab) payload() string {
	b.t.Helper()
	return evaluate[string](b, `(() => {
		let text = document.querySelector('pre').textContent;
		for (let next; (next = %s) && !next.disabled; text += document.querySelector('pre').textContent) next.click();
		return text;
	})()`, control("Next part"))
}

// downloadFolder lets the tab save files, and returns where.
func (b *tab) downloadFolder() string {
	folder := b.t.TempDir()
	must(chromedp.CallBrowser(b.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: "allow", DownloadPath: folder, BrowserContextID: chromedp.FromContext(b.ctx).BrowserContextID,
	}))
	return folder
}

// saves waits for a file to have just this content.
func (b *tab) saves(path, want string) {
	b.t.Helper()
	var saved []byte
	if !eventually(func() bool {
		saved, _ = os.ReadFile(path)
		return string(saved) == want
	}) {
		b.t.Errorf("%s has %q, want %q", filepath.Base(path), saved, want)
	}
}

func TestInvisibleCharactersShowAsEscapes(t *testing.T) {
	t.Parallel()
	s := newMemorySite(t)
	q := s.queue("orders")
	q.addDead(delayqueue.Request{
		ID: "bill\u202efdp.exe", Kind: " mail", Payload: []byte("a\x00b\x1b[0m\r\u202ec\u200b\u00a0"), Headers: map[string]string{"to": "x\u2066y"},
	}, "bell\a")
	b := s.open("tasks?q=orders")
	b.seesRow(`bill\u202efdp.exe`, "␣mail", `bell\u0007`)
	b.press(`bill\u202efdp.exe`)
	b.sees(`x\u2066y`, `bell\u0007`)
	if got, want := b.payload(), `a\u0000b\u001b[0m\r\u202ec\u200b\u00a0`; got != want {
		t.Errorf("the payload shows as %q, want %q", got, want)
	}
	if shown := b.text("body") + evaluate[string](b, `document.title`); strings.ContainsAny(shown, "\x00\a\x1b\u202e\u200b\u2066") {
		t.Errorf("the page has an invisible character: %q", shown)
	}

	// Left to itself, a browser would draw the 100 to the left of the Hebrew word.
	b.showTask(q, "hebrew", "to שלום 100 now")
	if !b.is(`((pre) => {
		const left = (text) => {
			const texts = document.createTreeWalker(pre, NodeFilter.SHOW_TEXT);
			while (texts.nextNode() && !texts.currentNode.data.includes(text));
			const range = new Range(), start = texts.currentNode.data.indexOf(text);
			range.setStart(texts.currentNode, start);
			range.setEnd(texts.currentNode, start + text.length);
			return range.getBoundingClientRect().left;
		};
		return left('שלום') < left('100');
	})(document.querySelector('pre'))`) {
		t.Error("a right-to-left word has moved the number that follows it")
	}
}

func TestAPayloadsBytesAreShownAndCanBeSaved(t *testing.T) {
	t.Parallel()
	s := newMemorySite(t)
	q := s.queue("orders")
	b := s.open("")
	folder := b.downloadFolder()
	for _, task := range []struct{ id, payload, size, hex string }{
		{"text", "\ufeffé\r\n", "7 bytes", "ef bb bf c3 a9 0d 0a"},
		{"binary", "\xff\x00\x80A", "4 bytes, not UTF-8", "ff 00 80 41"},
	} {
		b.showTask(q, task.id, task.payload)
		b.press("Bytes")
		b.sees(task.size, task.hex)
		b.press("Download")
		b.saves(filepath.Join(folder, task.id+".bin"), task.payload)
	}
}

func TestJSONIsIndentedAndOtherwiseShownAsStored(t *testing.T) {
	t.Parallel()
	s := newMemorySite(t)
	q := s.queue("orders")
	b := s.open("")
	b.showTask(q, "numbers", `{"id":12345678901234567890,"all":[1e999,1.10],"none":{},"text":"a, \"b\": {c}"}`)
	const want = `{
  "id": 12345678901234567890,
  "all": [
    1e999,
    1.10
  ],
  "none": {},
  "text": "a, \"b\": {c}"
}`
	if got := b.payload(); got != want {
		t.Errorf("the page shows\n%s\nwant\n%s", got, want)
	}

	noSpace := strings.NewReplacer(" ", "", "\t", "", "\r", "", "\n", "")
	escapes := strings.NewReplacer("\r", `\r`, "\u2028", `\u2028`)
	for name, payload := range wiretest.Payloads() {
		b.showTask(q, name, payload)
		if got, want := noSpace.Replace(b.payload()), escapes.Replace(noSpace.Replace(payload)); got != want {
			t.Errorf("%s: without white space the page shows %.100q, want %.100q", name, got, want)
		}
		b.press("Text")
		if got, want := b.payload(), escapes.Replace(payload); got != want {
			t.Errorf("%s: as text the page shows %.100q, want %.100q", name, got, want)
		}
	}
}

func TestCutOffTextCanBeOpenedAndStaysOpen(t *testing.T) {
	t.Parallel()
	s := newMemorySite(t)
	q := s.queue("orders")
	q.addDead(delayqueue.Request{ID: "refund"}, strings.Repeat("wrapped: ", 30)+"the real cause")
	b := s.open("tasks?q=orders")
	b.seesRow("refund", "wrapped: ")
	b.seesNo("the real cause")
	b.focus(`document.querySelector('summary')`)
	b.keys("\r")
	b.sees("the real cause")
	q.addLater("above")
	b.sees("above", "the real cause")

	b.showTask(q, "long", strings.Repeat("a line\n", 4000)+"the last line")
	b.sees("Part 1 of 2")
	b.seesNo("the last line")
	b.press("Next part")
	b.sees("the last line")
}
