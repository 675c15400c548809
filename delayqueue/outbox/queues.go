package outbox

import (
	"context"
	"errors"
	"slices"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/group"
	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// maxOpenQueues bounds the queues that a relay keeps open from one page to the next.
const maxOpenQueues = 2 * pageRows

// sequencesOf opens the queues of the good rows. It returns those rows, with the ones together
// that must be applied one after another.
func (m *mover) sequencesOf(ctx context.Context, rows []*row) (sequences [][]*row, err error) {
	if len(m.queues) > maxOpenQueues {
		m.closeQueues()
	}
	byQueue := make(map[string][]*row)
	for _, r := range rows {
		if r.err == nil {
			byQueue[r.queue] = append(byQueue[r.queue], r)
		}
	}
	for name, rows := range byQueue {
		if err := m.openQueue(name); err != nil {
			return nil, err
		}
		rules, err := rulesFor(ctx, m.queues[name], rows)
		if err != nil {
			return nil, err
		}
		for _, positions := range rules.Sequences(len(rows), func(i int) (id, group string) { return rows[i].request.ID, rows[i].request.Group }) {
			var sequence []*row
			for _, i := range positions {
				sequence = append(sequence, rows[i])
			}
			sequences = append(sequences, sequence)
		}
	}
	return sequences, nil
}

// rulesFor reads which groups of a queue are ordered, unless no row has a group.
func rulesFor(ctx context.Context, q *delayqueue.Queue, rows []*row) (group.Rules, error) {
	rules := group.Rules{ByPattern: make(map[string]layout.GroupRule)}
	if !slices.ContainsFunc(rows, func(r *row) bool { return r.request.Group != "" }) {
		return rules, nil
	}
	list, err := q.GroupRules(ctx)
	if errors.Is(err, delayqueue.ErrDenied) {
		return rules, nil // each row will meet that too, and need not block the other queues
	}
	for _, rule := range list {
		rules.ByPattern[rule.Pattern] = layout.GroupRule{Ordered: rule.Ordered, PauseOnly: rule.PauseOnly}
	}
	return rules, err
}

func (m *mover) openQueue(name string) error {
	if m.queues[name] != nil {
		return nil
	}
	q, err := delayqueue.New(m.store, name, delayqueue.Options{Prefix: m.Prefix, Retention: m.Retention, Logger: m.Logger})
	if err == nil {
		m.queues[name] = q
	}
	return err
}

func (m *mover) closeQueues() {
	for _, q := range m.queues {
		_ = q.Close() // which never fails
	}
	clear(m.queues)
}
