// Package failure makes the errors that tell a user what to correct, or what to do next.
package failure

import (
	"errors"
	"fmt"

	"github.com/delayq/delayq/delayqueue"
)

// Invalid returns an error that matches [delayqueue.ErrInvalid], so the exit code is that of misuse.
// It adds the words "invalid input" unless a wrapped error already has them.
func Invalid(format string, args ...any) error {
	err := fmt.Errorf(format, args...)
	if errors.Is(err, delayqueue.ErrInvalid) {
		return err
	}
	return fmt.Errorf("%w: %w", delayqueue.ErrInvalid, err)
}

// WithAdvice adds a sentence on what to do next. It is printed in place of the usual advice for err.
func WithAdvice(err error, advice string) error { return advisedError{err, advice} }

// Advice returns the sentence that [WithAdvice] has added to err, or "".
func Advice(err error) string {
	advised, _ := errors.AsType[advisedError](err)
	return advised.advice
}

type advisedError struct {
	error
	advice string
}

func (e advisedError) Unwrap() error { return e.error }
