package state

import (
	"errors"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// VerdictError is a handler's error that says what should become of its task.
type VerdictError struct {
	Err    error
	Result Result
}

func (v *VerdictError) Unwrap() error { return v.Err }

func (v *VerdictError) Error() string {
	if v.Err == nil {
		return "the handler gave no reason"
	}
	return v.Err.Error()
}

// ResultOf reads what a handler returned.
func ResultOf(err error) Result {
	if err == nil {
		return Result{Outcome: layout.OutcomeSucceeded}
	}
	result := Result{Outcome: layout.OutcomeFailed}
	if verdict, ok := errors.AsType[*VerdictError](err); ok {
		result = verdict.Result
	}
	result.Error, result.Cause = err.Error(), err
	result.NoHandler = result.Outcome == layout.OutcomeSnoozed && errors.Is(err, ErrNoHandler)
	return result
}
