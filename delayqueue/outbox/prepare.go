package outbox

import (
	"context"
	"crypto/rand"
	"fmt"

	"github.com/delayq/delayq/delayqueue"
)

// prepare checks that a relay can use the database, and returns the outbox's name. The name tells
// its lock and its markers from those of other databases whose relays use the same store.
func (t *Table) prepare(ctx context.Context) (name string, err error) {
	if err := t.checkSession(ctx); err != nil {
		return "", err
	}
	if err := t.query(ctx, "SELECT 1 FROM delayq_outbox WHERE false", nil, nil); err != nil {
		return "", err
	}
	if name, err = t.readName(ctx); err != nil || name != "" {
		return name, err
	}
	insert := fmt.Sprintf(t.sql.insertIfAbsent, "delayq_outbox_name (id, name) SELECT 1, ? WHERE "+t.sql.durably)
	if _, err := t.exec(ctx, insert, rand.Text()); err != nil {
		return "", err
	}
	return t.readName(ctx) // another relay may have come first
}

func (t *Table) readName(ctx context.Context) (name string, err error) {
	err = t.query(ctx, "SELECT name FROM delayq_outbox_name WHERE id = 1", []any{&name}, func() {})
	return name, err
}

// checkSession refuses MySQL's settings under which a relay would move rows that are then rolled
// back, or would never commit its deletes.
func (t *Table) checkSession(ctx context.Context) error {
	if t.dialect != MySQL {
		return nil
	}
	var variable, value string
	var unsafe error
	const query = "SHOW VARIABLES WHERE Variable_name IN ('autocommit', 'transaction_isolation', 'tx_isolation')"
	err := t.query(ctx, query, []any{&variable, &value}, func() {
		if value == "OFF" || value == "READ-UNCOMMITTED" {
			unsafe = fmt.Errorf("%w: the connection's %s is %s; give the relay connections with autocommit on, and READ COMMITTED or stricter",
				delayqueue.ErrInvalid, variable, value)
		}
	})
	if err != nil {
		return err
	}
	return unsafe
}
