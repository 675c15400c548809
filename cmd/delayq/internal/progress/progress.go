// Package progress shows how far long work has come, on a terminal only.
package progress

import (
	"io"
	"time"

	"github.com/schollz/progressbar/v3"

	"github.com/delayq/delayq/cmd/delayq/internal/files"
)

// quietFor keeps the bar away from work that is soon over.
const quietFor = 300 * time.Millisecond

// Bar is one line of progress. It is not safe for concurrent use.
type Bar struct {
	out      io.Writer
	label    string
	terminal bool
	started  time.Time
	drawn    *progressbar.ProgressBar
}

// New returns a bar that draws on out if that is a terminal.
func New(out io.Writer, label string) *Bar {
	return &Bar{out: out, label: label, terminal: files.IsTerminal(out), started: time.Now()}
}

// Count shows how much is done of an unknown total.
func (b *Bar) Count(done int) { b.Set(done, -1) }

// Set shows how much is done of a total, which does not change.
func (b *Bar) Set(done, total int) { b.draw(int64(done), int64(total), false) }

// Bytes is [Bar.Set] for a size, which it shows in units such as MB.
func (b *Bar) Bytes(done, total int64) { b.draw(done, total, true) }

func (b *Bar) draw(done, total int64, asBytes bool) {
	if !b.terminal || time.Since(b.started) < quietFor {
		return
	}
	if b.drawn == nil {
		b.drawn = progressbar.NewOptions64(total,
			progressbar.OptionSetWriter(b.out),
			progressbar.OptionSetDescription(b.label),
			progressbar.OptionSetWidth(25),
			progressbar.OptionShowCount(),
			progressbar.OptionShowBytes(asBytes),
			progressbar.OptionThrottle(100*time.Millisecond),
			progressbar.OptionSetSpinnerChangeInterval(0), // or it would redraw after Clear
			progressbar.OptionClearOnFinish(),
		)
	}
	_ = b.drawn.Set64(done) // a failure to draw must not stop the work
}

// Clear takes the bar off the screen.
func (b *Bar) Clear() {
	if b.drawn != nil {
		_ = b.drawn.Clear() // as above
	}
}
