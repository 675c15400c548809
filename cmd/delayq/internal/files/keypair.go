package files

import (
	"crypto/tls"
	"errors"
	"strings"
)

// KeyPair reads a certificate and its key from PEM files.
func KeyPair(certPath, keyPath string) (tls.Certificate, error) {
	// The error for a missing file would quote a key that was pasted for its path.
	if strings.Contains(certPath+keyPath, "-----BEGIN") {
		return tls.Certificate{}, errors.New("give the files' paths, not their contents")
	}
	return tls.LoadX509KeyPair(certPath, keyPath)
}
