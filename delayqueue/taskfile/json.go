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
}

func newJSONReader(in *meter) jsonReader { return jsonReader{in, json.NewDecoder(in)} }

// objects yields the tasks of JSON Lines.
func (j jsonReader) objects(yield func(row, error) bool) {
	if j.values(yield) {
		j.end(yield)
	}
}

// array yields the tasks of one array.
func (j jsonReader) array(yield func(row, error) bool) {
	bracket := func() bool {
		_, err := j.decoder.Token()
		if err != nil {
			yield(row{}, j.explain(err))
		}
		return err == nil
	}
	if bracket() && j.values(yield) && bracket() {
		j.end(yield)
	}
}

// values yields tasks up to a closing bracket or the end, and reports whether it
// got there.
func (j jsonReader) values(yield func(row, error) bool) bool {
	for j.decoder.More() {
		j.in.taken = 0
		var value json.RawMessage
		if err := j.decoder.Decode(&value); err != nil {
			yield(row{}, j.explain(err))
			return false
		}
		r := row{line: j.lineOf(j.unread()) - countBreaks(value)}
		err := r.addMembers(value)
		if err != nil {
			err = &LineError{r.line, err}
		}
		if !yield(r, err) {
			return false
		}
	}
	return true
}

// end yields an error unless the text is used up.
func (j jsonReader) end(yield func(row, error) bool) {
	switch _, err := j.decoder.Token(); {
	case err == nil:
		yield(row{}, &LineError{j.lineOf(j.unread()), errors.New("there is more after the array; keep all tasks in one")})
	case !errors.Is(err, io.EOF):
		yield(row{}, j.explain(err))
	}
}

// unread returns what the decoder has taken from the meter and not used.
func (j jsonReader) unread() []byte {
	rest, _ := io.ReadAll(j.decoder.Buffered()) // it is in memory
	return rest
}

// lineOf returns the line on which a tail of what the meter has passed begins.
func (j jsonReader) lineOf(tail []byte) int { return 1 + j.in.breaks - countBreaks(tail) }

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
	return &LineError{j.lineOf(rest), err}
}

// addMembers adds each member of a valid JSON value.
func (r *row) addMembers(object []byte) error {
	if !textfile.IsText(object) {
		return textfile.ErrNotText
	}
	members := json.NewDecoder(bytes.NewReader(object))
	if open, _ := members.Token(); open != json.Delim('{') {
		return errors.New(`a task is a JSON object, such as {"id":"a","delay":"90s"}`)
	}
	for members.More() {
		token, err := members.Token()
		name, _ := token.(string)
		var value json.RawMessage
		if err := errors.Join(err, members.Decode(&value)); err != nil {
			return err
		}
		if err := r.addMember(name, value); err != nil {
			return err
		}
	}
	return wire.CheckSurrogates(object)
}

// addMember adds a member's value as text, so that no number is rounded.
func (r *row) addMember(name string, value json.RawMessage) error {
	if value[0] == '{' || value[0] == '[' {
		if f := fieldsByKey[keyOf(name)]; f == fieldID || f == fieldKind || f == fieldGroup {
			return fmt.Errorf("the %s must be a string", f)
		}
	}
	text, err := wire.TextOf(value)
	if err != nil {
		return err
	}
	if name == "type" && string(text) == "delayq-export" {
		return errors.New("this is an export, which is imported and not enqueued")
	}
	return r.add(name, string(text))
}
