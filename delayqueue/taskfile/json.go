package taskfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"

	"github.com/delayq/delayq/delayqueue/internal/textfile"
	"github.com/delayq/delayq/delayqueue/internal/wire"
)

// jsonReader reads tasks from JSON, however it is laid out in lines.
type jsonReader struct {
	in      *meter
	decoder *json.Decoder
	inArray bool
}

func (j jsonReader) next() (row, error) {
	if !j.decoder.More() {
		return row{}, j.end()
	}
	j.in.taken = 0
	var value json.RawMessage
	if err := j.decoder.Decode(&value); err != nil {
		return row{}, j.explain(err)
	}
	r := row{cells: cells{}, line: j.in.lineOf(j.unread()) - countBreaks(value)}
	r.problem = r.addMembers(value)
	return r, nil
}

// end returns [io.EOF] if the text ends as it should after the last task.
func (j jsonReader) end() error {
	if j.inArray {
		if _, err := j.decoder.Token(); err != nil {
			return j.explain(err)
		}
	}
	switch _, err := j.decoder.Token(); {
	case err == nil:
		return &LineError{j.in.lineOf(j.unread()), errors.New("there is more after the array; keep all tasks in one")}
	case errors.Is(err, io.EOF):
		return io.EOF
	default:
		return j.explain(err)
	}
}

// unread returns what the decoder has taken from the meter and not used.
func (j jsonReader) unread() []byte {
	rest, _ := io.ReadAll(j.decoder.Buffered()) // it is in memory
	return rest
}

// explain puts a decoder's error on the line where the bad value starts.
func (j jsonReader) explain(err error) error {
	rest := bytes.TrimLeft(j.unread(), ", \t\r\n")
	_, isSyntax := errors.AsType[*json.SyntaxError](err)
	firstLine, _, _ := bytes.Cut(rest, []byte{'\n'})
	switch {
	case isSyntax && bytes.IndexByte(firstLine, 0) >= 0:
		err = textfile.ErrNotText
	case isSyntax:
		err = fmt.Errorf("the JSON is not valid: %w", err)
	case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
		err = errors.New("the JSON is not closed; the file may be cut short")
	case !errors.Is(err, textfile.ErrTooLong):
		return err
	}
	return &LineError{j.in.lineOf(rest), err}
}

// addMembers adds each member of a valid JSON value as text, so that no number is rounded.
func (c cells) addMembers(object []byte) error {
	if !textfile.IsText(object) {
		return textfile.ErrNotText
	}
	if object[0] != '{' {
		return errors.New(`a task is a JSON object, such as {"id":"a","delay":"90s"}`)
	}
	for name, value := range wire.Members(object) {
		field, known := fieldsByKey[keyOf(string(name))]
		text, err := wire.TextOf(value)
		switch {
		case string(name) == "type" && string(text) == "delayq-export":
			return errors.New("this is an export, which is imported and not enqueued")
		case !known:
			return unknownField(string(name))
		case (value[0] == '{' || value[0] == '[') && (field == "id" || field == "kind" || field == "group"):
			return fmt.Errorf("the %s must be a string", field)
		}
		if err := errors.Join(err, c.add(field, string(text))); err != nil {
			return err
		}
	}
	return wire.CheckSurrogates(object)
}
