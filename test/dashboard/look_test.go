package dashboard_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/delayq/delayq/delayqueue"
)

var screenshots = flag.String("screenshots", "", "save a picture of each page in this folder")

func TestEveryPageFitsADeskAndAPhone(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	runShop(t, s.queue("orders"))
	holdGroups(t, s.queue("mail"))
	runExports(s.queue("exports"))
	failInManyWays(s.queue("billing"))
	addVariedSchedules(s.queue("orders"))
	b := s.open("")
	b.checkEveryPage("")
	light := b.background()
	b.press("Theme")
	if b.background() == light {
		t.Errorf("both themes have the background %s", light)
	}
	if *screenshots != "" {
		b.checkEveryPage("-dark")
	}
}

func (b *tab) background() string {
	return evaluate[string](b, `getComputedStyle(document.body).backgroundColor`)
}

// checkEveryPage takes the end of the names of its pictures.
func (b *tab) checkEveryPage(suffix string) {
	for _, page := range [][]string{
		{"queues", "", "shop-1", "mail"},
		{"overview", "queue?q=orders", "median", "standby", "in 1 h"},
		{"tasks", "tasks?q=orders&state=dead", "the bank did not answer"},
		{"task", "task?q=orders&id=refund-7", "Attempt 2: failed"},
		{"errors", "errors?q=billing", "connection refused", "<script>", `\u202e`},
		{"checkpoint", "task?q=exports&id=march", "Checkpoint", "48000"},
		{"result", "task?q=exports&id=january", "Result", "january.csv"},
		{"no-result", "task?q=exports&id=february", "the result was not stored"},
		{"groups", "groups?q=mail", "Ordering", "no rule of its own"},
		{"schedules", "schedules?q=orders", "Europe/Berlin", "Check the expression"},
		{"events", "events?q=orders", "close-1"},
	} {
		b.visit(page[1])
		b.checkFits(page[0], suffix, page[2:]...)
	}
}

// checkFits waits for some texts, and looks at the page on a desk and on a phone.
func (b *tab) checkFits(name, suffix string, texts ...string) {
	for _, screen := range []struct {
		name          string
		width, height int64
	}{{"desk", 1200, 860}, {"phone", 375, 760}} {
		b.do(chromedp.EmulateViewport(screen.width, screen.height))
		b.sees(texts...)
		b.loads()
		if !b.is(`document.documentElement.scrollWidth <= innerWidth`) {
			b.t.Errorf("%s is wider than a %s", name, screen.name)
		}
		b.photograph(screen.name + "-" + name + suffix)
	}
	b.seesNo("--print", "undefined", "NaN", "[object")
}

func (b *tab) photograph(name string) {
	if *screenshots == "" {
		return
	}
	if err := os.WriteFile(filepath.Join(*screenshots, name+".png"), must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100))), 0o644); err != nil {
		b.t.Fatal(err)
	}
}

// failInManyWays leaves dead and retrying tasks, some with errors that are long or that try to break the page.
func failInManyWays(q queue) {
	q.addDead(delayqueue.Request{ID: "order-977", Kind: "charge"}, "dial tcp 10.0.0.7:443: connect: connection refused")
	q.addRetrying(delayqueue.Request{ID: "order-978", Kind: "charge"}, "dial tcp 10.0.0.8:443: connect: connection refused")
	q.addRetrying(delayqueue.Request{ID: "mail-31", Kind: "mail"}, "no mailbox for ann@example.com")
	q.addDead(delayqueue.Request{ID: strings.Repeat("long-id", 20), Kind: strings.Repeat("kind", 15)}, strings.Repeat("W", 900))
	q.addDead(delayqueue.Request{ID: "markup"}, "<script>alert(document.domain)</script> \u202egnp.exe \x1b[m שלום עולם\nsecond line")
}

// runExports leaves a task with a result, one whose result was too long, and one that runs with a checkpoint.
func runExports(q queue) {
	q.addDone(delayqueue.Request{ID: "january", Payload: []byte(`{"month":1}`)}, `{"rows":91250,"url":"https://files.example/exports/2026/orders/january.csv"}`)
	q.addDone(delayqueue.Request{ID: "february", Payload: []byte(`{"month":2}`)}, tooLongResult)
	q.add(delayqueue.Request{ID: "march", Payload: []byte(`{"month":3}`)})
	q.checkpoint(q.start("march"), `{"row":48000,"length":3145728}`)
}

// runShop gives a queue two consumers and something of everything, and returns once
// the tasks that are due soon have finished.
func runShop(t *testing.T, q queue) {
	handler := delayqueue.HandlerFunc(func(_ context.Context, task *delayqueue.Task) error {
		if task.Kind == "refund" {
			return errors.New("the bank did not answer")
		}
		return nil
	})
	for _, host := range []string{"shop-1", "shop-2"} {
		status := make(chan delayqueue.ConsumerStatus, 16)
		go func() {
			_ = q.Consume(t.Context(), handler, delayqueue.ConsumeOptions{
				Host: host, Backoff: 100 * time.Millisecond, OnStatus: func(s delayqueue.ConsumerStatus) { status <- s },
			})
		}()
		for <-status == delayqueue.StatusDisconnected {
			continue
		}
	}
	if err := q.PutSchedule(t.Context(), delayqueue.Schedule{Name: "reconcile", Expr: "0 2 * * *", Zone: "Europe/Berlin"}); err != nil {
		t.Fatal(err)
	}
	const soon, later = 80, 400
	random := rand.New(rand.NewPCG(1, 2))
	requests := []delayqueue.Request{{ID: "refund-7", Kind: "refund", Payload: []byte(`{"order":7,"amount":"19.90"}`), MaxAttempts: 2}}
	for i := range soon + later {
		delay := time.Duration((1000 + 1200*(random.Float64()+random.Float64()+random.Float64()-0.7)) * float64(time.Second))
		if i < soon {
			delay = time.Duration(300+25*i) * time.Millisecond
		}
		requests = append(requests, delayqueue.Request{ID: fmt.Sprint("close-", 1000+i), Kind: "close", Delay: delay})
	}
	first := q.EnqueueBatch(t.Context(), requests[:1])[0].Task
	q.EnqueueBatch(t.Context(), requests[1:])
	finished := 0
	for _, err := range q.Watch(t.Context(), delayqueue.WatchOptions{From: first.Revision, Types: []delayqueue.EventType{delayqueue.EventDone, delayqueue.EventDead}}) {
		if finished++; err != nil || finished > soon {
			break
		}
	}
}
