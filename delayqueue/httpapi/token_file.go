package httpapi

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/textfile"
)

// ReadTokens reads a file that has a token on each line: 16 or more visible ASCII
// characters, and then any of the settings of a [Token]:
//
//	TOKEN name=billing queues=orders,mail-* can=enqueue,read
//	TOKEN read-only
//
// It skips blank lines and those that start with "#". Its errors give a line's number, and
// quote nothing.
func ReadTokens(r io.Reader) ([]Token, error) {
	tokens, err := readTokens(r)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", delayqueue.ErrInvalid, err)
	}
	return tokens, nil
}

// startsWithSetting finds a line that lacks its token. Its first setting would become a secret that anyone can guess.
var startsWithSetting = regexp.MustCompile(`(?i)^(name|queues|can)=`)

func readTokens(r io.Reader) ([]Token, error) {
	lines, err := textfile.Settings(r)
	if err != nil {
		return nil, err
	}
	place := func(i int) string { return fmt.Sprintf("line %d", lines[i].Number) }
	tokens := make([]Token, len(lines))
	for i, line := range lines {
		if startsWithSetting.MatchString(line.Text) {
			return nil, fmt.Errorf("%s: the token is missing; write it first, and its settings on the same line", place(i))
		}
		if tokens[i], err = parseToken(strings.Fields(line.Text)); err != nil {
			return nil, fmt.Errorf("%s: %w", place(i), err)
		}
	}
	return tokens, validateTokens(tokens, place)
}

func parseToken(words []string) (Token, error) {
	token, given := Token{Secret: words[0]}, make(map[string]bool)
	for i, word := range words[1:] {
		setting, err := token.set(word)
		if err == nil && given[setting] {
			err = fmt.Errorf("the line already gives the token's %s", setting)
		}
		if err != nil {
			return Token{}, fmt.Errorf("word %d: %w", i+2, err)
		}
		given[setting] = true
	}
	return token, nil
}

// set applies a word that follows the secret, and says which setting that was.
func (t *Token) set(word string) (setting string, _ error) {
	key, value, hasValue := strings.Cut(word, "=")
	switch key = strings.ToLower(key); {
	case !hasValue && (key == "full" || key == "read-only"):
		t.ReadOnly = key == "read-only"
		return "rights", nil
	case hasValue && key == "can":
		for right := range strings.SplitSeq(strings.ToLower(value), ",") {
			t.Rights = append(t.Rights, Right(right))
		}
		return "rights", nil
	case hasValue && key == "queues":
		t.Queues = strings.Split(value, ",")
		return "queues", nil
	case hasValue && key == "name":
		if t.Name = value; value == "" {
			return "", errBadName
		}
		return "name", nil
	}
	return "", errors.New(`write a token, and then only name=NAME, queues=A,B and one of can=RIGHT,RIGHT, "full" and "read-only"; a list has no spaces`)
}
