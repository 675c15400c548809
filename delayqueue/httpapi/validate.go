package httpapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/danielgtaylor/huma/v2"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/limit"
	"github.com/delayq/delayq/delayqueue/internal/wire"
)

const (
	// outlineStringBytes is how much of a string an outline has. No schema depends on more,
	// except that of base64. Decoding checks that too, but it allows line breaks.
	outlineStringBytes = 1 << 10
	// maxValueBytes is more than any valid value takes, even with every character escaped.
	maxValueBytes = 5 << 20
)

// validate checks valid JSON against a schema.
//
// The router's validator needs decoded values, and those can take a hundred times the memory
// of their text. So it is given an outline, which has just enough of the body to get the same
// result: no payloads, no valid headers, and only the first few faults of an object or an array.
func validate(schemas huma.Registry, schema *huma.Schema, body []byte) error {
	o := outliner{schemas: schemas, path: huma.NewPathBuffer(nil, 0)}
	if o.isFlatAndValid(schema, body) {
		return nil
	}
	o.path.Push("body")
	outline, err := o.value(schema, body)
	if err != nil {
		return badRequest(http.StatusUnprocessableEntity, &huma.ErrorDetail{Location: o.path.String(), Message: err.Error()})
	}
	var result huma.ValidateResult
	huma.Validate(schemas, schema, o.path, huma.ModeWriteToServer, outline, &result)
	if len(result.Errors) == 0 {
		return nil
	}
	faults := make([]*huma.ErrorDetail, len(result.Errors))
	for i, err := range result.Errors {
		faults[i], _ = errors.AsType[*huma.ErrorDetail](err)
	}
	return badRequest(http.StatusUnprocessableEntity, faults...)
}

// outliner makes the outline of a body. It fails at a value that is too large to decode.
type outliner struct {
	schemas huma.Registry
	// path is where the outliner is, and after an error where it stopped.
	path *huma.PathBuffer
}

// isFlatAndValid is a short way to accept most enqueues. It checks only the members that an object has,
// where the router's validator searches for every property of the schema. If it reports false, the
// body may still be valid.
func (o *outliner) isFlatAndValid(schema *huma.Schema, text []byte) bool {
	if schema.Ref != "" {
		schema = o.schemas.SchemaFromRef(schema.Ref)
	}
	if text[0] != '{' || schema.Type != huma.TypeObject || len(schema.Required)+len(schema.DependentRequired) > 0 {
		return false
	}
	var result huma.ValidateResult
	for name, given := range wire.Members(text) {
		property := schema.Properties[string(name)]
		if property == nil || property.Ref != "" || property.Type == huma.TypeObject || property.Type == huma.TypeArray {
			return false
		}
		value, err := o.value(property, given)
		if err != nil {
			return false
		}
		if huma.Validate(o.schemas, property, o.path, huma.ModeWriteToServer, value, &result); len(result.Errors) > 0 {
			return false
		}
	}
	return true
}

func (o *outliner) value(schema *huma.Schema, text []byte) (any, error) {
	if schema.Ref != "" {
		schema = o.schemas.SchemaFromRef(schema.Ref)
	}
	switch {
	case len(text) > maxValueBytes && (schema.Type == "" || text[0] == '"'):
		return nil, fmt.Errorf("the value is %d bytes of JSON; the limit is %d KiB for a payload, and %d bytes for an ID or a kind",
			len(text), delayqueue.MaxPayload>>10, limit.MaxText)
	case schema.Type == "": // a payload may be anything
		return true, nil
	case text[0] == '[' && schema.Type == huma.TypeArray:
		return o.array(schema, text)
	case text[0] == '{' && isHeaders(schema):
		return outlineHeaders(text), nil
	case text[0] == '{' && schema.Type == huma.TypeObject:
		return o.object(schema, text)
	default:
		return outlineSimple(text), nil
	}
}

