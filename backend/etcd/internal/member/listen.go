package member

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strings"
	"syscall"

	"github.com/delayq/delayq/backend"
)

const loopback = "127.0.0.1"

// listen opens a loopback port. It looks up no name, since one could lead to
// another interface.
func listen(ctx context.Context, address string) (net.Listener, error) {
	literal := cmp.Or(address, loopback+":0")
	if port, ok := strings.CutPrefix(literal, "localhost:"); ok {
		literal = net.JoinHostPort(loopback, port)
	}
	if parsed, err := netip.ParseAddrPort(literal); err != nil || !parsed.Addr().IsLoopback() {
		return nil, fmt.Errorf("%w: the embedded etcd has no login, so it listens only on a loopback address "+
			"such as 127.0.0.1:2379, not on %q; to serve other machines, run a separate etcd", backend.ErrInvalid, address)
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", literal)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, fmt.Errorf("%w; stop the program that has the port, or choose another port", err)
	}
	return listener, err
}
