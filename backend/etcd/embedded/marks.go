package embedded

import (
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"slices"
	"time"
)

const (
	marksName = "history.json"
	// marksPerHistory bounds how far the history outlives its limit: by two parts
	// in this many.
	marksPerHistory = 100
)

// mark says that the store had reached a revision by a time. etcd keeps no times.
type mark struct {
	At       time.Time `json:"at"`
	Revision int64     `json:"revision"`
}

// marks rise in both time and revision. They are kept in a file, to outlast a
// restart without adding revisions to the store. Losing them only keeps history
// for longer.
type marks []mark

// expired returns the last revision that was reached by the cutoff, or zero.
func (m marks) expired(cutoff time.Time) int64 {
	for _, mark := range slices.Backward(m) {
		if !mark.At.After(cutoff) {
			return mark.Revision
		}
	}
	return 0
}

// with returns the marks brought up to the present, and whether a new one was due.
func (m marks) with(present mark, compacted int64, history time.Duration) (marks, bool) {
	// Marks are ahead of the present after a restore, or if the clock was set back.
	m = slices.DeleteFunc(m, func(old mark) bool {
		return old.Revision < compacted || old.Revision > present.Revision || old.At.After(present.At)
	})
	if len(m) > 0 {
		if last := m[len(m)-1]; last.Revision == present.Revision || present.At.Sub(last.At) < history/marksPerHistory {
			return m, false
		}
	}
	return append(m, present), true
}

// since drops the marks that expired will not need for this cutoff or a later one.
func (m marks) since(cutoff time.Time) marks {
	expired := m.expired(cutoff)
	return slices.DeleteFunc(m, func(old mark) bool { return old.Revision < expired })
}

func loadMarks(path string) (marks, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	var m marks
	if err := json.Unmarshal(data, &m); err != nil {
		return nil, err
	}
	return m, nil
}

func (m marks) save(path string) error {
	data, err := json.Marshal(m)
	if err != nil {
		return err
	}
	draft := path + ".new"
	if err := os.WriteFile(draft, data, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, path)
}
