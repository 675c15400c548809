package taskfile

// Warnings lists what is valid in a file, but is often a mistake. An empty file is often a
// mistake too: check [File.Len] for that.
type Warnings struct {
	// BlankDue is the tasks that will run at once because their due or delay is empty and has no
	// default. With [Options.Columns] or [Options.PayloadFromColumns], it is every task with no time.
	BlankDue TaskLines
	// PastDue is the tasks that will run at once because their due time has passed.
	PastDue TaskLines
	// LeftOut names the columns that are neither a field nor in the payload.
	LeftOut []string
}

// TaskLines says how many tasks a warning is about, and where they are.
type TaskLines struct {
	Count int
	// Lines has the line numbers of the first five tasks.
	Lines []int
}

func (t *TaskLines) add(line int) {
	if t.Count++; t.Count <= 5 {
		t.Lines = append(t.Lines, line)
	}
}

// Warnings returns the warnings that [Open] found.
func (f *File) Warnings() Warnings { return f.warnings }

func (f *File) checkDue(r row, e Entry) {
	_, due := r.cells["due"]
	_, delay := r.cells["delay"]
	if r.has("due") && e.Request.At.Before(f.opened) {
		f.warnings.PastDue.add(r.line)
	} else if (due || delay || f.options.ownColumns()) && e.Request.At.IsZero() && e.Request.Delay == 0 && !r.has("delay") {
		f.warnings.BlankDue.add(r.line)
	}
}
