package taskfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

var totalLabel = regexp.MustCompile(`(?i)^\s*(grand |sub)?totals?:?\s*$`)

// ownColumns reports whether a table may have columns that fill no field.
func (o Options) ownColumns() bool { return o.PayloadFromColumns || len(o.Columns) > 0 }

// fieldsOf returns the fields that a column fills, and whether Columns has chosen it for them.
func (o Options) fieldsOf(column string) (fields []string, chosen bool) {
	for field, name := range o.Columns {
		if !isBlank(name) && !isBlank(column) && keyOf(name) == keyOf(column) {
			fields = append(fields, field)
		}
	}
	field, known := fieldsByKey[keyOf(column)]
	_, elsewhere := o.Columns[field]
	// In a user's own table, a column such as State is data.
	if fields != nil || !known || elsewhere || o.ownColumns() && slices.Contains(queueFields, field) {
		return fields, fields != nil
	}
	return []string{field}, false
}

// columns turns a table's records into cells.
type columns struct {
	names     []string   // up to the last that is not blank
	fields    [][]string // of each column
	others    []string   // the names that fill no field
	toPayload bool
}

func newColumns(header []string, o Options) (columns, error) {
	c, filled := columns{toPayload: o.PayloadFromColumns}, cells{}
	for i, name := range header {
		fields, _ := o.fieldsOf(name)
		if c.fields = append(c.fields, fields); !isBlank(name) {
			c.names = header[:i+1]
		}
		if fields == nil && !isBlank(name) {
			c.others = append(c.others, strings.TrimSpace(name))
		}
		for _, field := range fields {
			if err := filled.add(field, name); err != nil {
				return c, err
			}
		}
	}
	for _, field := range taskFields {
		if name := o.Columns[field]; !isBlank(name) && !filled.has(field) {
			return c, fmt.Errorf("no column is named %.40q", name)
		}
	}
	switch {
	case !o.ownColumns() && len(c.others) > 0:
		return c, unknownField(c.others[0])
	case c.toPayload && (filled.has("payload") || filled.has("payload_base64")):
		return c, errors.New("one column is the payload, so it cannot be made from the others")
	case c.toPayload && len(slices.Compact(slices.Sorted(slices.Values(c.others)))) < len(c.others):
		return c, errors.New("two columns have the same name, and a payload cannot hold both; rename one")
	}
	return c, nil
}

func (c columns) cellsOf(values []string) (cells, error) {
	if len(values) < len(c.names) {
		return nil, fmt.Errorf("the row has %d of the header's %d columns; give each a cell, even if empty", len(values), len(c.names))
	}
	if slices.EqualFunc(c.names, values, func(name, value string) bool { return keyOf(name) == keyOf(value) }) {
		return nil, errors.New("the header is repeated; remove this line")
	}
	task, others := cells{}, map[string]string{}
	for i, value := range values {
		switch named := i < len(c.names) && !isBlank(c.names[i]); {
		case !named && !isBlank(value):
			return nil, fmt.Errorf("column %d has %.40q and no name; name it, or quote the cell that it belongs to", i+1, value)
		case named && c.fields[i] == nil:
			others[strings.TrimSpace(c.names[i])] = value
		case named:
			for _, field := range c.fields[i] {
				if task[field] = value; field != "payload" {
					task[field] = strings.TrimSpace(value)
				}
			}
		}
	}
	if totalLabel.MatchString(values[0]) && !task.has("due") && !task.has("delay") {
		return nil, errors.New("this looks like a row of totals; remove it, or give it a delay such as 0s if it is a task")
	}
	if c.toPayload {
		var payload bytes.Buffer
		encoder := json.NewEncoder(&payload)
		encoder.SetEscapeHTML(false)
		_ = encoder.Encode(others) // strings always encode
		task["payload"] = strings.TrimSpace(payload.String())
	}
	return task, nil
}
