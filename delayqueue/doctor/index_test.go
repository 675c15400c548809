package doctor_test

import (
	"slices"
	"testing"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/doctor"
	"github.com/delayq/delayq/delayqueue/internal/chunk"
	"github.com/delayq/delayq/delayqueue/internal/readtest"
)

func TestLargeTasksAreCheckedAFewAtATime(t *testing.T) {
	withPatient(t, func(p *patient) {
		p.check(p.queue.Cancel(p.t.Context(), "a"))
		for range 30 {
			_, err := p.queue.Enqueue(p.t.Context(), delayqueue.Request{Payload: make([]byte, delayqueue.MaxPayload), Delay: time.Hour})
			p.check(err)
		}
		meter := &readtest.Meter{Store: p.Store}
		report := doctor.Check(p.t.Context(), meter, doctor.Options{})
		if !slices.ContainsFunc(report, func(f doctor.Finding) bool { return f.Summary == "every task has the right entry (31 checked)" }) {
			p.t.Errorf("got %+v, want every task checked", report)
		}
		if got, most := meter.Take().LargestRead, chunk.Bytes+delayqueue.MaxPayload; got > most {
			p.t.Errorf("one read had %d bytes, want at most %d", got, most)
		}
	})
}
