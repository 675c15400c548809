package delayqueue

import (
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/delayq/delayq/delayqueue/internal/layout"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/state"
)

// MaxPayload is the size limit of a task's payload, in bytes.
const MaxPayload = limit.MaxPayload // 512 KiB

// The range of a task's priority. The default is zero.
const (
	MinPriority = layout.MinPriority // -100
	MaxPriority = layout.MaxPriority // 100
)

func checkPriority(priority int) error {
	if priority < MinPriority || priority > MaxPriority {
		return fmt.Errorf("%w: the priority is %d, and must be from %d to %d", ErrInvalid, priority, MinPriority, MaxPriority)
	}
	return nil
}

func checkID(id string) error {
	if id == "" {
		return fmt.Errorf("%w: the ID is empty", ErrInvalid)
	}
	return limit.Text("ID", id)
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
	if size > limit.MaxHeaderBytes {
		return fmt.Errorf("%w: the headers are %d bytes, and the limit is %d (16 KiB)", ErrInvalid, size, limit.MaxHeaderBytes)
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
