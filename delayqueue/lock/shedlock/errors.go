package shedlock

import (
	sqldriver "database/sql/driver"
	"errors"
	"fmt"
	"io"
	"net"
	"regexp"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/sqlerr"
)

// The MySQL driver's errors are told by their text, since its types are not imported.
var (
	// temporaryState matches a broken connection, a deadlock, a want of resources or a
	// shutdown on PostgreSQL.
	temporaryState = regexp.MustCompile(`^(08|40|53|57)`)
	// temporaryText matches the same on MySQL, and a Redis that cannot serve yet.
	temporaryText = regexp.MustCompile(`^(invalid connection|Error (1040|1053|1205|1213|1927)|LOADING|BUSY|READONLY|MASTERDOWN|CLUSTERDOWN|TRYAGAIN|MOVED|ASK)\b`)
)

// classify marks an error that may pass as [delayqueue.ErrUnavailable].
func classify(err error) error {
	if err == nil || !isTemporary(err) {
		return err
	}
	return fmt.Errorf("%w: %w", delayqueue.ErrUnavailable, err)
}

func isTemporary(err error) bool {
	if state := sqlerr.State(err); state != "" {
		return temporaryState.MatchString(state)
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) ||
		errors.Is(err, sqldriver.ErrBadConn) || temporaryText.MatchString(err.Error())
}

// missingKey reports whether PostgreSQL refused an upsert for lack of a unique key.
func missingKey(err error) bool { return sqlerr.State(err) == "42P10" }
