package httpapi

import (
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

var (
	errOtherOrigin = newProblem(http.StatusForbidden, "forbidden", "a page of another origin may not use this server")
	errOtherHost   = newProblem(http.StatusForbidden, "forbidden", "with no tokens, the server answers only to localhost and loopback addresses")
	errReadOnly    = newProblem(http.StatusForbidden, "forbidden", "the token is read-only; use a full one")
	errNoToken     = newProblem(http.StatusUnauthorized, "unauthorized", `send one of the server's tokens, as "Authorization: Bearer TOKEN"`)
)

// Guard passes on the requests that bear one of the tokens, as "Authorization:
// Bearer TOKEN". A read-only token allows only GET and HEAD. A [Handler] behind it
// tells callers which kind they have, at /v1/access.
//
// With no tokens it is for a server that listens on loopback: it refuses a request
// for any other host, or from a page of another origin, so that no web page can reach
// the server through its visitor's browser.
func Guard(next http.Handler, tokens []Token) http.Handler {
	check := func(r *http.Request) (readOnly bool, _ *problem) { return false, checkLocal(r) }
	if len(tokens) > 0 {
		check = keyringOf(tokens).check
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		readOnly, refusal := check(r)
		if refusal == nil {
			if readOnly {
				r = r.WithContext(context.WithValue(r.Context(), readOnlyKey{}, true))
			}
			next.ServeHTTP(w, r)
			return
		}
		if refusal == errNoToken {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		refusal.write(w)
	})
}

func checkLocal(r *http.Request) *problem {
	host := (&url.URL{Host: r.Host}).Hostname()
	if address, err := netip.ParseAddr(host); !strings.EqualFold(host, "localhost") && (err != nil || !address.IsLoopback()) {
		return errOtherHost
	}
	if origin := r.Header.Get("Origin"); origin != "" && origin != "http://"+r.Host && origin != "https://"+r.Host {
		return errOtherOrigin
	}
	return nil
}

// keyring holds digests, so that a comparison's time does not even tell a length.
type keyring []key

type key struct {
	digest   [sha256.Size]byte
	readOnly bool
}

func keyringOf(tokens []Token) keyring {
	keys := make(keyring, len(tokens))
	for i, token := range tokens {
		keys[i] = key{sha256.Sum256([]byte(token.Secret)), token.ReadOnly}
	}
	return keys
}

func (keys keyring) check(r *http.Request) (readOnly bool, _ *problem) {
	scheme, secret, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	if secret = strings.TrimSpace(secret); !strings.EqualFold(scheme, "Bearer") || secret == "" {
		return false, errNoToken
	}
	digest, verdict := sha256.Sum256([]byte(secret)), errNoToken
	for _, k := range keys {
		if subtle.ConstantTimeCompare(digest[:], k.digest[:]) == 0 {
			continue
		}
		if readOnly, verdict = k.readOnly, nil; readOnly && r.Method != http.MethodGet && r.Method != http.MethodHead {
			verdict = errReadOnly
		}
	}
	return readOnly, verdict
}