func (o *outliner) array(schema *huma.Schema, text []byte) (any, error) {
	outline, faults := []any{}, 0
	for element := range wire.Elements(text) {
		o.path.PushIndex(len(outline))
		value, err := o.value(schema.Items, element)
		if err != nil {
			return nil, err
		}
		var result huma.ValidateResult
		huma.Validate(o.schemas, schema.Items, o.path, huma.ModeWriteToServer, value, &result)
		o.path.Pop()
		outline = append(outline, value)
		if faults += len(result.Errors); faults >= maxFaults {
			break
		}
	}
	return outline, nil
}

// member is what an object has under one name.
type member struct {
	// text is the last value, which is the one that counts.
	text []byte
	// entries covers every value, since decoding reads them all.
	entries int
}

func (o *outliner) object(schema *huma.Schema, text []byte) (any, error) {
	outline, members := make(map[string]any), make(map[string]*member)
	names := slices.AppendSeq(make([]string, 0, len(schema.Properties)), maps.Keys(schema.Properties))
	for given, value := range wire.Members(text) {
		// Decoding ignores letter case too.
		i := slices.IndexFunc(names, func(name string) bool { return bytes.EqualFold(given, []byte(name)) })
		if i < 0 {
			addFault(outline, given)
			continue
		}
		name := names[i]
		m := members[name]
		if m == nil {
			m = new(member)
			members[name] = m
		}
		if err := m.add(schema.Properties[name], value); err != nil {
			o.path.Push(name)
			return nil, err
		}
	}
	for name, m := range members {
		o.path.Push(name)
		value, err := o.value(schema.Properties[name], m.text)
		if err != nil {
			return nil, err
		}
		o.path.Pop()
		outline[name] = value
	}
	return outline, nil
}

// add stops at the first entry that is over the limit.
func (m *member) add(schema *huma.Schema, text []byte) error {
	m.text = text
	switch {
	case schema.MaxItems != nil:
		for range wire.Elements(text) {
			if m.entries++; m.entries > *schema.MaxItems {
				return fmt.Errorf("expected array length <= %d", *schema.MaxItems)
			}
		}
	case isHeaders(schema):
		for range wire.Members(text) {
			if m.entries++; m.entries > limit.MaxHeaders {
				return limit.ErrTooManyHeaders
			}
		}
	}
	return nil
}

// isHeaders reports whether a schema is of an object with any names. Only headers are.
func isHeaders(schema *huma.Schema) bool {
	_, anyNames := schema.AdditionalProperties.(*huma.Schema)
	return anyNames
}

// outlineHeaders keeps the values that are not strings.
func outlineHeaders(text []byte) map[string]any {
	outline := make(map[string]any)
	for name, value := range wire.Members(text) {
		if value[0] == '"' {
			delete(outline, string(name)) // the last value counts
		} else {
			addFault(outline, name)
		}
	}
	return outline
}

// addFault adds a member that the schema refuses, unless there are enough to report.
func addFault(outline map[string]any, name []byte) {
	if len(outline) < maxFaults {
		outline[string(name[:min(len(name), outlineStringBytes)])] = nil
	}
}

// outlineSimple is for a value whose schema has no parts.
func outlineSimple(text []byte) any {
	if text[0] == '[' || text[0] == '{' {
		return struct{}{} // which is of no type that a schema allows
	}
	if text[0] == '"' && len(text) <= outlineStringBytes && bytes.IndexByte(text, '\\') < 0 {
		return string(text[1 : len(text)-1])
	}
	return decodeSimple(text)
}

func decodeSimple(text []byte) (value any) {
	// A number that is too large for a float64 stays nil here, and decoding refuses it.
	_ = json.Unmarshal(text, &value)
	if s, ok := value.(string); ok && len(s) > outlineStringBytes {
		if strings.ContainsAny(s[outlineStringBytes:], "\r\n") {
			return s[:outlineStringBytes] + "\n" // so that the schema of base64 refuses it
		}
		return strings.Clone(s[:outlineStringBytes])
	}
	return value
}
