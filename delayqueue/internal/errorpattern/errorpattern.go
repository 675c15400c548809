// Package errorpattern removes the parts of an error's text that differ from task to task, so that
// errors with the same cause can be counted together.
package errorpattern

import (
	"regexp"
	"strings"
	"unicode"
)

// maxLength is the most characters that a pattern keeps.
const maxLength = 200

var (
	// uuidOrEmail finds the parts that vary although they may have words with no digit.
	uuidOrEmail = regexp.MustCompile(`[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}|[\pL\pN._%+-]+@[\pL\pN-]+(\.[\pL\pN-]+)+`)
	// starsInARow is what remains of a time, an address or a decimal number.
	starsInARow = regexp.MustCompile(`\*([-+.:,]\*)+`)
)

// Of returns the start of an error's main line, with a "*" for each part that varies from
// task to task: a word that has a digit, a UUID, or an email address.
func Of(text string) string {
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
	if len(pattern) > maxLength {
		return string(pattern[:maxLength]) + "…"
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
