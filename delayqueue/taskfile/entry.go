package taskfile

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/state"
	"github.com/delayq/delayq/delayqueue/internal/taskjson"
	"github.com/delayq/delayq/delayqueue/internal/wire"
	"github.com/delayq/delayq/delayqueue/when"
)

// Entry is one task of a file, with the defaults filled in.
type Entry struct {
	Request delayqueue.Request
	// Line is where it starts, from 1.
	Line int
}

// MarshalJSON writes the task as a line that a task file can hold.
func (e Entry) MarshalJSON() ([]byte, error) {
	r := e.Request
	r.IfExists = "" // a file has no such field
	return taskjson.Encode(r)
}

// errNeedsReplace has the remedy for a file, which has no field if_exists.
var errNeedsReplace = fmt.Errorf("%w: max_delay limits replacing, so add --replace (in Go, set Defaults.IfExists to Replace)", delayqueue.ErrInvalid)

// entry turns a row into a valid task.
func (f *File) entry(r row) (Entry, error) {
	for _, rivals := range [][2]string{{"due", "delay"}, {"payload", "payload_base64"}} {
		if r.has(rivals[0]) && r.has(rivals[1]) {
			return Entry{}, fmt.Errorf("give %s or %s, not both", rivals[0], rivals[1])
		}
	}
	e := Entry{Request: f.options.Defaults, Line: r.line}
	e.Request.ID = ""
	for _, field := range taskFields {
		if !r.has(field) {
			continue
		}
		if err := f.set(&e.Request, field, r.cells[field]); err != nil {
			return Entry{}, fmt.Errorf("%s %.60q: %w", field, r.cells[field], err)
		}
	}
	err := f.request(e).Validate()
	if errors.Is(err, state.ErrNeedsReplace) {
		err = errNeedsReplace
	}
	return e, err
}

// request returns an entry with its delay counted from the file's opening.
func (f *File) request(e Entry) delayqueue.Request {
	r := e.Request
	if r.At.IsZero() {
		r.At, r.Delay = f.opened.Add(r.Delay), 0
	}
	return r
}

func (f *File) set(r *delayqueue.Request, field, value string) (err error) {
	switch text := strings.TrimSpace(value); field {
	case "id":
		r.ID = strings.Clone(value) // or it would keep a table's whole row in memory
	case "kind":
		r.Kind = strings.Clone(value)
	case "payload":
		r.Payload = []byte(value)
	case "payload_base64":
		r.Payload, err = base64.RawStdEncoding.DecodeString(strings.TrimRight(text, "="))
	case "headers":
		r.Headers, err = headersOver(r.Headers, text)
	case "group":
		r.Group = strings.Clone(value)
	case "priority":
		if r.Priority, err = wholeNumber(text); err != nil || r.Priority < delayqueue.MinPriority || r.Priority > delayqueue.MaxPriority {
			err = fmt.Errorf("write a whole number from %d to %d; a higher one goes first", delayqueue.MinPriority, delayqueue.MaxPriority)
		}
	case "due":
		r.Delay = 0
		r.At, err = notZero(f.options.DateOrder.Time(text, f.options.Zone))
	case "delay":
		r.At = time.Time{}
		r.Delay, err = when.Duration(text)
	case "not_after":
		r.NotAfter, err = notZero(f.options.DateOrder.TimeOrAfter(text, f.options.Zone, f.opened))
	case "max_attempts":
		if r.MaxAttempts, err = wholeNumber(text); err != nil || r.MaxAttempts < 1 {
			err = errors.New("write a whole number, 1 or more")
		}
	case "timeout":
		r.Timeout, err = positiveDuration(text)
	case "max_delay":
		r.MaxDelay, err = positiveDuration(text)
	}
	return err
}

func positiveDuration(text string) (time.Duration, error) {
	d, err := when.Duration(text)
	if err == nil && d == 0 {
		err = errors.New("the duration must be more than zero")
	}
	return d, err
}

// wholeNumber also reads what tables make of one: "3.0" in a column that has empty cells,
// "1.0E+01", and a typographic minus sign. It refuses "1.000", which may mean a thousand.
func wholeNumber(text string) (int, error) {
	text = strings.Replace(text, "\u2212", "-", 1)
	if number, err := strconv.ParseFloat(text, 64); err == nil && strings.ContainsAny(text, "eE") {
		text = strconv.FormatFloat(number, 'f', -1, 64)
	}
	return strconv.Atoi(strings.TrimSuffix(text, ".0"))
}

// notZero refuses the one time that a request would take for none.
func notZero(at time.Time, err error) (time.Time, error) {
	if err == nil && at.IsZero() {
		err = errors.New("the time is before 1970; leave it out to give none")
	}
	return at, err
}

func headersOver(defaults map[string]string, text string) (map[string]string, error) {
	object := []byte(text)
	if wire.Count(object) > limit.MaxHeaders {
		return nil, limit.ErrTooManyHeaders
	}
	headers := make(map[string]string)
	maps.Copy(headers, defaults)
	if json.Unmarshal(object, &headers) != nil {
		return nil, errors.New(`write a JSON object of strings, such as {"tenant":"acme"}`)
	}
	return headers, nil
}
