package taskjson

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/delayq/delayq/delayqueue/when"
)

// maxTimeBytes is far more than any time or duration needs. Megabytes of text would take
// seconds to parse.
const maxTimeBytes = 1 << 10

var errLongTime = fmt.Errorf("the limit of a time or a duration is %d bytes", maxTimeBytes)

// ReadDuration reads the field with the given name. No text is zero.
func ReadDuration(name, text string) (time.Duration, error) {
	return readDuration(name, text, when.Duration)
}

// ReadSignedDuration is [ReadDuration] for one that may be negative.
func ReadSignedDuration(name, text string) (time.Duration, error) {
	return readDuration(name, text, when.SignedDuration)
}

func readDuration(name, text string, parse func(string) (time.Duration, error)) (time.Duration, error) {
	if len(text) > maxTimeBytes {
		return 0, Invalid(name, errLongTime)
	}
	d, err := parse(cmp.Or(text, "0"))
	if err != nil {
		return 0, Invalid(name, err)
	}
	return d, nil
}

// ReadTime reads the field with the given name. It returns the zero time only for no text.
func ReadTime(name, text string, now time.Time, parse func(string, *time.Location, time.Time) (time.Time, error)) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	if len(text) > maxTimeBytes {
		return time.Time{}, Invalid(name, errLongTime)
	}
	at, err := parse(text, nil, now)
	switch {
	case errors.Is(err, when.ErrNoZone):
		return at, Invalid(name, errors.New("the time has no offset; add Z or one such as +02:00"))
	case err != nil:
		return at, Invalid(name, err)
	case at.IsZero():
		return at, Invalid(name, errors.New("the time is before 1970; leave it out to give none"))
	}
	return at, nil
}
