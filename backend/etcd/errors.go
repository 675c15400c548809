package etcd

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/delayq/delayq/backend"
)

var (
	errFull = fmt.Errorf("%w: etcd has reached its quota; compact its history, defragment it and disarm "+
		"the alarm (etcdctl compact, defrag, alarm disarm), or raise the quota and disarm the alarm", backend.ErrFull)
	errLogin   = fmt.Errorf("%w: etcd refused the login; check the user name and password", backend.ErrDenied)
	errNoLogin = fmt.Errorf("%w: etcd requires a login; give a user name and password", backend.ErrDenied)
	errRole    = fmt.Errorf("%w: the etcd user needs a role that may read and write the key prefix", backend.ErrDenied)
)

// verdicts holds etcd's definite answers. Apart from a lack of space, each one
// means that the request had no effect.
var verdicts = map[error]error{
	rpctypes.ErrNoSpace:          errFull,
	rpctypes.ErrCompacted:        backend.ErrCompacted,
	rpctypes.ErrFutureRev:        backend.ErrAhead,
	rpctypes.ErrLeaseNotFound:    backend.ErrLeaseLost,
	rpctypes.ErrAuthFailed:       errLogin,
	rpctypes.ErrInvalidAuthToken: errLogin,
	rpctypes.ErrAuthOldRevision:  errLogin,
	rpctypes.ErrUserEmpty:        errNoLogin,
	rpctypes.ErrPermissionDenied: errRole,
	rpctypes.ErrEmptyKey:         invalid("a key is empty"),
	rpctypes.ErrDuplicateKey:     invalid("a key is written twice"),
	rpctypes.ErrLeaseTTLTooLarge: invalid("etcd grants no lease that long"),
	rpctypes.ErrTooManyOps:       invalid("too many operations; etcd's --max-txn-ops must be at least %d", maxTxnOps),
	rpctypes.ErrRequestTooLarge:  invalid("the request is larger than etcd's --max-request-bytes"),
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", backend.ErrInvalid, fmt.Sprintf(format, args...))
}

// translate turns the error of a request that had no effect, or is safe to
// repeat, into the contract's.
func (s *Store) translate(ctx context.Context, err error) error {
	if err != nil && s.life.Err() != nil {
		return backend.ErrClosed
	}
	return classify(ctx, err, backend.ErrUnavailable)
}

// classify returns etcd's definite answer if err holds one, and otherwise wraps
// unanswered. A context's error is wrapped only if it is the caller's.
func classify(ctx context.Context, err, unanswered error) error {
	if err == nil || errors.Is(err, backend.ErrInvalid) || errors.Is(err, backend.ErrDenied) {
		return err // this package's own refusals need no translation
	}
	if answer, ok := errors.AsType[rpctypes.EtcdError](rpctypes.Error(err)); ok && verdicts[answer] != nil {
		return verdicts[answer]
	}
	cause := status.Convert(err).Message()
	if _, dialling, found := strings.Cut(cause, "Error while dialing: "); found {
		cause = strings.TrimSuffix(dialling, `"`) // without gRPC's layers of wrapping
	}
	switch ended := contextError(ctx); {
	case ended == nil:
		return fmt.Errorf("%w: %s", unanswered, cause)
	case ended.Error() == cause:
		return fmt.Errorf("%w: %w", unanswered, ended)
	default:
		return fmt.Errorf("%w: %w: %s", unanswered, ended, cause)
	}
}

// contextError is ctx.Err, but also reports a deadline that gRPC has acted on
// before the context's own timer fired.
func contextError(ctx context.Context) error {
	if deadline, ok := ctx.Deadline(); ok && ctx.Err() == nil && !time.Now().Before(deadline) {
		return context.DeadlineExceeded
	}
	return ctx.Err()
}

// wasDeclined reports whether a member declined a request before proposing it.
func wasDeclined(err error) bool {
	err = rpctypes.Error(err)
	return errors.Is(err, rpctypes.ErrNoLeader) || errors.Is(err, rpctypes.ErrTooManyRequests)
}

// isTransient reports whether the same request may succeed in a moment.
func isTransient(err error) bool {
	return status.Code(err) == codes.Unavailable || wasDeclined(err)
}
