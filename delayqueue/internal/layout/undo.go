package layout

import "fmt"

// Mark says that a bulk call has changed a task, and holds what an undo needs to put it back. It
// has a key of its own, so that it can change without an event, and outlast a purge of its task.
//
// It counts only while the task's record names the same call in [Record.Undo].
type Mark struct {
	// Due, ScheduledFor, Held and Undo are those of the task before the call.
	Due          Time   `json:"due"`
	ScheduledFor Time   `json:"for,omitempty"`
	Held         bool   `json:"held,omitempty"`
	Undo         string `json:"undo,omitempty"`

	// Final says that a later call has cancelled the task too, and that this cannot be undone.
	Final bool `json:"final,omitempty"`
	// Later names the later bulk calls that have cancelled the task too, and are not undone.
	Later []string `json:"later,omitempty"`

	Unknown Unknown `json:"-"`
}

// Encode returns the mark's stored bytes.
func (m Mark) Encode() []byte { return encode(m, m.Unknown) }

// DecodeMark is the inverse of [Mark.Encode].
func DecodeMark(value []byte) (Mark, error) {
	m, unknown, err := decode[Mark](value)
	if err != nil {
		return Mark{}, fmt.Errorf("its undo mark cannot be decoded: %w", err)
	}
	m.Unknown = unknown
	return m, nil
}

// Marks returns the index that holds a [Mark] for each task that one bulk call has changed, by
// the due time that the call left it with.
func (k Keys) Marks(call string) Index { return Index{k.Root + "undo/" + Folder(call) + "/"} }

// MarkOf returns the key of the mark that a task's record names.
func (k Keys) MarkOf(id string, r *Record) string {
	return k.Marks(r.Undo).At(NewIndexEntry(r.Due, id))
}
