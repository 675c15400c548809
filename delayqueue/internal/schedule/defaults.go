package schedule

import (
	"cmp"

	"github.com/delayq/delayq/delayqueue/internal/layout"
)

// builtInAttempts is lower than that of other tasks, since another tick will follow.
const builtInAttempts = 3

// withBuiltIn gives a rule the built-in attempt limit and timeout where it has none. Release 1
// takes a schedule that is stored without them for damaged.
func withBuiltIn(r layout.Rule) layout.Rule {
	r.MaxAttempts, r.Timeout = cmp.Or(r.MaxAttempts, builtInAttempts), cmp.Or(r.Timeout, layout.BuiltIn().Timeout)
	return r
}

// AsGiven returns a stored rule without the attempt limit and the timeout that its owner left out.
func AsGiven(r layout.Rule) layout.Rule {
	if r.MaxAttempts == builtInAttempts && !r.Details.OwnAttempts {
		r.MaxAttempts = 0
	}
	if r.Timeout == layout.BuiltIn().Timeout && !r.Details.OwnTimeout {
		r.Timeout = 0
	}
	return r
}

// asStored is the inverse of [AsGiven].
func asStored(r layout.Rule) layout.Rule {
	r.Details.OwnAttempts, r.Details.OwnTimeout = r.MaxAttempts == builtInAttempts, r.Timeout == layout.BuiltIn().Timeout
	return withBuiltIn(r)
}

// WithDefaults returns a stored rule as its tasks get it, in a queue with some stored defaults.
func WithDefaults(r layout.Rule, stored layout.Defaults) layout.Rule {
	r = AsGiven(r)
	r.MaxAttempts, r.Timeout = cmp.Or(r.MaxAttempts, stored.MaxAttempts), cmp.Or(r.Timeout, stored.Timeout)
	return withBuiltIn(r)
}

// sameLimit reports whether a put leaves a limit as it was. Giving the built-in value that a schedule
// already gets is no change, so that a schedule that was read back can be put again without a write.
func sameLimit[T ~int | ~int64](was, given, stored, builtIn T) bool {
	return was == given || was == 0 && stored == 0 && given == builtIn
}
