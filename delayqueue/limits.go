package delayqueue

import (
	"cmp"
	"fmt"
	"regexp"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/delayq/delayq/delayqueue/internal/state"
)

// MaxPayload is the size limit of a task's payload, in bytes.
const MaxPayload = 512 << 10

const (
	maxHeaderBytes = 16 << 10
	maxTextBytes   = 256
)

var namePattern = regexp.MustCompile(`^[A-Za-z0-9._-]{1,64}$`)

func checkName(what, name string) error {
	if !namePattern.MatchString(name) {
		return fmt.Errorf(`%w: a %s name is 1 to 64 letters, digits, ".", "_" and "-", not %.80q`, ErrInvalid, what, name)
	}
	return nil
}

// checkText checks a task ID, a kind or the like, which may be empty.
func checkText(what, text string) error {
	switch {
	case len(text) > maxTextBytes:
		return fmt.Errorf("%w: the %s is %d bytes, and the limit is %d", ErrInvalid, what, len(text), maxTextBytes)
	case !utf8.ValidString(text) || strings.ContainsFunc(text, unicode.IsControl):
		return fmt.Errorf("%w: the %s must be UTF-8 without control characters", ErrInvalid, what)
	}
	return nil
}

func checkID(id string) error {
	if id == "" {
		return fmt.Errorf("%w: the ID is empty", ErrInvalid)
	}
	return checkText("ID", id)
}

func checkPayload(payload []byte) error {
	if len(payload) > MaxPayload {
		return fmt.Errorf("%w: the payload is %d bytes, and the limit is %d (512 KiB); store it elsewhere and pass a reference",
			ErrInvalid, len(payload), MaxPayload)
	}
	return nil
}

func checkHeaders(headers map[string]string) error {
	size := 0
	for name, value := range headers {
		if name == "" || !utf8.ValidString(name) || !utf8.ValidString(value) {
			return fmt.Errorf("%w: header %.80q must have a name, and be UTF-8", ErrInvalid, name)
		}
		size += len(name) + len(value)
	}
	if size > maxHeaderBytes {
		return fmt.Errorf("%w: the headers are %d bytes, and the limit is %d (16 KiB)", ErrInvalid, size, maxHeaderBytes)
	}
	return nil
}

func checkTime(what string, at time.Time) error {
	if at.Unix() < 0 || time.Until(at) > state.MaxDelay {
		return fmt.Errorf("%w: the %s is %s, and the limit is from 1970 to 100 years ahead",
			ErrInvalid, what, at.Format(time.RFC3339))
	}
	return nil
}

func checkNotNegative[T int | int64 | float64 | time.Duration](what string, value T) error {
	if cmp.Less(value, 0) { // as NaN is
		return fmt.Errorf("%w: %s is %v, and cannot be negative", ErrInvalid, what, value)
	}
	return nil
}

func checkAtLeast(what string, value, least time.Duration) error {
	if value < least {
		return fmt.Errorf("%w: %s is %v, and the least is %v", ErrInvalid, what, value, least)
	}
	return nil
}
