package when

import (
	"errors"
	"fmt"
	"regexp"
	"time"
)

// DateOrder says what a date such as 03/04/2030 means. The zero value refuses such dates.
type DateOrder string

// The orders of a date that ends in its year.
const (
	// DayFirst reads 03/04/2030 as 3 April.
	DayFirst DateOrder = "dmy"
	// MonthFirst reads 03/04/2030 as 4 March.
	MonthFirst DateOrder = "mdy"
)

// ErrNoDateOrder means that a date starts with a day or a month, and that no [DateOrder] says which.
var ErrNoDateOrder = errors.New("the date is ambiguous; write year-month-day, as in 2030-03-04T09:00:00Z")

var errNotTime = errors.New("write a real date and time such as 2030-03-04T09:00:00Z, or Unix seconds or milliseconds")

// Each pattern is for text in upper case. It captures the three parts of the date, and what follows.
var (
	yearFirst      = datePattern(`(\d{4}) ?[/.-] ?(\d\d?) ?[/.-] ?(\d\d?)`)
	yearLast       = datePattern(`(\d\d?)[/.-] ?(\d\d?)[/.-] ?(\d{4}|\d\d)`)
	dayAndName     = datePattern(`(\d\d?)[ /.-]+([A-Z]{3,9})[ /.,-]+(\d{4}|\d\d)`)
	monthNameFirst = datePattern(`([A-Z]{3,9})\.? (\d\d?),? (\d{4})`)
)

func datePattern(date string) *regexp.Regexp {
	return regexp.MustCompile(`^` + date + `\.?(?:(?:T|,? )(.+))?$`)
}

// cutDate returns the date that text starts with, as midnight in UTC, and the time of day after it.
func (o DateOrder) cutDate(text string) (date time.Time, clock string, err error) {
	if m := yearFirst.FindStringSubmatch(text); m != nil {
		date, err = dateOf(m[1], m[2], m[3])
		return date, m[4], err
	}
	if m := dayAndName.FindStringSubmatch(text); m != nil {
		date, err = dateOf(m[3], m[2], m[1])
		return date, m[4], err
	}
	if m := monthNameFirst.FindStringSubmatch(text); m != nil {
		date, err = dateOf(m[3], m[1], m[2])
		return date, m[4], err
	}
	m := yearLast.FindStringSubmatch(text)
	switch {
	case m == nil:
		return date, "", errNotTime
	case o == DayFirst:
		date, err = dateOf(m[3], m[2], m[1])
	case o == MonthFirst:
		date, err = dateOf(m[3], m[1], m[2])
	default:
		return date, "", ErrNoDateOrder
	}
	if err != nil {
		err = fmt.Errorf("there is no such date in the order %s; check the date and the order", o)
	}
	return date, m[4], err
}

// dateOf takes a month's number or its English name. A year of two digits is from 2000 to 2099,
// since a queue has no use for the century before.
func dateOf(year, month, day string) (time.Time, error) {
	if len(year) == 2 {
		year = "20" + year
	}
	if month == "SEPT" {
		month = "SEP"
	}
	for _, layout := range []string{"2006 1 2", "2006 Jan 2", "2006 January 2"} {
		if date, err := time.Parse(layout, year+" "+month+" "+day); err == nil {
			return date, nil
		}
	}
	return time.Time{}, errNotTime
}
