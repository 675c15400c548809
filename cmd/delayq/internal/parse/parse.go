// Package parse reads the values of flags. Each error says what to write instead.
package parse

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/pflag"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/when"
)

// parsedFlag is a flag that a function reads. Its help states its own default.
type parsedFlag[T any] struct {
	target *T
	parse  func(string) (T, error)
}

func (parsedFlag[T]) String() string { return "" }
func (parsedFlag[T]) Type() string   { return "value" }

func (f parsedFlag[T]) Set(text string) (err error) {
	*f.target, err = f.parse(text)
	return err
}

// Into returns a flag's value that reads its text with parse, and stores the result in target.
func Into[T any](target *T, parse func(string) (T, error)) pflag.Value {
	return parsedFlag[T]{target, parse}
}

// PositiveInt refuses zero, which the library would take for its default.
func PositiveInt(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < 1 {
		return 0, errors.New("write a whole number, 1 or more")
	}
	return n, nil
}

// PositiveFloat refuses zero for the same reason.
func PositiveFloat(text string) (float64, error) {
	n, err := strconv.ParseFloat(text, 64)
	if err != nil || !(n > 0) {
		return 0, errors.New("write a number above zero")
	}
	return n, nil
}

// PositiveDuration refuses zero for the same reason.
func PositiveDuration(text string) (time.Duration, error) {
	d, err := when.Duration(text)
	if err == nil && d == 0 {
		return 0, errors.New("the duration must be more than zero")
	}
	return d, err
}

// Priority reads the priority of a task.
func Priority(text string) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < delayqueue.MinPriority || n > delayqueue.MaxPriority {
		return 0, fmt.Errorf("write a whole number from %d to %d", delayqueue.MinPriority, delayqueue.MaxPriority)
	}
	return n, nil
}

// SetVersion reads the version of a set of schedules.
func SetVersion(text string) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil || n < 0 {
		return 0, errors.New("write a whole number, 0 or more, such as a build's number")
	}
	return n, nil
}

// Optional reads a flag for which zero differs from no value.
func Optional[T any](parse func(string) (T, error)) func(string) (*T, error) {
	return func(text string) (*T, error) {
		value, err := parse(text)
		return &value, err
	}
}

// NonEmpty refuses what is most likely a script's unset variable.
func NonEmpty(text string) (string, error) {
	if text == "" {
		return "", errors.New("give a value, or leave the flag out")
	}
	return text, nil
}

// ByteSize reads a size such as 4GiB. It refuses zero, which the library would take for its default.
func ByteSize(text string) (int64, error) {
	size, err := humanize.ParseBytes(text)
	// A comma is a decimal point to some, and ParseBytes would drop it.
	if err != nil || size == 0 || size > math.MaxInt64 || strings.Contains(text, ",") {
		return 0, errors.New("write a size such as 512MiB or 1.5GiB")
	}
	return int64(size), nil
}

// Revision reads a revision of the store.
func Revision(text string) (int64, error) {
	revision, err := strconv.ParseInt(text, 10, 64)
	if err != nil || revision < 1 {
		return 0, errors.New("write a revision from 1 up")
	}
	return revision, nil
}
