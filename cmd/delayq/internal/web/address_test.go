package web

import "testing"

func TestOnlyLoopbackAddressesCountAsLoopback(t *testing.T) {
	for text, want := range map[string]bool{
		"127.0.0.1:7420": true, "127.8.8.8:0": true, "[::1]:0": true, "LocalHost:80": true,
		":7420": false, "0.0.0.0:0": false, "[::]:0": false, "192.0.2.1:80": false, "localhost.example:80": false,
	} {
		if address, err := ParseAddress(text); err != nil || address.Loopback() != want {
			t.Errorf("%s: loopback is %v with error %v, want %v", text, address.Loopback(), err, want)
		}
	}
}

func TestMalformedAddressesAreRefused(t *testing.T) {
	for _, text := range []string{"", "7420", "localhost", "localhost:", "localhost:http", ":65536", "http://localhost:80"} {
		if address, err := ParseAddress(text); err == nil {
			t.Errorf("%q was read as %q", text, address)
		}
	}
}
