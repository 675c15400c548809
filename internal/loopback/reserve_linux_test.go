package loopback_test

import (
	"errors"
	"net"
	"syscall"
	"testing"

	"github.com/delayq/delayq/internal/loopback"
)

func listen(t *testing.T, port loopback.Port) net.Listener {
	t.Helper()
	listener, err := net.Listen("tcp", port.Address())
	if err != nil {
		t.Fatal(err)
	}
	return listener
}

func TestAReservedPortIsGivenToNobodyElse(t *testing.T) {
	reserved := make(map[string]bool)
	for range 200 {
		port := loopback.ForTest(t)
		_ = listen(t, port).Close() // a server that has stopped, and will start again
		reserved[port.Address()] = true
	}
	if len(reserved) != 200 {
		t.Errorf("200 reservations gave %d ports", len(reserved))
	}
	for range 1000 { // some dozens would be among ports that were let go
		listener := listen(t, 0)
		_ = listener.Close()
		if reserved[listener.Addr().String()] {
			t.Fatalf("%v was given away", listener.Addr())
		}
	}
}

func TestAReservedPortRefusesConnections(t *testing.T) {
	if _, err := net.Dial("tcp", loopback.ForTest(t).Address()); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("got %v, want a refusal", err)
	}
}
