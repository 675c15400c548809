// Package loopback reserves ports for the servers that tests start.
//
// A port that is found by listening and then let go can be given to another
// program before its server binds it, or while the server restarts.
package loopback

import (
	"context"
	"fmt"
	"net"
	"strconv"
	"testing"
)

// Host is the address that every [Port] is on.
const Host = "127.0.0.1"

// HoldsPorts says whether a reserved port is kept from other programs, as it is
// on Linux. If not, [Reserve] only finds a port that is free at the moment.
const HoldsPorts = holdsPorts

// Port is a TCP port on [Host].
type Port int

// String returns the port's number.
func (p Port) String() string { return strconv.Itoa(int(p)) }

// Address returns the host and the port.
func (p Port) Address() string { return net.JoinHostPort(Host, p.String()) }

// Reserve returns a port that refuses connections until a server listens on it.
// If [HoldsPorts], the system picks it for no other socket until the context ends.
func Reserve(ctx context.Context) (Port, error) {
	port, err := reserve(ctx)
	if err != nil {
		return 0, fmt.Errorf("reserve a port on %s: %w", Host, err)
	}
	return port, nil
}

// Addresses reserves several ports, and returns their addresses.
func Addresses(ctx context.Context, count int) ([]string, error) {
	addresses := make([]string, count)
	for i := range addresses {
		port, err := Reserve(ctx)
		if err != nil {
			return nil, err
		}
		addresses[i] = port.Address()
	}
	return addresses, nil
}

// ForTest reserves a port until the test ends.
func ForTest(t testing.TB) Port {
	t.Helper()
	port, err := Reserve(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return port
}
