package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"unicode/utf8"

	"github.com/delayq/delayq/delayqueue/internal/wire"
)

// unmarshal decodes a request's body, which may start with a byte-order mark.
//
// The router calls it twice for each body: with a *any, whose value it checks against
// the schema, and then with the request's own type.
func unmarshal(body []byte, into any) error {
	body = bytes.TrimPrefix(body, []byte("\uFEFF"))
	if untyped, ok := into.(*any); ok {
		return unmarshalForSchema(body, untyped)
	}
	return json.Unmarshal(body, into)
}

// unmarshalForSchema refuses text that decoding would change.
func unmarshalForSchema(body []byte, into *any) error {
	if !utf8.Valid(body) {
		return errors.New("the JSON is not UTF-8; send other bytes as payload_base64")
	}
	err := json.Unmarshal(body, into)
	// A number that is too large for a float64 gives this error, and the rest of the body
	// is still decoded. A payload may hold any number. In another field, the second call
	// refuses it.
	if _, tooLarge := errors.AsType[*json.UnmarshalTypeError](err); err != nil && !tooLarge {
		return err
	}
	return wire.CheckSurrogates(body)
}
