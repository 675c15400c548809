package layout

import (
	"encoding/json"
	"fmt"
)

// Position is the stored place of a named watcher.
type Position struct {
	// Next is the first revision that has not been handled whole.
	Next int64 `json:"next"`
	// At is when it was saved.
	At Time `json:"at"`
	// Writer is the random ID, in letters and digits, of the watcher or the move that saved it.
	Writer string `json:"writer"`
}

// Encode returns the position's stored bytes.
func (p Position) Encode() []byte {
	return fmt.Appendf(nil, `{"next":%d,"at":%d,"writer":%q}`, p.Next, p.At, p.Writer)
}

// DecodePosition is the inverse of [Position.Encode]. A damaged value gives the
// zero Position.
func DecodePosition(value []byte) Position {
	var p Position
	if json.Unmarshal(value, &p) != nil || p.Next < 1 {
		return Position{}
	}
	return p
}
