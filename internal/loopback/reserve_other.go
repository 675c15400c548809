//go:build !linux

package loopback

import (
	"context"
	"net"
)

const holdsPorts = false

// reserve only finds a free port: here a socket that held it would keep the server out.
func reserve(ctx context.Context) (Port, error) {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", Port(0).Address())
	if err != nil {
		return 0, err
	}
	return Port(listener.Addr().(*net.TCPAddr).Port), listener.Close()
}
