// Package output prints data as tables for people or as lines of JSON for
// programs. Either way, control characters come out escaped.
package output

import (
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"sync"
	"text/tabwriter"
)

// Row is the cells of one line of a table. An empty row is a blank line, after
// which the columns are aligned afresh.
type Row []string

// Printer writes records in one of the two forms. It is safe for concurrent use.
type Printer struct {
	asJSON bool

	mu    sync.Mutex // keeps each record whole
	out   io.Writer
	table *tabwriter.Writer
}

// New returns a printer of JSON lines, or else of tables.
func New(out io.Writer, asJSON bool) *Printer {
	return &Printer{asJSON: asJSON, out: out, table: tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)}
}

// Print writes a record as JSON, or else the rows that show it, at once.
func (p *Printer) Print(record any, rows ...Row) error {
	if err := p.Add(record, rows...); err != nil {
		return err
	}
	return p.Flush()
}

// Add is like [Printer.Print], but holds the rows until [Printer.Flush], so that
// they line up with those that follow.
func (p *Printer) Add(record any, rows ...Row) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.asJSON {
		return p.writeJSON(record)
	}
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = Escape(cell)
		}
		if _, err := fmt.Fprintln(p.table, strings.Join(cells, "\t")); err != nil {
			return err
		}
	}
	return nil
}

// Flush writes the rows that are held.
func (p *Printer) Flush() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.table.Flush()
}

func (p *Printer) writeJSON(record any) error {
	line, err := json.Marshal(record)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(p.out, escapeJSON(string(line)))
	return err
}
