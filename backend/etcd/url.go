package etcd

import (
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

const defaultPort = "2379"

var hostName = regexp.MustCompile(`^[\w.-]+$`)

// target is what a URL says about a cluster.
type target struct {
	addresses      []string // each is host:port
	secure         bool
	user, password string
}

// parseURL reads etcd[s]://[user:password@]host[:port][,host[:port]...].
//
// Its errors quote nothing: in a malformed URL any part may be the password.
func parseURL(raw string) (target, error) {
	scheme, rest, found := strings.Cut(raw, "://")
	scheme = strings.ToLower(scheme)
	if !found || (scheme != "etcd" && scheme != "etcds") {
		return target{}, badURL("it must begin with etcd:// or etcds://")
	}
	parsed := target{secure: scheme == "etcds"}

	if at := strings.LastIndex(rest, "@"); at >= 0 {
		user, password, _ := strings.Cut(rest[:at], ":")
		var userErr, passwordErr error
		parsed.user, userErr = url.PathUnescape(user)
		parsed.password, passwordErr = url.PathUnescape(password)
		if userErr != nil || passwordErr != nil {
			return target{}, badURL("a % in the login must be written %25")
		}
		if user == "" || password == "" {
			return target{}, badURL("a login needs both a user name and a password")
		}
		rest = rest[at+1:]
	}

	rest = strings.TrimSuffix(rest, "/")
	if strings.ContainsAny(rest, "/?#") {
		return target{}, badURL("it takes one scheme, and no path or query")
	}
	for host := range strings.SplitSeq(rest, ",") {
		address, err := parseAddress(host)
		if err != nil {
			return target{}, err
		}
		parsed.addresses = append(parsed.addresses, address)
	}
	return parsed, nil
}

func parseAddress(address string) (string, error) {
	if !strings.Contains(address, ":") || strings.HasSuffix(address, "]") {
		address += ":" + defaultPort
	}
	host, port, err := net.SplitHostPort(address)
	if _, notIP := netip.ParseAddr(host); err != nil || (notIP != nil && !hostName.MatchString(host)) {
		return "", badURL("each host must be a name, an IPv4 address or an IPv6 address in brackets")
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return "", badURL("a port must be a number from 1 to 65535")
	}
	return net.JoinHostPort(host, port), nil
}

func badURL(reason string) error {
	return invalid("bad etcd URL: %s; the form is etcd://[USER:PASSWORD@]HOST[:PORT][,HOST...]", reason)
}
