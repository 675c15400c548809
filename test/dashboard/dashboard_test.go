package dashboard_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/dashboard"
	"github.com/delayq/delayq/delayqueue/httpapi"
)

func TestANewUserWorksByKeyboard(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	b := s.open("")
	q := s.queue("default")
	b.sees("No queues yet", "delayq enqueue")

	b.press("Enqueue")
	b.keys("\t..\tmail\tsoon\r")
	b.sees("Delay: ", "duration such as")
	b.keys("\b\b\b\b2h\r")
	b.sees("It is not due yet.", "in 2 h")
	if task := must(q.Get(t.Context(), "..")); task.Kind != "mail" {
		t.Errorf("enqueued %+v", task)
	}

	b.press("Reschedule ..")
	b.keys("0\r")
	b.sees("No consumer is running")
	b.press("default")
	b.press("Pause default")
	b.sees("Resume")
	b.focus(`document.querySelector('[type=search]')`)
	b.keys("..\r")
	b.sees("The queue is paused.")

	b.press("Cancel ..")
	b.confirm("Cancel the task")
	b.sees("Cancelled")
	b.visit("events?q=default")
	b.sees("enqueued", "rescheduled", "cancelled")
	must(q.Enqueue(t.Context(), delayqueue.Request{ID: "just-now"}))
	b.sees("just-now")

	b.visit("task?q=default&id=just")
	b.press("Look for IDs that start with that")
	b.sees("just-now")
	s.stopAPI()
	b.sees("the server is stopping")
}

func TestMarkupShowsAsTextAndTheDeadCanBeRetried(t *testing.T) {
	const markup = `<img src=x onerror="document.title='broken'"><b id=injected>`
	s := newSite(t)
	b := s.open("")
	q := s.queue("orders")
	must(q.Enqueue(t.Context(), delayqueue.Request{
		ID: markup, Kind: markup, Payload: []byte("payload " + markup), Headers: map[string]string{markup: markup}, MaxAttempts: 1,
	}))
	received := must(q.Receive(t.Context(), delayqueue.ReceiveOptions{Wait: time.Minute}))
	if err := q.Nack(t.Context(), received[0].Receipt, errors.New("error "+markup)); err != nil {
		t.Fatal(err)
	}
	for _, page := range [][]string{
		{"task?q=orders&id=" + url.QueryEscape(markup), "Attempt 1: failed", "error " + markup, "payload " + markup},
		{"queue?q=orders", "of the last 1", markup},
		{"tasks?q=orders&state=dead", "Last error", markup},
	} {
		b.visit(page[0])
		b.sees(page[1:]...)
		if evaluate[bool](b, `Boolean(document.querySelector('main img, #injected'))`) {
			t.Errorf("%s made elements of a task's text", page[0])
		}
	}
	b.press("Retry " + markup)
	b.sees("will run again", "No task matches.")
	if task := must(q.Get(t.Context(), markup)); task.State == delayqueue.StateDead {
		t.Error("the task is still dead")
	}
}

func TestAReadOnlyTokenSeesThatItIsOneAndCanSignOut(t *testing.T) {
	t.Parallel()
	s := newSite(t, httpapi.Token{Secret: "only-for-looking", ReadOnly: true}, httpapi.Token{Secret: "also-for-changing"})
	q := s.queue("jobs")
	check(t, q.PutSchedule(t.Context(), delayqueue.Schedule{Name: "report", Expr: "@yearly", Zone: "UTC"}))
	b := s.open("")
	b.sees("needs one of the tokens")
	b.keys("wrong\r")
	b.sees("refused that token")
	b.keys(" only-for-looking \r")
	b.sees("Read-only token")
	b.press("jobs")
	b.press("Schedules")
	b.seesRow("report", "@yearly", "never")
	b.hasButtons()

	b.press("Sign out")
	b.sees("needs one of the tokens")
	b.seesNo("@yearly", "Read-only token", "refused")
	b.do(chromedp.Reload())
	b.sees("needs one of the tokens")
	b.fill("Token", "also-for-changing\r")
	b.press("Run report")
	b.sees("is enqueued.")
	b.seesNo("Read-only token")
	if ids := q.ids(); len(ids) != 1 {
		t.Errorf("the queue has the tasks %q, want one", ids)
	}
}

func TestOnlyTheFilesAreServedAndUnderAPolicy(t *testing.T) {
	for path, want := range map[string]int{"/": 200, "/pages/task.js": 200, "/pages/": 404, "/../dashboard.go": 404} {
		w := httptest.NewRecorder()
		dashboard.Handler().ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
		policy := w.Header().Get("Content-Security-Policy")
		if w.Code != want || want == http.StatusOK && (!strings.HasPrefix(policy, "default-src 'none'") || strings.Contains(policy, "unsafe")) {
			t.Errorf("%s: got %d under the policy %q, want %d", path, w.Code, policy, want)
		}
	}
}
