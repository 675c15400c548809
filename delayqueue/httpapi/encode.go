package httpapi

import (
	"bufio"
	"encoding/json"
	"errors"
	"io"

	"github.com/danielgtaylor/huma/v2"

	"github.com/delayq/delayq/delayqueue"
)

// listResponse is a response that is written an item at a time. JSON can take six bytes for
// each byte of a payload, so the whole text would be far larger than the tasks.
type listResponse interface{ writeJSON(io.Writer) error }

// marshal writes a response.
func marshal(w io.Writer, body any) (err error) {
	switch body := body.(type) {
	case listResponse:
		err = body.writeJSON(w)
	case *delayqueue.Task:
		err = writeTask(w, body)
	default:
		err = huma.DefaultJSONFormat.Marshal(w, body)
	}
	if errors.Is(err, errClientGone) {
		return nil // the router would panic
	}
	return err
}

// writeTask saves each enqueue the work of an encoder, which would scan and copy the task's JSON again.
func writeTask(w io.Writer, task *delayqueue.Task) error {
	text, err := task.MarshalJSON()
	if err == nil {
		_, err = w.Write(append(text, '\n'))
	}
	return err
}

// writeList writes an object with a list, and with one text field unless its value is empty.
func writeList[T any](w io.Writer, name string, items []T, field, value string) error {
	out := bufio.NewWriter(w) // it keeps the first error
	_, _ = out.WriteString(`{"` + name + `":[`)
	for i, item := range items {
		text, err := json.Marshal(item)
		if err != nil {
			return err
		}
		if i > 0 {
			_ = out.WriteByte(',')
		}
		if _, err := out.Write(text); err != nil {
			return err
		}
	}
	_ = out.WriteByte(']')
	if value != "" {
		text, _ := json.Marshal(value) // a string cannot fail
		_, _ = out.WriteString(`,"` + field + `":` + string(text))
	}
	_, _ = out.WriteString("}\n")
	return out.Flush()
}
