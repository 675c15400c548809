package layout

import (
	"bytes"
	"encoding/json"
	"maps"
	"reflect"
	"strings"
)

// Unknown holds the fields of a stored JSON object that this release does not know. A
// later release may have added them, so they are written back with the rest. It is a
// JSON object, or empty if there are none.
type Unknown string

// object is a type that is stored as a JSON object, and keeps its unknown fields.
type object interface {
	Record | Mark | Claim | Member | Schedule | Settings | Defaults | Dropped | Cleanup | plainAttempt | plainSkip |
		Entry | GroupRule | Permit | Hold | Rate | storedDetails | Set
}

// encode returns the JSON object of a value, followed by its unknown fields.
func encode[T object](value T, unknown Unknown) []byte {
	text, err := json.Marshal(value)
	if err != nil {
		panic(err) // stored types hold only strings, finite numbers and booleans
	}
	if unknown == "" {
		return text
	}
	if string(text) == "{}" {
		return []byte(unknown)
	}
	text[len(text)-1] = ',' // in place of the closing brace
	return append(text, unknown[1:]...)
}

// decode is the inverse of [encode].
func decode[T object](text []byte) (T, Unknown, error) {
	// Most objects have no unknown field, and are read only once.
	var value T
	strict := json.NewDecoder(bytes.NewReader(text))
	strict.DisallowUnknownFields()
	if strict.Decode(&value) == nil && strict.InputOffset() == int64(len(text)) {
		return value, "", nil
	}
	if err := json.Unmarshal(text, &value); err != nil {
		return value, "", err
	}
	unknown, err := unknownFields(text, reflect.TypeFor[T]())
	return value, unknown, err
}

// decodeOrZero is [decode] that returns the zero value for a text that is absent or damaged.
func decodeOrZero[T object](value []byte) (T, Unknown) {
	decoded, unknown, err := decode[T](value)
	if err != nil {
		var zero T
		return zero, ""
	}
	return decoded, unknown
}

// unknownFields returns the part of a JSON object that a struct has no fields for.
func unknownFields(text []byte, known reflect.Type) (Unknown, error) {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(text, &fields); err != nil {
		return "", err
	}
	for _, field := range reflect.VisibleFields(known) {
		tag, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		// Package json ignores the case of a name.
		maps.DeleteFunc(fields, func(name string, _ json.RawMessage) bool { return strings.EqualFold(name, tag) })
	}
	if len(fields) == 0 {
		return "", nil
	}
	rest, err := json.Marshal(fields)
	return Unknown(rest), err
}

// An [Attempt] and a [Skip] are stored inside other objects, so package json reaches
// them through the methods below. The plain types have the same fields and no methods.
type (
	plainAttempt Attempt
	plainSkip    Skip
)

// MarshalJSON includes the unknown fields.
func (a Attempt) MarshalJSON() ([]byte, error) { return encode(plainAttempt(a), a.Unknown), nil }

// UnmarshalJSON keeps the unknown fields.
func (a *Attempt) UnmarshalJSON(text []byte) error {
	plain, unknown, err := decode[plainAttempt](text)
	*a, a.Unknown = Attempt(plain), unknown
	return err
}

// MarshalJSON includes the unknown fields.
func (s Skip) MarshalJSON() ([]byte, error) { return encode(plainSkip(s), s.Unknown), nil }

// UnmarshalJSON keeps the unknown fields.
func (s *Skip) UnmarshalJSON(text []byte) error {
	plain, unknown, err := decode[plainSkip](text)
	*s, s.Unknown = Skip(plain), unknown
	return err
}
