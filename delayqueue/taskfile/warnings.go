package taskfile

// Warnings are what a good file has that is often a mistake. So is a [File.Len] of zero.
type Warnings struct {
	// BlankDue are the tasks that have an empty due or delay and no default for it. In a table of the user's own
	// columns, they are all that have no time. PastDue are those whose due has passed. Both run at once.
	BlankDue, PastDue Tasks
	// LeftOut names the columns that are neither a field nor in the payload.
	LeftOut []string
}

// Tasks counts some of a file's tasks, and has the lines of the first five.
type Tasks struct {
	Count int
	Lines []int
}

func (t *Tasks) add(line int) {
	if t.Count++; t.Count <= 5 {
		t.Lines = append(t.Lines, line)
	}
}

// Warnings returns what [Open] has found.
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
