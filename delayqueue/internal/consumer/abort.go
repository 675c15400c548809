package consumer

import (
	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/delayqueue/internal/retry"
)

// heedAborts cancels the handlers whose tasks are aborted, until the session
// ends. Their claims are gone already, so this only saves work.
func (s *session) heedAborts() {
	folder := s.ledger.Keys.Aborts(s.member.ID)
	heed := func(entry backend.Entry) {
		if id, ok := folder.Name(entry.Key); ok && entry.Exists() {
			s.attempts.abort(id, entry.Modified)
		}
	}
	reload := func() {
		_ = retry.While(s.alive, retry.Transient, func() error {
			page, err := s.ledger.Store.List(s.alive, backend.Query{Range: folder.Range(), KeysOnly: true})
			for _, entry := range page.Entries {
				heed(entry)
			}
			return err
		})
	}
	s.follow(s.alive, folder.Range(), reload, heed)
}
