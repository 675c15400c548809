package redis

import (
	"cmp"
	"crypto/tls"
	"regexp"
	"time"
)

const defaultNamespace = "delayq"

var namespacePattern = regexp.MustCompile(`^[\w.:-]{1,64}$`)

// Option changes how a store connects or what it keeps. It overrides the URL.
type Option func(*settings)

type settings struct {
	tls            *tls.Config
	user, password string

	namespace          string
	historyAge         time.Duration
	historyBytes       int64
	withoutPersistence bool
}

// WithTLS makes [Open] connect over TLS with this configuration, whichever scheme the URL
// has. Without it, rediss:// trusts the system's certificate authorities. A nil
// configuration changes nothing.
func WithTLS(config *tls.Config) Option {
	return func(s *settings) { s.tls = cmp.Or(config, s.tls) }
}

// WithLogin makes [Open] log in as a user. An empty string keeps that part of the URL's
// login.
func WithLogin(user, password string) Option {
	return func(s *settings) { s.user, s.password = cmp.Or(user, s.user), cmp.Or(password, s.password) }
}

// WithNamespace names the store's keys, which are {delayq}:meta and so on by default.
// Each namespace is a store of its own, and in a Cluster may be on another server. A
// name is 1 to 64 of letters, digits, ".", "_", ":" and "-".
func WithNamespace(name string) Option { return func(s *settings) { s.namespace = name } }

// WithHistory limits the history by age and by size. The limits are stored, and hold for
// every client until they are set again; zero keeps one as it is. They begin as 24 hours
// and 256 MiB, and history never takes more than an eighth of maxmemory.
func WithHistory(age time.Duration, bytes int64) Option {
	return func(s *settings) { s.historyAge, s.historyBytes = age, bytes }
}

// WithoutPersistence accepts a server that loses tasks when it restarts, as one with no
// append-only file does.
func WithoutPersistence() Option { return func(s *settings) { s.withoutPersistence = true } }

func (s *settings) apply(options []Option) error {
	for _, option := range options {
		option(s)
	}
	switch {
	case !namespacePattern.MatchString(s.namespace):
		return invalid(`a namespace is 1 to 64 of letters, digits, ".", "_", ":" and "-"`)
	case s.historyAge != 0 && s.historyAge < time.Minute, s.historyBytes != 0 && s.historyBytes < 1<<20:
		return invalid("the history must be at least a minute and 1 MiB")
	}
	return nil
}
