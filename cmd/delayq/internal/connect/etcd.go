package connect

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/cmd/delayq/internal/files"
)

// openEtcd takes TLS settings from etcdctl's variables, and also the login unless
// the URL has one.
func openEtcd(ctx context.Context, url string) (backend.Store, error) {
	config, err := etcdctlTLS()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", backend.ErrInvalid, err)
	}
	options := []etcd.Option{etcd.WithTLS(config)}
	if !strings.Contains(url, "@") {
		options = append(options, etcd.WithLogin(etcdctlLogin()))
	}
	store, err := etcd.Open(ctx, url, options...)
	if err != nil {
		return nil, err
	}
	return store, nil
}

func etcdctlLogin() (user, password string) {
	user, password = os.Getenv("ETCDCTL_USER"), os.Getenv("ETCDCTL_PASSWORD")
	if password == "" {
		user, password, _ = strings.Cut(user, ":")
	}
	return user, password
}

// etcdctlTLS returns nil if no variable asks for TLS.
func etcdctlTLS() (*tls.Config, error) {
	authority, cert, key := os.Getenv("ETCDCTL_CACERT"), os.Getenv("ETCDCTL_CERT"), os.Getenv("ETCDCTL_KEY")
	skipVerify, _ := strconv.ParseBool(os.Getenv("ETCDCTL_INSECURE_SKIP_TLS_VERIFY")) // anything unclear verifies
	if authority == "" && cert == "" && key == "" && !skipVerify {
		return nil, nil
	}
	config := &tls.Config{MinVersion: tls.VersionTLS12, InsecureSkipVerify: skipVerify}
	var err error
	if authority != "" {
		if config.RootCAs, err = loadAuthorities(authority); err != nil {
			return nil, fmt.Errorf("ETCDCTL_CACERT: %w", err)
		}
	}
	if (cert == "") != (key == "") {
		return nil, errors.New("set both ETCDCTL_CERT and ETCDCTL_KEY, or neither")
	}
	if cert != "" {
		pair, err := files.KeyPair(cert, key)
		if err != nil {
			return nil, fmt.Errorf("ETCDCTL_CERT and ETCDCTL_KEY: %w", err)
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
