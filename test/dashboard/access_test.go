package dashboard_test

import (
	"testing"

	"github.com/delayq/delayq/delayqueue/httpapi"
)

func TestATokenSeesOnlyItsQueuesAndTheButtonsOfItsRights(t *testing.T) {
	t.Parallel()
	billing := func(rights ...httpapi.Right) []httpapi.Token {
		return []httpapi.Token{{Secret: "only-for-billing", Name: "billing", Queues: []string{"mail-*", "orders"}, Rights: rights}}
	}
	s := newMemorySite(t, billing(httpapi.RightRead, httpapi.RightEnqueue)...)
	for _, name := range []string{"default", "mail-eu", "orders"} {
		s.queue(name).addLater("task")
	}
	b := s.open("tasks?q=default")
	b.fill("Token", "only-for-billing\r")
	b.sees("may not read the queue default", "mail-*, orders")
	b.seesIn("header", "billing")
	b.seesNo("not current")
	b.photograph("forbidden")
	b.press("See its queues")
	b.lists("mail-eu", "orders")
	b.press("Enqueue")
	b.until(`%s?.value === 'orders'`, field("Queue"))
	b.fill("Queue", "default\r")
	b.seesIn("dialog", "Refused: ", "Sign out to use another token")
	b.photograph("refused")

	b.visit("tasks?q=orders")
	b.hasButtons("Enqueue", "Filter", "Reschedule", "Cancel")
	check(t, s.tokens.Replace(billing(httpapi.RightAdmin)))
	b.hasButtons("Pause", "Enqueue", "Filter", "Shift all", "Cancel all", "Undo by token", "Reschedule", "Cancel")
	b.checkFits("token", "")
	check(t, s.tokens.Replace(billing(httpapi.RightWork)))
	b.sees("The dashboard needs the right “read”")
	b.hasButtons()
}
