package httpapi

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/delayq/delayq/delayqueue/internal/limit"
)

// Right is a kind of request that a [Token] may make. The OpenAPI document gives the right
// that each route needs.
type Right string

// The rights. Only [RightAdmin] includes the others.
const (
	// RightRead reads tasks with their payloads, and events, counts, schedules and rules.
	RightRead Right = "read"
	// RightEnqueue enqueues tasks, and reschedules, cancels or retries one task by its ID.
	RightEnqueue Right = "enqueue"
	// RightWork receives tasks, extends their deadlines and reports their results.
	RightWork Right = "work"
	// RightAdmin does everything, such as bulk changes, purges, pauses, schedules and rules.
	RightAdmin Right = "admin"
)

var allRights = []Right{RightRead, RightEnqueue, RightWork, RightAdmin}

// everyQueue is the pattern that matches all queues.
const everyQueue = "*"

// Token is a secret that [Guard] accepts, and what its bearer may do. With only a secret, it
// allows everything.
type Token struct {
	_ [0]func() // not comparable, so that it can gain any field

	Secret string
	// ReadOnly takes away every right but [RightRead].
	ReadOnly bool
	// Name stands for the token in logs. It is 1 to 64 letters, digits, ".", "_" and "-", and
	// several tokens may share one. The default is "token-N", for the Nth token of its list.
	Name string
	// Queues are names, or prefixes that end in "*". Nil is every queue, and an empty list is none.
	Queues []string
	// Rights says what the token may do on those queues. Nil is every right, and an empty list is none.
	Rights []Right
}

// String hides the secret.
func (Token) String() string { return "(a token)" }

// The errors about a token quote nothing, since any word may be a secret in the wrong place.
var (
	errNoTokens     = errors.New("there is no token; make one with: openssl rand -hex 32")
	errShortSecret  = errors.New("a token is 16 or more visible ASCII characters; make one with: openssl rand -hex 32")
	errBadName      = errors.New(`a name is 1 to 64 letters, digits, ".", "_" and "-"`)
	errSecretName   = errors.New("the name is also a token, and names are logged; choose another name")
	errBadQueue     = errors.New(`write each queue as its name, or as a prefix that ends in "*", as in queues=orders,mail-*`)
	errUnknownRight = errors.New("a right is unknown; choose from read, enqueue, work and admin, as in can=enqueue,read")
)

var secretPattern = regexp.MustCompile(`^[!-~]{16,}$`)

func (t Token) validate() error {
	switch {
	case !secretPattern.MatchString(t.Secret):
		return errShortSecret
	case t.Name != "" && limit.Name("token", t.Name) != nil:
		return errBadName
	case slices.ContainsFunc(t.Queues, isBadPattern):
		return errBadQueue
	case slices.ContainsFunc(t.Rights, func(r Right) bool { return !slices.Contains(allRights, r) }):
		return errUnknownRight
	}
	return nil
}

func isBadPattern(pattern string) bool {
	return pattern != everyQueue && limit.Name("queue", strings.TrimSuffix(pattern, "*")) != nil
}

// validateTokens checks a whole list. place says where the token with an index came from.
func validateTokens(tokens []Token, place func(index int) string) error {
	if len(tokens) == 0 {
		return errNoTokens
	}
	secrets := make(map[string]bool, len(tokens))
	for i, token := range tokens {
		if err := token.validate(); err != nil {
			return fmt.Errorf("%s: %w", place(i), err)
		}
		if secrets[token.Secret] {
			return fmt.Errorf("%s: the same token comes earlier; remove one", place(i))
		}
		secrets[token.Secret] = true
	}
	for i, token := range tokens {
		if secrets[token.Name] {
			return fmt.Errorf("%s: %w", place(i), errSecretName)
		}
	}
	return nil
}
