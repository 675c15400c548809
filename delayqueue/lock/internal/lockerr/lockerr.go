// Package lockerr gives the errors of every kind of lock one form.
package lockerr

import (
	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/locking"
)

// For returns the function that names a lock in its errors.
func For(name string) locking.Fail {
	return func(err error) error {
		if err == nil {
			return nil
		}
		return &delayqueue.Error{Op: "lock", ID: name, Err: err}
	}
}
