package redis

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"

	goredis "github.com/redis/go-redis/v9"

	"github.com/delayq/delayq/backend"
)

const spaceRemedy = "let tasks run, purge finished ones, or raise maxmemory"

// verdicts holds the definite answers of Redis and of the scripts, by their first word.
var verdicts = map[string]error{
	"LEASELOST": backend.ErrLeaseLost,
	"OOM":       fmt.Errorf("%w: Redis has reached its maxmemory; %s", backend.ErrFull, spaceRemedy),
	"WRONGPASS": fmt.Errorf("%w: Redis refused the login; check the user name and password", backend.ErrDenied),
	"NOAUTH":    fmt.Errorf("%w: Redis requires a login; give its password, and sentinel_password if Sentinel has one", backend.ErrDenied),
	"NOPERM":    errPermission,
	"WRONGTYPE": invalid("another program has a key in the namespace; choose another namespace"),
	"DROPPED":   fmt.Errorf("%w: %s", backend.ErrUnavailable, explain(droppedWrites)),
	"NOINFO": invalid("this server does not let a script read the replication ID from INFO, which delayq needs to notice a failover; " +
		"use Redis Open Source or Valkey with INFO enabled, or etcd. Redis Cloud and Redis Enterprise are not supported"),
	"FORMAT": fmt.Errorf("%w than this release reads; nothing was changed, so upgrade delayq", backend.ErrNewerFormat),
}

var errPermission = fmt.Errorf("%w: the Redis user needs the namespace's keys, such as ~{delayq}:*, and the commands "+
	"+@hash +@sortedset +@stream +eval +evalsha +type +time +info +select, and in a Cluster +asking +cluster|shards +cluster|slots", backend.ErrDenied)

// mistakes holds what is wrong with a URL, by a part of the answer that it gets.
var mistakes = map[string]error{
	"DB index is out of range":   invalid("the server has no such database; change the number in the URL"),
	"cluster support disabled":   invalid("several hosts must be a Cluster, or Sentinels with ?master=NAME in the URL"),
	"unknown command 'sentinel'": invalid("this is no Sentinel; remove master=NAME from the URL"),
}

// remedies are for the passing refusals that may need an operator.
var remedies = map[string]string{
	"READONLY":   "this is a replica; connect to its primary, or through Sentinel",
	"NOREPLICAS": "start a replica, or lower min-replicas-to-write",
	"MISCONF":    "free some of Redis' disk",
}

// passingRefusals are the first words with which a server declines a script unrun.
var passingRefusals = []string{"LOADING", "BUSY", "READONLY", "MASTERDOWN", "CLUSTERDOWN", "TRYAGAIN", "NOREPLICAS", "MISCONF", "MOVED", "ASK"}

// unsentError is why a request was not even begun.
type unsentError struct{ error }

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", backend.ErrInvalid, fmt.Sprintf(format, args...))
}

// answerOf splits a server's error into its first word and the rest. Both are empty if
// err is not from a server.
func answerOf(err error) (word, rest string) {
	if answer, ok := errors.AsType[goredis.Error](err); ok {
		word, rest, _ = strings.Cut(strings.TrimPrefix(answer.Error(), "ERR "), " ")
	}
	return word, rest
}

// definiteError returns nil unless err is a definite answer.
func definiteError(err error) error {
	word, rest := answerOf(err)
	switch {
	case isAskingDenied(err):
		return nil
	case word == "AHEAD":
		return fmt.Errorf("%w, which is at %s", backend.ErrAhead, rest)
	case word == "COMPACTED":
		return &backend.CompactedError{Oldest: number(rest) + 1}
	case strings.Contains(rest, "unauthenticated"): // a long command is not even read
		return verdicts["NOAUTH"]
	case strings.Contains(rest, "can't run this command"), strings.Contains(rest, "has no permissions"):
		return errPermission
	case isCertificateFault(err):
		return fmt.Errorf("%w: %s", backend.ErrDenied, err.Error())
	}
	for answer, mistake := range mistakes {
		if strings.Contains(err.Error(), answer) {
			return mistake
		}
	}
	return verdicts[word]
}

// translate returns the contract's error for err, which wraps unanswered unless there is
// a definite answer. A context's error is wrapped only if it is the caller's.
func (s *Store) translate(ctx context.Context, err, unanswered error) error {
	if err == nil {
		return nil
	}
	if definite := definiteError(err); definite != nil {
		return definite
	}
	if deadline, ok := ctx.Deadline(); ok && !time.Now().Before(deadline) {
		<-ctx.Done() // the client may act on a deadline before the context's timer does
	}
	switch {
	case s.life.Err() != nil && errors.Is(unanswered, backend.ErrUnavailable):
		return backend.ErrClosed
	case ctx.Err() == nil:
		return fmt.Errorf("%w: %s", unanswered, err.Error())
	case errors.Is(err, ctx.Err()):
		return fmt.Errorf("%w: %w", unanswered, err)
	default:
		return fmt.Errorf("%w: %w: %s", unanswered, ctx.Err(), err.Error())
	}
}

// withRemedy adds to a passing refusal what an operator can do about it.
func withRemedy(err error) error {
	if isAskingDenied(err) {
		return fmt.Errorf("%w (the Cluster is moving the namespace's slot; finish the move, or give the Redis user +asking)", err)
	}
	if word, _ := answerOf(err); remedies[word] != "" {
		return fmt.Errorf("%w (%s)", err, remedies[word])
	}
	return err
}

// wasDeclined reports whether a request surely did not run, and may in a moment.
func wasDeclined(err error) bool {
	word, _ := answerOf(err)
	network, _ := errors.AsType[*net.OpError](err)
	_, unsent := errors.AsType[unsentError](err)
	return unsent || slices.Contains(passingRefusals, word) || isAskingDenied(err) ||
		network != nil && network.Op == "dial" || errors.Is(err, goredis.ErrPoolTimeout) || goredis.IsMaxClientsError(err)
}

// isAskingDenied reports whether the login may not follow its keys to the node that is
// importing their slot. The client then gives this error in place of the request's own.
func isAskingDenied(err error) bool {
	word, rest := answerOf(err)
	return word == "NOPERM" && strings.Contains(rest, "'asking'")
}

// isTransient reports whether the same request may succeed in a moment.
func isTransient(err error) bool {
	word, _ := answerOf(err)
	return word == "" && !errors.Is(err, goredis.ErrClosed) && !isCertificateFault(err) || wasDeclined(err)
}

// isCertificateFault reports whether either side refused the other's certificate. It is
// not tried again, as a later try may hear only that the connection was reset.
func isCertificateFault(err error) bool {
	network, _ := errors.AsType[*net.OpError](err)
	_, unverified := errors.AsType[*tls.CertificateVerificationError](err)
	return unverified || network != nil && network.Op == "remote error" && strings.Contains(network.Error(), "certificate")
}

func isTimeout(err error) bool {
	network, ok := errors.AsType[net.Error](err)
	return ok && network.Timeout()
}
