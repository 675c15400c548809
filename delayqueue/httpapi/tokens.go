package httpapi

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/delayq/delayq/delayqueue"
	"github.com/delayq/delayq/delayqueue/internal/textfile"
)

// Token is a secret that [Guard] accepts.
type Token struct {
	_ [0]func() // not comparable, so that it can gain any field

	Secret   string
	ReadOnly bool
}

// String hides the secret.
func (Token) String() string { return "(a token)" }

var tokenPattern = regexp.MustCompile(`^[!-~]{16,}$`)

// ReadTokens reads a file that has a token on each line: 16 or more visible ASCII
// characters, and then "read-only" if it is so. It skips blank lines and those that
// start with "#". Its errors quote nothing.
func ReadTokens(r io.Reader) ([]Token, error) {
	lines, err := textfile.Settings(r)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", delayqueue.ErrInvalid, err)
	}
	var tokens []Token
	for _, line := range lines {
		token, err := parseToken(strings.Fields(line.Text))
		if err == nil && slices.ContainsFunc(tokens, func(t Token) bool { return t.Secret == token.Secret }) {
			err = errors.New("an earlier line has the same token; remove one")
		}
		if err != nil {
			return nil, fmt.Errorf("%w: line %d: %w", delayqueue.ErrInvalid, line.Number, err)
		}
		tokens = append(tokens, token)
	}
	if len(tokens) == 0 {
		return nil, fmt.Errorf("%w: there is no token; make one with: openssl rand -hex 32", delayqueue.ErrInvalid)
	}
	return tokens, nil
}

func parseToken(words []string) (Token, error) {
	access := strings.ToLower(strings.Join(words[1:], " "))
	switch {
	case access != "" && access != "full" && access != "read-only":
		return Token{}, errors.New(`write a token, and then nothing, "full" or "read-only"`)
	case !tokenPattern.MatchString(words[0]):
		return Token{}, errors.New("a token is 16 or more visible ASCII characters; make one with: openssl rand -hex 32")
	}
	return Token{Secret: words[0], ReadOnly: access == "read-only"}, nil
}
