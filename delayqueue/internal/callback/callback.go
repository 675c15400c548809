// Package callback keeps a panic in a user's function from ending the process.
package callback

import (
	"fmt"
	"runtime/debug"

	"github.com/delayq/delayq/delayqueue/internal/state"
)

// Call runs the callback with a name. If that panics, it returns the panic and its
// stack as an error.
func Call(name string, callback func()) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = fmt.Errorf("%s panicked: %s\n%s", name, state.Shorten(fmt.Sprint(value)), debug.Stack())
		}
	}()
	callback()
	return nil
}
