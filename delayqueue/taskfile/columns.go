package taskfile

import "fmt"

// maxColumns is four times what a spreadsheet can have. Package csv takes 40 bytes for
// each cell, even an empty one.
const maxColumns = 1 << 16

var errTooManyColumns = fmt.Errorf("the row is over the limit of %d columns; look for missing line breaks", maxColumns)

// columnCounter counts a record's columns while it is read.
type columnCounter struct {
	scanned    int // bytes
	separators int
	quoted     bool
}

// overLimit is given all of the record that has been read so far, each time there is more.
func (c *columnCounter) overLimit(record []byte, separator rune) bool {
	if len(record) < maxColumns {
		return false
	}
	for _, b := range record[c.scanned:] {
		if b == '"' {
			c.quoted = !c.quoted
		} else if rune(b) == separator && !c.quoted {
			c.separators++
		}
	}
	c.scanned = len(record)
	return c.separators >= maxColumns
}
