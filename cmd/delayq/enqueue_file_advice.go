package main

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/dustin/go-humanize/english"

	"github.com/delayq/delayq/delayqueue/taskfile"
	"github.com/delayq/delayq/delayqueue/when"
)

// maxSuggestions is how many columns are offered as the due time.
const maxSuggestions = 3

var (
	timeName    = regexp.MustCompile(`(?i)(^|[ _-])(at|date|due|time|when)($|[ _-])`)
	payloadName = regexp.MustCompile(`(?i)^\s*payload([ _-]?base64)?\s*$`)
	shellWord   = regexp.MustCompile(`^[\w.-]+$`)
)

// fileWarnings describes what a good file has that is often a mistake.
func fileWarnings(file *taskfile.File) (warnings []string) {
	if file.Len() == 0 {
		return []string{"the file is empty: it has no tasks"}
	}
	found := file.Warnings()
	if len(found.LeftOut) > 0 {
		warnings = append(warnings, fmt.Sprintf("these columns are left out, since they fill no field and --payload-from-columns is not given: %.40q", found.LeftOut))
	}
	if found.BlankDue.Count > 0 {
		warnings = append(warnings, runsAtOnce(found.BlankDue, "no due time"))
	}
	if found.PastDue.Count > 0 {
		warnings = append(warnings, runsAtOnce(found.PastDue, "a due time in the past"))
	}
	return warnings
}

func runsAtOnce(tasks taskfile.TaskLines, why string) string {
	var lines []string
	for _, line := range tasks.Lines {
		lines = append(lines, strconv.Itoa(line))
	}
	if more := tasks.Count - len(lines); more > 0 {
		lines = append(lines, fmt.Sprintf("%d more", more))
	}
	return fmt.Sprintf("%s with %s will run at once: %s %s",
		tasksPhrase(tasks.Count), why, english.PluralWord(tasks.Count, "line", ""), english.WordSeries(lines, "and"))
}

// withDateOrderHint names the flag that fixes a date such as 03/04/2030.
func withDateOrderHint(err error) error {
	if errors.Is(err, when.ErrNoDateOrder) {
		return fmt.Errorf("%w, or give --date-order dmy (day first) or --date-order mdy (month first)", err)
	}
	return err
}

// columnAdvice returns lines that show which flags would load a table. A line of flags can be pasted into a shell.
func columnAdvice(header *taskfile.ColumnsError, options taskfile.Options) []string {
	if options.Columns != nil || options.PayloadFromColumns {
		return []string{"--column FIELD=NAME takes a field from the column with that name. With no NAME, no column is that field."}
	}
	payload := "--payload-from-columns"
	if i := slices.IndexFunc(header.Columns, payloadName.MatchString); i >= 0 {
		payload = columnFlag(payloadField(header.Columns[i]), header.Columns[i])
	}
	advice := []string{"To load columns of your own, add flags such as:"}
	var needsZone, needsOrder bool
	for _, i := range timeColumns(header) {
		advice = append(advice, "  "+columnFlag("due", header.Columns[i])+" "+payload)
		err := timeProblem(header, i)
		needsOrder = needsOrder || options.DateOrder == "" && errors.Is(err, when.ErrNoDateOrder)
		needsZone = needsZone || options.Zone == nil && (needsOrder || errors.Is(err, when.ErrNoZone))
	}
	if len(advice) == 1 {
		advice = append(advice, "  "+payload, "If a column has the due time, name it with --column due=NAME.")
	}
	if needsOrder {
		advice = append(advice, "Its dates also need --date-order dmy (day first) or --date-order mdy (month first).")
	}
	if needsZone {
		advice = append(advice, "Times with no offset also need their zone, such as --zone Europe/Berlin or --zone Local.")
	}
	return append(advice, "Repeat --column for other fields, such as id and kind. With any --column, the columns that fill no field are left out.", "--dry-run --json shows the tasks.")
}

func payloadField(column string) string {
	if strings.Contains(column, "64") {
		return "payload_base64"
	}
	return "payload"
}

// timeColumns returns the columns whose first cell is a date or, if it is blank, whose name suggests one.
func timeColumns(header *taskfile.ColumnsError) (columns []int) {
	for i, name := range header.Columns {
		text := firstCell(header, i)
		err := timeProblem(header, i)
		_, notNumber := strconv.Atoi(text) // a phone number looks like a Unix time
		isTime := err == nil || errors.Is(err, when.ErrNoZone) || errors.Is(err, when.ErrNoDateOrder)
		if strings.TrimSpace(name) != "" && (isTime && notNumber != nil || (isTime || text == "") && timeName.MatchString(name)) {
			columns = append(columns, i)
		}
	}
	return columns[:min(len(columns), maxSuggestions)]
}

func firstCell(header *taskfile.ColumnsError, column int) string {
	if column >= len(header.FirstRow) {
		return ""
	}
	return strings.TrimSpace(header.FirstRow[column])
}

// timeProblem returns why a column's first cell is not a whole time.
func timeProblem(header *taskfile.ColumnsError, column int) error {
	_, err := when.Time(firstCell(header, column), nil)
	return err
}

// columnFlag quotes a column's name for a shell. Characters that cannot be printed become spaces,
// which make no difference in a name.
func columnFlag(field, name string) string {
	name = strings.Join(strings.FieldsFunc(name, func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) }), " ")
	if !shellWord.MatchString(name) {
		// A backslash goes outside the quotes too, since fish gives it a meaning inside them.
		name = "'" + strings.NewReplacer(`'`, `'\''`, `\`, `'\\'`).Replace(name) + "'"
	}
	return "--column " + field + "=" + name
}
