package taskjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/wire"
)

// Decode reads one request. now is the moment that "delay" and a relative "not_after" count from;
// a delay becomes Request.At = now+delay. With neither delay nor due, At is now.
//
// It accepts the JSON that POST /tasks does, and its errors match [delayqueue.ErrInvalid]. It does
// not call [delayqueue.Request.Validate]. The request shares no memory with data.
func Decode(data []byte, now time.Time) (delayqueue.Request, error) {
	data = TrimByteOrderMark(data)
	if err := CheckSyntax(data); err != nil {
		if _, ok := errors.AsType[*json.SyntaxError](err); ok {
			err = fmt.Errorf("%w; write one JSON object", err)
		}
		return delayqueue.Request{}, fmt.Errorf("%w: %w", delayqueue.ErrInvalid, err)
	}
	if err := checkSchema(data); err != nil {
		return delayqueue.Request{}, err
	}
	var task NewTask
	if err := json.Unmarshal(data, &task); err != nil {
		return delayqueue.Request{}, fmt.Errorf("%w: %.200s; give each field once", delayqueue.ErrInvalid, err.Error())
	}
	r, err := task.Request(now)
	if err != nil {
		return delayqueue.Request{}, err
	}
	if r.At.IsZero() {
		r.At = now
	}
	return r, nil
}

// TrimByteOrderMark drops the mark that some editors and shells put before a text.
func TrimByteOrderMark(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\uFEFF")) }

// CheckSyntax refuses what is not JSON, and text that decoding would change.
func CheckSyntax(body []byte) error {
	if !utf8.Valid(body) {
		return errors.New("the JSON is not UTF-8; send other bytes as payload_base64")
	}
	if !json.Valid(body) {
		return json.Unmarshal(body, new(struct{})) // says what is wrong
	}
	return wire.CheckSurrogates(body)
}
