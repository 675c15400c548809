package delayqueue

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	// maxPatternLength is how many characters of an error its pattern has.
	maxPatternLength = 200
	// noMessage stands for an error that is empty, or is no longer in the task's history.
	noMessage = "(no message)"
)

// lastFailure returns the latest attempt that failed, was lost or had expired, and whether the
// task has failed at all. Its Error is never empty.
func (t *Task) lastFailure() (Attempt, bool) {
	for _, a := range slices.Backward(t.History) {
		if a.Outcome == OutcomeFailed || a.Outcome == OutcomeLost || a.Outcome == OutcomeExpired {
			a.Error = cmp.Or(strings.TrimSpace(a.Error), noMessage)
			return a, true
		}
	}
	return Attempt{Error: noMessage}, t.State == StateDead || t.isRetrying()
}

// isRetrying reports whether the task waits, and has used an attempt.
func (t *Task) isRetrying() bool {
	return (t.State == StateScheduled || t.State == StateReady) && t.Attempt > 0
}

// failedWith reports whether the task's last error, or the pattern of that, contains a text.
func (t *Task) failedWith(text string) bool {
	last, failed := t.lastFailure()
	return failed && (strings.Contains(last.Error, text) || strings.Contains(errorPattern(last.Error), text))
}

var (
	// uuidOrEmail finds the parts that vary although they may have words with no digit.
	uuidOrEmail = regexp.MustCompile(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}|[\pL\pN._%+-]+@[\pL\pN-]+(\.[\pL\pN-]+)+`)
	// starsInARow is what remains of a time, an address or a decimal number.
	starsInARow = regexp.MustCompile(`\*([-+.:,]\*)+`)
)

// errorPattern returns the start of an error's main line, with a "*" for each part that varies from
// task to task: a word that has a digit, a UUID, or an email address.
func errorPattern(text string) string {
	text = lineWithCause(text)
	if strings.Contains(text, "@") || strings.Count(text, "-") >= 4 {
		text = uuidOrEmail.ReplaceAllLiteralString(text, "*")
	}
	var folded strings.Builder
	for text != "" {
		word := text[:len(text)-len(strings.TrimLeftFunc(text, isInWord))]
		rest := strings.TrimLeftFunc(text[len(word):], func(r rune) bool { return !isInWord(r) })
		between := text[len(word) : len(text)-len(rest)]
		if strings.ContainsFunc(word, unicode.IsDigit) {
			word = "*"
		}
		folded.WriteString(word)
		folded.WriteString(between)
		text = rest
	}
	pattern := []rune(strings.Join(strings.Fields(starsInARow.ReplaceAllLiteralString(folded.String(), "*")), " "))
	if len(pattern) > maxPatternLength {
		return string(pattern[:maxPatternLength]) + "…"
	}
	return string(pattern)
}

// lineWithCause returns an error's first line, since a stack trace may follow. But a command's
// output and a Python traceback end with the cause.
func lineWithCause(text string) string {
	first, _, several := strings.Cut(text, "\n")
	if !several || !strings.HasPrefix(text, "exit status ") && !strings.HasPrefix(text, "Traceback ") {
		return first
	}
	start, _, _ := strings.Cut(first, ":")
	return start + ": " + text[strings.LastIndex(text, "\n")+1:]
}

// isInWord is false for the letters of scripts that put no spaces between words, so that a number
// does not take the sentence around it along.
func isInWord(r rune) bool {
	return r == 'µ' || unicode.IsDigit(r) || unicode.Is(unicode.Latin, r)
}
