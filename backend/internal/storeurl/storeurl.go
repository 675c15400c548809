// Package storeurl reads the parts that every store's URL has. Unlike net/url it
// takes several hosts, and its errors quote nothing: in a malformed URL any part may
// be the password.
package storeurl

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

var hostName = regexp.MustCompile(`^[\w.-]+$`)

// URL is scheme[s]://[user:password@]host[:port][,host[:port]...][rest].
type URL struct {
	// Secure says that the scheme has the s.
	Secure bool
	// HasLogin says that there is an @, whatever comes before it.
	HasLogin       bool
	User, Password string
	// Addresses are each host:port.
	Addresses []string
	// Rest is the path and query, as written.
	Rest string
}

// Parse reads a URL of a scheme.
func Parse(raw, scheme, defaultPort string) (URL, error) {
	given, rest, found := strings.Cut(raw, "://")
	given = strings.ToLower(given)
	if !found || (given != scheme && given != scheme+"s") {
		return URL{}, fmt.Errorf("it must begin with %s:// or %[1]ss://", scheme)
	}
	u := URL{Secure: given != scheme}

	if at := strings.LastIndex(rest, "@"); at >= 0 {
		user, password, _ := strings.Cut(rest[:at], ":")
		var userErr, passwordErr error
		u.User, userErr = url.PathUnescape(user)
		u.Password, passwordErr = url.PathUnescape(password)
		if userErr != nil || passwordErr != nil {
			return URL{}, errors.New("a % in the login must be written %25")
		}
		u.HasLogin, rest = true, rest[at+1:]
	}
	if end := strings.IndexAny(rest, "/?#"); end >= 0 {
		rest, u.Rest = rest[:end], rest[end:]
	}
	if strings.HasPrefix(u.Rest, "//") {
		return URL{}, errors.New("it takes one scheme")
	}
	for host := range strings.SplitSeq(rest, ",") {
		address, err := parseAddress(host, defaultPort)
		if err != nil {
			return URL{}, err
		}
		u.Addresses = append(u.Addresses, address)
	}
	return u, nil
}

func parseAddress(address, defaultPort string) (string, error) {
	if !strings.Contains(address, ":") || strings.HasSuffix(address, "]") {
		address += ":" + defaultPort
	}
	host, port, err := net.SplitHostPort(address)
	if _, notIP := netip.ParseAddr(host); err != nil || (notIP != nil && !hostName.MatchString(host)) {
		return "", errors.New("each host must be a name, an IPv4 address or an IPv6 address in brackets")
	}
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return "", errors.New("a port must be a number from 1 to 65535")
	}
	return net.JoinHostPort(host, port), nil
}
