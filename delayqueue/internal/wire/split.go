package wire

import (
	"bytes"
	"encoding/json"
	"iter"
)

// The functions here take JSON apart without decoding or copying it, so that a reader
// can check its limits first. Package json cannot do that. They do not check the syntax:
// text that is not valid JSON gives parts that mean nothing.

// Elements yields the text of each element of an array, and nothing for another value.
func Elements(array []byte) iter.Seq[[]byte] { return parts(array, '[') }

// Members yields the decoded name and the value's text of each member of an object,
// repeats included, and nothing for another value.
func Members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		for member := range parts(object, '{') {
			end := closingQuote(member, 0)
			if end == len(member) {
				return
			}
			name := member[1:end]
			if bytes.IndexByte(name, '\\') >= 0 {
				var decoded string
				_ = json.Unmarshal(member[:end+1], &decoded) // the syntax is the caller's to check
				name = []byte(decoded)
			}
			_, value, _ := bytes.Cut(member[end:], []byte{':'})
			if !yield(name, bytes.TrimSpace(value)) {
				return
			}
		}
	}
}

// Count returns the number of members and elements in a value, at any depth. An empty
// object or array counts as holding one.
func Count(value []byte) (count int) {
	for i := 0; i < len(value); i++ {
		switch value[i] {
		case '"':
			i = closingQuote(value, i)
		case ',', '[', '{':
			count++
		}
	}
	return count
}

// parts yields the text between the commas of a value that starts with a bracket.
func parts(value []byte, bracket byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		text := bytes.TrimSpace(value)
		if len(text) == 0 || text[0] != bracket {
			return
		}
		for start := 1; start < len(text); {
			end := endOfPart(text, start)
			part := bytes.TrimSpace(text[start:end])
			if len(part) == 0 || !yield(part) {
				return
			}
			start = end + 1
		}
	}
}

// endOfPart returns the position of the comma or the bracket that ends a part.
func endOfPart(text []byte, start int) int {
	depth := 0
	for i := start; i < len(text); i++ {
		switch text[i] {
		case '"':
			i = closingQuote(text, i)
		case '[', '{':
			depth++
		case ']', '}':
			if depth--; depth < 0 {
				return i
			}
		case ',':
			if depth == 0 {
				return i
			}
		}
	}
	return len(text)
}

// closingQuote returns where the string that opens at a position ends, or else len(text).
func closingQuote(text []byte, opening int) int {
	for i := opening + 1; i < len(text); i++ {
		switch text[i] {
		case '\\':
			i++
		case '"':
			return i
		}
	}
	return len(text)
}
