package httpapi

import (
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/delayq/delayq/delayqueue"
)

// TokenSet is a list of tokens that can be replaced while a server runs. Make one with
// [NewTokenSet]. It is safe for concurrent use.
type TokenSet struct {
	// callers is keyed by digest, so that the time of a look-up tells nothing of a secret.
	// It is stored with mu held.
	callers atomic.Pointer[map[digest]*caller]

	mu   sync.Mutex
	open map[*openRequest]struct{}
}

type digest = [sha256.Size]byte

// openRequest is a stream or a long poll, which ends once its token no longer allows it.
type openRequest struct {
	token digest
	need  need
	end   context.CancelCauseFunc
}

// NewTokenSet returns a set of tokens. It checks them as [TokenSet.Replace] does.
func NewTokenSet(tokens []Token) (*TokenSet, error) {
	set := new(TokenSet)
	if err := set.Replace(tokens); err != nil {
		return nil, err
	}
	return set, nil
}

// Replace replaces all the tokens. It ends each event stream and long poll that the new tokens do
// not allow, and leaves the rest open.
//
// It fails with [delayqueue.ErrInvalid] for an empty list, or for a token that [ReadTokens] would
// refuse. The set then keeps its old tokens.
func (s *TokenSet) Replace(tokens []Token) error {
	if err := validateTokens(tokens, func(i int) string { return fmt.Sprintf("token %d", i+1) }); err != nil {
		return fmt.Errorf("%w: %w", delayqueue.ErrInvalid, err)
	}
	s.store(tokens)
	return nil
}

func (s *TokenSet) store(tokens []Token) {
	callers := make(map[digest]*caller, len(tokens))
	for i, token := range tokens {
		c := newCaller(token, i+1)
		c.set, c.digest = s, sha256.Sum256([]byte(token.Secret))
		callers[c.digest] = c
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.callers.Store(&callers)
	for request := range s.open {
		s.endIfRefused(request)
	}
}

// bearerOf returns nil unless a request has one of the tokens.
func (s *TokenSet) bearerOf(r *http.Request) *caller {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if secret = strings.TrimSpace(secret); !strings.EqualFold(scheme, "Bearer") || secret == "" {
		return nil
	}
	return s.lookUp(sha256.Sum256([]byte(secret)))
}

func (s *TokenSet) lookUp(token digest) *caller {
	if callers := s.callers.Load(); callers != nil {
		return (*callers)[token]
	}
	return nil
}

var errRevoked = newProblem(http.StatusUnauthorized, "unauthorized", "the token has been revoked; send another")

func (s *TokenSet) endIfRefused(request *openRequest) {
	refusal := errRevoked
	if c := s.lookUp(request.token); c != nil {
		refusal = c.check(request.need)
	}
	if refusal != nil {
		request.end(refusal)
	}
}

// track has a request checked again at each replacement, until forget is called.
func (s *TokenSet) track(request *openRequest) (forget func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open == nil {
		s.open = make(map[*openRequest]struct{})
	}
	s.open[request] = struct{}{}
	s.endIfRefused(request) // the tokens may have been replaced since it was admitted
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.open, request)
	}
}
