package output

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Escape writes out, as Go escapes, the characters that could move a terminal's
// cursor or reorder its text, and any bytes that are not UTF-8.
func Escape(text string) string {
	return escape(text, func(char string) string { return strings.Trim(strconv.QuoteToASCII(char), `"`) })
}

// escapeJSON does the same to one line of JSON, without changing its meaning.
func escapeJSON(line string) string {
	return escape(line, func(char string) string {
		r, _ := utf8.DecodeRuneInString(char)
		return fmt.Sprintf(`\u%04x`, r)
	})
}

func escape(text string, spell func(char string) string) string {
	var out strings.Builder
	out.Grow(len(text))
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if isControl(r) || r == utf8.RuneError && size == 1 {
			out.WriteString(spell(text[:size]))
		} else {
			out.WriteString(text[:size])
		}
		text = text[size:]
	}
	return out.String()
}

func isControl(r rune) bool {
	return unicode.IsControl(r) || r > unicode.MaxLatin1 && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}
