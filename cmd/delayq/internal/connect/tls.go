package connect

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"os"
	"strconv"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/cmd/delayq/internal/files"
)

// tlsFromVariables reads the variables that etcdctl does, under a prefix. It returns nil
// if none asks for TLS.
func tlsFromVariables(prefix string) (*tls.Config, error) {
	authority, cert, key := os.Getenv(prefix+"CACERT"), os.Getenv(prefix+"CERT"), os.Getenv(prefix+"KEY")
	skipVerify, _ := strconv.ParseBool(os.Getenv(prefix + "INSECURE_SKIP_TLS_VERIFY")) // anything unclear verifies
	if authority == "" && cert == "" && key == "" && !skipVerify {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: skipVerify}
	var err error
	if authority != "" {
		if config.RootCAs, err = loadAuthorities(authority); err != nil {
			return nil, fmt.Errorf("%w: %sCACERT: %w", backend.ErrInvalid, prefix, err)
		}
	}
	if (cert == "") != (key == "") {
		return nil, fmt.Errorf("%w: set both %sCERT and %[2]sKEY, or neither", backend.ErrInvalid, prefix)
	}
	if cert != "" {
		pair, err := files.KeyPair(cert, key)
		if err != nil {
			return nil, fmt.Errorf("%w: %sCERT and %[2]sKEY: %w", backend.ErrInvalid, prefix, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

func loadAuthorities(path string) (*x509.CertPool, error) {
	pem, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM(pem) {
		return nil, fmt.Errorf("%s holds no PEM certificate", path)
	}
	return pool, nil
}
