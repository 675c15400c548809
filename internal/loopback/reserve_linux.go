package loopback

import (
	"context"
	"net/netip"
	"syscall"
)

const holdsPorts = true

// reserve binds a socket that never listens. Linux lets a server bind the same
// port by number if both set SO_REUSEADDR, as Go and the databases do.
func reserve(ctx context.Context) (Port, error) {
	socket, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	port, err := bind(socket)
	context.AfterFunc(ctx, func() { _ = syscall.Close(socket) })
	return port, err
}

func bind(socket int) (Port, error) {
	if err := syscall.SetsockoptInt(socket, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1); err != nil {
		return 0, err
	}
	if err := syscall.Bind(socket, &syscall.SockaddrInet4{Addr: netip.MustParseAddr(Host).As4()}); err != nil {
		return 0, err
	}
	bound, err := syscall.Getsockname(socket)
	if err != nil {
		return 0, err
	}
	return Port(bound.(*syscall.SockaddrInet4).Port), nil
}
