package web

import (
	"errors"
	"net"
	"net/netip"
	"strconv"
	"strings"
)

// Address is where to listen, as HOST:PORT. An empty host is every interface.
type Address string

// ParseAddress checks an address. It turns localhost into its IP address, so that no
// resolver can lead it elsewhere.
func ParseAddress(text string) (Address, error) {
	host, port, splitErr := net.SplitHostPort(text)
	if _, err := strconv.ParseUint(port, 10, 16); splitErr != nil || err != nil {
		return "", errors.New("write HOST:PORT, such as 127.0.0.1:7420")
	}
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	return Address(net.JoinHostPort(host, port)), nil
}

// Loopback reports whether only this machine can reach the address. A host's name
// could lead anywhere, so it does not count.
func (a Address) Loopback() bool {
	parsed, err := netip.ParseAddrPort(string(a))
	return err == nil && parsed.Addr().IsLoopback()
}
