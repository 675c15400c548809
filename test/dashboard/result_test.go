package dashboard_test

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/delayq/delayq/delayqueue"
)

var tooLongResult = strings.Repeat("x", delayqueue.MaxResult+1)

// card is JavaScript for the card that has a title.
func card(title string) string {
	return fmt.Sprintf(`[...document.querySelectorAll('.card')].find((e) => e.querySelector('h2')?.textContent === %q)`, title)
}

// hasData waits for a task's page to have just these cards after its timeline and details.
func (b *tab) hasData(titles ...string) {
	b.t.Helper()
	b.until(`[...document.querySelectorAll('main h2')].map((e) => e.textContent).join() === %q`, "Timeline,Details,"+strings.Join(titles, ","))
}

// showsData waits for a card to show just this text.
func (b *tab) showsData(title, text string) {
	b.t.Helper()
	b.until(`%s?.querySelector('pre').textContent === %q`, card(title), text)
}

func (b *tab) pressIn(title, label string) {
	b.t.Helper()
	b.focus(fmt.Sprintf(`[...%s.querySelectorAll('button')].find((e) => e.textContent === %q)`, card(title), label))
	b.keys("\r")
}

func TestACheckpointAdvancesAndGivesWayToTheResult(t *testing.T) {
	t.Parallel()
	s := newMemorySite(t)
	q := s.queue("orders")
	q.add(delayqueue.Request{ID: "export", Payload: []byte(`{"month":3}`)})
	receipt := q.start("export")
	running := q.get("export")
	b := s.open("task?q=orders&id=export")
	b.hasData("Payload")

	q.checkpoint(receipt, `{"row":1}`)
	b.showsData("Checkpoint", "{\n  \"row\": 1\n}")
	b.pressIn("Checkpoint", "Text")
	q.checkpoint(receipt, `{"row":2}`)
	b.showsData("Checkpoint", `{"row":2}`)
	b.showsData("Payload", "{\n  \"month\": 3\n}")
	if !b.is(`%s.contains(document.activeElement)`, card("Checkpoint")) {
		t.Error("a new checkpoint took the focus away")
	}
	q.untouched(running)

	check(t, q.AckWithResult(t.Context(), receipt, []byte("2 rows")))
	b.showsData("Result", "2 rows")
	b.hasData("Result", "Payload")
}

func TestResultsAndCheckpointsAreShownAndSavedAsStored(t *testing.T) {
	t.Parallel()
	s := newMemorySite(t)
	q := s.queue("orders")
	b := s.open("")
	folder := b.downloadFolder()
	for _, data := range []struct{ name, stored, shown string }{
		{"markup", "<b>bold</b>\u202e", `<b>bold</b>\u202e`},
		{"binary", "\xff\x00A", fmt.Sprintf("00000  %-47s  ..A", "ff 00 41")},
	} {
		done, running := data.name+"-done", data.name+"-running"
		q.addDone(delayqueue.Request{ID: done, Payload: []byte("payload")}, data.stored)
		q.add(delayqueue.Request{ID: running, Payload: []byte("payload")})
		q.checkpoint(q.start(running), data.stored)
		for id, title := range map[string]string{done: "Result", running: "Checkpoint"} {
			b.visit("task?q=orders&id=" + id)
			b.showsData(title, data.shown)
			b.pressIn(title, "Download")
			b.saves(filepath.Join(folder, id+"."+strings.ToLower(title)+".bin"), data.stored)
		}
	}
}

func TestASuccessSaysWhyItHasNoResult(t *testing.T) {
	t.Parallel()
	s := newMemorySite(t)
	s.queue("orders").addDone(delayqueue.Request{ID: "export"}, tooLongResult)
	b := s.open("task?q=orders&id=export")
	b.seesIn("[data-tone=succeeded] .warning", "the result was not stored", "64 KiB")
	b.hasData("Payload")
	b.visit("tasks?q=orders")
	b.seesRow("export", "done", "the result was not stored")
}

func TestRetryKeepsACheckpointAndErasesAResult(t *testing.T) {
	t.Parallel()
	s := newMemorySite(t)
	q := s.queue("orders")
	q.add(delayqueue.Request{ID: "export"})
	receipt := q.start("export")
	b := s.open("task?q=orders&id=export")
	b.press("Cancel export")
	q.checkpoint(receipt, "row 7") // which is not a change that the server refuses the dialog for
	b.confirm("Cancel the task")
	b.press("Retry export")
	b.sees("keeps any checkpoint")
	b.confirm("Retry the task")
	b.sees("Waiting")
	b.showsData("Checkpoint", "row 7")

	check(t, q.AckWithResult(t.Context(), q.start("export"), []byte("9 rows")))
	b.showsData("Result", "9 rows")
	b.press("Retry export")
	b.sees("erases any result")
	b.confirm("Retry the task")
	b.sees("Waiting")
	b.hasData("Payload")
}

func TestANewTaskHasNothingOfTheOneThatItReplaces(t *testing.T) {
	t.Parallel()
	s := newMemorySite(t)
	q := s.queue("orders")
	q.addDone(delayqueue.Request{ID: "done"}, "9 rows")
	q.add(delayqueue.Request{ID: "dead", MaxAttempts: 1})
	receipt := q.start("dead")
	q.checkpoint(receipt, "row 7")
	check(t, q.Nack(t.Context(), receipt, errors.New("the disk is full")))
	b := s.open("")
	for _, id := range []string{"done", "dead"} {
		b.visit("queue?q=orders")
		b.press("Enqueue")
		b.fill("ID", id)
		b.fill("Payload", "afresh")
		b.press("Enqueue")
		b.sees("any result or checkpoint")
		b.confirm("Replace the " + id + " task")
		b.showsData("Payload", "afresh")
		b.hasData("Payload")
	}
}
