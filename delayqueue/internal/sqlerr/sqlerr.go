// Package sqlerr reads the errors of SQL drivers without importing one. PostgreSQL's
// drivers give a code. The errors of MySQL and SQLite are told by their text.
package sqlerr

import (
	"errors"
	"regexp"
	"slices"
)

var (
	missingTableText = regexp.MustCompile(`^Error 1146\b|\bno such table\b`)
	deniedText       = regexp.MustCompile(`^Error (1044|1045|1049|1142)\b`)
)

// State returns the code of an error from a PostgreSQL driver, or "".
func State(err error) string {
	var coded interface{ SQLState() string }
	if errors.As(err, &coded) {
		return coded.SQLState()
	}
	return ""
}

// MissingTable reports whether a statement named a table that does not exist.
func MissingTable(err error) bool {
	return err != nil && (State(err) == "42P01" || missingTableText.MatchString(err.Error()))
}

// Denied reports whether the server refused the login, its database or a statement.
func Denied(err error) bool {
	return err != nil && (slices.Contains([]string{"28000", "28P01", "3D000", "42501"}, State(err)) || deniedText.MatchString(err.Error()))
}
