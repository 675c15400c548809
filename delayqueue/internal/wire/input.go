package wire

import (
	"encoding/json"
	"errors"
	"regexp"
)

// TextOf returns what a valid JSON value stands for in a request or a task file. A
// string stands for its content, and null for nothing. Any other value stands for
// its own JSON text, byte for byte, and the result then shares its memory.
func TextOf(value json.RawMessage) ([]byte, error) {
	if keptAsWritten(value) {
		return value, nil
	}
	var text string
	err := json.Unmarshal(value, &text)
	return []byte(text), err
}

func keptAsWritten(value json.RawMessage) bool {
	return len(value) > 0 && value[0] != '"' && value[0] != 'n'
}

// CheckSurrogates refuses a task, schedule or batch that has half of a surrogate pair
// in a string, such as "\ud800", because decoding would turn that into U+FFFD. It
// allows one inside a payload that is kept as written, since that is never decoded.
func CheckSurrogates(document []byte) error {
	halves := countHalfPairs(document)
	if halves == 0 {
		return nil
	}
	var payloads struct {
		Payload json.RawMessage
		Tasks   []struct{ Payload json.RawMessage }
	}
	_ = json.Unmarshal(document, &payloads) // a payload that is not found allows nothing
	allow := func(payload json.RawMessage) {
		if keptAsWritten(payload) {
			halves -= countHalfPairs(payload)
		}
	}
	allow(payloads.Payload)
	for _, task := range payloads.Tasks {
		allow(task.Payload)
	}
	if halves > 0 {
		return errors.New("the JSON has half of a surrogate pair; use payload_base64 for bytes that are not text")
	}
	return nil
}

var (
	surrogate   = regexp.MustCompile(`\\u[dD][89a-fA-F]`)
	wholeEscape = regexp.MustCompile(`\\[^u]|\\u[dD][89abAB]..\\u[dD][c-fC-F]..`)
)

func countHalfPairs(text []byte) int {
	if !surrogate.Match(text) {
		return 0
	}
	return len(surrogate.FindAllIndex(wholeEscape.ReplaceAll(text, nil), -1))
}
