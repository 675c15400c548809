//go:build linux

package main

import (
	"fmt"
	"io"
	"strings"
	"time"
)

// size is a number of bytes.
type size int64

const (
	mebibyte size = 1 << 20
	megabyte size = 1e6
)

func (s size) String() string { return fmt.Sprintf("%.0f MiB", float64(s)/float64(mebibyte)) }

// table prints each row as soon as it is known.
type table struct {
	out io.Writer
	// caseName is that of the case that is running.
	caseName string
	missed   bool
}

func (t *table) printHeader() {
	fmt.Fprint(t.out, "| Case | What | Figure | Target | Result |\n|---|---|--:|--:|---|\n")
}

func (t *table) sizeUnder(what string, got, limit size) {
	t.judge(what, got, fmt.Sprint("under ", limit), got < limit)
}

func (t *table) timeUnder(what string, got, limit time.Duration) {
	t.judge(what, got.Round(time.Millisecond), fmt.Sprint("under ", limit), got < limit)
}

// rightAnswer is the target in a row that has an error in place of a figure.
const rightAnswer = "a right answer"

// wrong reports that there is no figure, because the work was not done.
func (t *table) wrong(what string, err error) {
	oneCell := strings.NewReplacer("\n", " ", "|", "/")
	t.judge(what, fmt.Sprintf("%.400s", oneCell.Replace(err.Error())), rightAnswer, false)
}

// note reports a figure that has no target.
func (t *table) note(what string, figure any) { t.printRow(what, figure, "", "") }

func (t *table) judge(what string, figure any, target string, met bool) {
	result := "met"
	if !met {
		result, t.missed = "**missed**", true
	}
	t.printRow(what, figure, target, result)
}

func (t *table) printRow(what string, figure any, target, result string) {
	fmt.Fprintf(t.out, "| %s | %s | %v | %s | %s |\n", t.caseName, what, figure, target, result)
}
