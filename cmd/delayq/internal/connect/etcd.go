package connect

import (
	"context"
	"os"
	"strings"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
)

// openEtcd takes TLS settings from etcdctl's variables, and also the login unless
// the URL has one.
func openEtcd(ctx context.Context, url string) (backend.Store, error) {
	config, err := tlsFromVariables("ETCDCTL_")
	if err != nil {
		return nil, err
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
