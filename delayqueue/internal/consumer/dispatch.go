package consumer

import (
	"context"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// dispatch starts an attempt on each offer, in due order, as the room allows.
func (s *session) dispatch(ctx context.Context, offers offers) {
	for held := s.room.reserve(ctx); held != nil; held = s.room.reserve(ctx) {
		_ = s.awaitResume(ctx) // take then returns nothing
		due := offers.take(ctx, 1)
		switch {
		case due == nil || !s.attempts.begin(due[0]):
			held.freePlace()
			held.free(false)
		case s.admit(ctx, due[0]):
			go s.pursue(ctx, due[0], held, offers)
		default:
			held.freePlace()
			s.conclude(due[0], held, false, offers)
		}
	}
}

// pursue makes an attempt, and offers the slot again if its claim failed.
func (s *session) pursue(ctx context.Context, slot layout.Slot, held *reservation, offers offers) {
	done, err := s.attempt(ctx, slot, held)
	s.conclude(slot, held, done, offers)
	if err != nil {
		offers.add(slot)
		s.reclaims.raise() // the claim may have been made, and no attempt is on it
	}
}

// conclude frees an attempt's room, and offers again what was parked behind it.
func (s *session) conclude(slot layout.Slot, held *reservation, done bool, offers offers) {
	held.free(done)
	parked := s.attempts.finish(slot.ID())
	for _, slot := range parked {
		offers.add(slot)
	}
	if len(parked) == maxParked {
		offers.reload()
	}
}
