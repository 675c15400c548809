package etcd

import "github.com/delayq/delayq/backend/internal/storeurl"

// target is what a URL says about a cluster.
type target struct {
	addresses      []string // each is host:port
	secure         bool
	user, password string
}

// parseURL reads etcd[s]://[user:password@]host[:port][,host[:port]...].
func parseURL(raw string) (target, error) {
	u, err := storeurl.Parse(raw, "etcd", "2379")
	switch {
	case err != nil:
		return target{}, badURL(err.Error())
	case u.HasLogin && (u.User == "" || u.Password == ""):
		return target{}, badURL("a login needs both a user name and a password")
	case u.Rest != "" && u.Rest != "/":
		return target{}, badURL("it takes no path or query")
	}
	return target{addresses: u.Addresses, secure: u.Secure, user: u.User, password: u.Password}, nil
}

func badURL(reason string) error {
	return invalid("bad etcd URL: %s; the form is etcd://[USER:PASSWORD@]HOST[:PORT][,HOST...]", reason)
}
