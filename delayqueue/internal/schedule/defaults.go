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

// WithDefaults returns a stored rule as its tasks get it: a queue's stored defaults take the place
// of the built-in values.
func WithDefaults(r layout.Rule, stored layout.Defaults) layout.Rule {
	if r.MaxAttempts == builtInAttempts {
		r.MaxAttempts = stored.MaxAttempts
	}
	if r.Timeout == layout.BuiltIn().Timeout {
		r.Timeout = stored.Timeout
	}
	return withBuiltIn(r)
}
