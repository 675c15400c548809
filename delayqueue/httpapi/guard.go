package httpapi

import (
	"context"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

var (
	errOtherOrigin = newProblem(http.StatusForbidden, "forbidden", "a page of another origin may not use this server")
	errOtherHost   = newProblem(http.StatusForbidden, "forbidden", "with no tokens, the server answers only to localhost and loopback addresses")
	errNoToken     = newProblem(http.StatusUnauthorized, "unauthorized", `send one of the server's tokens, as "Authorization: Bearer TOKEN"`)
)

// Guard passes on the requests that bear one of the tokens, as "Authorization: Bearer TOKEN".
// To replace the tokens later, use [TokenSet.Guard].
//
// If next is a [*Handler], each of its routes asks for its own [Right] on its own queue. Guard
// cannot know what any other handler shows or changes. So there, GET and HEAD need [RightRead]
// on all queues, and other methods need [RightAdmin] on all queues. Put your own middleware
// around the guard, and not between it and a Handler.
//
// With no tokens it is for a server that listens on loopback: it refuses a request
// for any other host, or from a page of another origin, so that no web page can reach
// the server through its visitor's browser.
func Guard(next http.Handler, tokens []Token) http.Handler {
	if len(tokens) == 0 {
		return guardLoopback(next)
	}
	set := new(TokenSet)
	set.store(tokens)
	return set.Guard(next)
}

// Guard is like the function [Guard], but checks each request against the set's current tokens.
func (s *TokenSet) Guard(next http.Handler) http.Handler {
	api, isAPI := next.(*Handler)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		c := s.bearerOf(r)
		if c == nil {
			if isAPI {
				_, pattern := api.mux.Handler(r)
				noteRoute(r.Context(), pattern, "")
			}
			errNoToken.write(w)
			return
		}
		noteToken(r.Context(), c.name)
		if !isAPI {
			if refusal := c.check(needOfOtherHandler(r)); refusal != nil {
				refusal.write(w)
				return
			}
		}
		next.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), callerKey{}, c)))
	})
}

func needOfOtherHandler(r *http.Request) need {
	if r.Method == http.MethodGet || r.Method == http.MethodHead {
		return need{right: RightRead, scope: allQueues}
	}
	return need{right: RightAdmin, scope: allQueues}
}

func guardLoopback(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if refusal := checkLocal(r); refusal != nil {
			refusal.write(w)
			return
		}
		next.ServeHTTP(w, r)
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
