package layout

import (
	"strconv"
	"strings"
)

// Markers is the folder of one outbox. It has an empty key for each row that has taken effect,
// until the row's delete is durable. The keys are on no lease.
type Markers struct{ Folder }

// NewMarkers returns the markers of an outbox under a prefix with no final slash.
func NewMarkers(prefix, outbox string) Markers {
	return Markers{Folder(prefix + "/" + Format + "/outbox/" + outbox + "/")}
}

// OutboxFence returns an empty key that an outbox's relay puts before each page of rows.
func OutboxFence(prefix, outbox string) string { return prefix + "/" + Format + "/relay/" + outbox }

// OutboxRow names a row for ever. A database may use its number again, but not its random key.
type OutboxRow struct {
	Number int64
	Key    string
}

// Of returns the key of a row's marker.
func (m Markers) Of(row OutboxRow) string {
	return m.Key(strconv.FormatInt(row.Number, 10) + "/" + row.Key)
}

// Row is the inverse of Of. It reports whether key is a marker.
func (m Markers) Row(key string) (OutboxRow, bool) {
	name, inFolder := m.Name(key)
	digits, rowKey, _ := strings.Cut(name, "/")
	number, err := strconv.ParseInt(digits, 10, 64)
	return OutboxRow{number, rowKey}, inFolder && err == nil
}
