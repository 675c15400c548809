package history

import (
	"fmt"
	"slices"
)

// step is what one revision did to one task.
type step []*Change

func (s step) revision() int64 { return s[0].Revision }

// find returns the step's put or delete in a folder, or nil.
func (s step) find(folder string, deleted bool) *Change {
	for _, change := range s {
		if change.Folder == folder && change.Deleted == deleted {
			return change
		}
	}
	return nil
}

// keys are the puts of a task's keys that stand at one moment.
type keys []*Change

func (k keys) after(s step) keys {
	k = slices.Clone(k)
	for _, change := range s {
		k = slices.DeleteFunc(k, func(old *Change) bool { return old.Folder == change.Folder && old.Time == change.Time })
		if !change.Deleted {
			k = append(k, change)
		}
	}
	return k
}

func (k keys) in(folder string) *Change { return step(k).find(folder, false) }

// event returns what last wrote the record, or nothing if there is none.
func (k keys) event() string {
	if record := k.in("task"); record != nil {
		return record.Value.Event
	}
	return ""
}

func (k keys) unfinished() bool {
	return !slices.Contains([]string{"", "done", "dead", "cancelled"}, k.event())
}

// consistent reports whether the task has just the index entries of its state.
func (k keys) consistent() bool {
	switch event := k.event(); {
	case event == "":
		return len(k) == 0
	case event == "done":
		return len(k) == 1
	case !k.unfinished():
		return len(k) == 2 && k.in(event) != nil
	case k.in("run") != nil:
		return len(k) == 2
	}
	due, at := k.in("task").Value.Due, func(folder string) int64 {
		if entry := k.in(folder); entry != nil {
			return entry.Time
		}
		return 0
	}
	return at("due") == due && (len(k) == 2 || len(k) == 3 && at("timer") == due)
}

func (k keys) String() string {
	var folders []string
	for _, key := range k {
		folders = append(folders, key.Folder)
	}
	return fmt.Sprintf("%q with keys in %v", k.event(), folders)
}
