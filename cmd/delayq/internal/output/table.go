package output

import "slices"

// Blank stands in an empty cell, so that the columns can still be told apart.
const Blank = "-"

// blockRows is the most rows that a table holds back to align them.
const blockRows = 500

// Table prints a list of any length, with a row for each record. It is not safe for
// concurrent use.
type Table struct {
	printer *Printer
	header  Row
	// hidden names the optional columns that have had only blank cells so far.
	hidden []string
	// headerPrinted is false again when a column appears.
	headerPrinted bool
	held          []Row
}

// Table starts a list. An optional column is left out until a row has a value for it. If that
// is after the first rows were printed, the header is printed again.
func (p *Printer) Table(header Row, optional ...string) *Table {
	return &Table{printer: p, header: header, hidden: slices.Clone(optional)}
}

// Add writes a record as JSON, or else holds its row, which has a cell for every column.
func (t *Table) Add(record any, row Row) error {
	if t.printer.asJSON {
		return t.printer.Add(record)
	}
	for column, cell := range row {
		if i := slices.Index(t.hidden, t.header[column]); i >= 0 && cell != Blank {
			t.hidden, t.headerPrinted = slices.Delete(t.hidden, i, i+1), false
		}
	}
	if t.held = append(t.held, row); len(t.held) < blockRows {
		return nil
	}
	return t.Flush()
}

// Flush writes the rows that are held. A table with no rows has no header either.
func (t *Table) Flush() error {
	if len(t.held) == 0 {
		return nil
	}
	var rows []Row
	if !t.headerPrinted {
		rows = append(rows, t.visibleCells(t.header))
	}
	for _, row := range t.held {
		rows = append(rows, t.visibleCells(row))
	}
	t.held, t.headerPrinted = nil, true
	return t.printer.Print(nil, rows...)
}

func (t *Table) visibleCells(row Row) (cells Row) {
	for column, cell := range row {
		if !slices.Contains(t.hidden, t.header[column]) {
			cells = append(cells, cell)
		}
	}
	return cells
}
