package etcd_test

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"net"
	"strings"
	"testing"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
	"github.com/delayq/delayq/backend/etcd/internal/member"
	"github.com/delayq/delayq/internal/loopback"
)

func TestOpenUnreachable(t *testing.T) {
	t.Parallel()
	for name, login := range map[string]string{"anonymous": "", "with a login": "me:secret@"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			first, second := loopback.ForTest(t).Address(), loopback.ForTest(t).Address()
			_, err := etcd.Open(t.Context(), "etcd://"+login+first+","+second)
			wantError(t, err, backend.ErrUnavailable, first, second, "refused")
			if strings.Contains(err.Error(), "secret") {
				t.Errorf("%q shows the password", err)
			}
		})
	}
}

func TestOpenFollowsItsContextOnlyWhileOpening(t *testing.T) {
	t.Parallel()
	url := etcdtest.Start(t, etcdtest.Options{}).URL()
	ctx, cancel := context.WithCancel(t.Context())
	store, err := etcd.Open(ctx, url)
	cancel()
	check(t, err)
	defer store.Close()
	put(t, store, "app/a")

	_, err = etcd.Open(ctx, url, etcd.WithLogin("me", "secret"))
	wantError(t, err, context.Canceled)
}

func TestOneDeadEndpoint(t *testing.T) {
	t.Parallel()
	store := open(t, strings.Replace(etcdtest.Start(t, etcdtest.Options{}).URL(), "//", "//"+loopback.ForTest(t).Address()+",", 1))
	for range 10 {
		put(t, store, "app/a")
	}
}

func TestLogin(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t, etcdtest.Options{})
	requireLogin(t, server.Client())

	_, err := etcd.Open(t.Context(), server.URL(), etcd.WithLogin("me", "wrong"))
	wantError(t, err, backend.ErrDenied, "password")
	_, err = etcd.Open(t.Context(), server.URL(), etcd.WithLogin("me", ""))
	wantError(t, err, backend.ErrInvalid)
	_, err = open(t, server.URL()).Commit(t.Context(), putting("app/a"))
	wantError(t, err, backend.ErrDenied, "login")

	store := open(t, strings.Replace(server.URL(), "//", "//me:secret@", 1))
	usePrefixOnly(t, store)
	server.Restart() // which forgets every token
	usePrefixOnly(t, store)
}

// requireLogin makes the user "me", whose role covers the prefix "app/".
func requireLogin(t *testing.T, admin *clientv3.Client) {
	t.Helper()
	ctx := t.Context()
	must := func(_ any, err error) { t.Helper(); check(t, err) }
	for _, name := range []string{"root", "me"} {
		must(admin.UserAdd(ctx, name, "secret"))
		must(admin.RoleAdd(ctx, name))
		must(admin.UserGrantRole(ctx, name, name))
	}
	must(admin.RoleGrantPermission(ctx, "me", "app/", "app0", clientv3.PermissionType(clientv3.PermReadWrite)))
	must(admin.AuthEnable(ctx))
}

// usePrefixOnly checks that all works within "app/", and nothing outside it.
func usePrefixOnly(t *testing.T, store backend.Store) {
	t.Helper()
	ctx := t.Context()
	_, before, err := store.Get(ctx)
	check(t, err)
	revision := put(t, store, "app/a")
	watch(t, store, "app/", before+1).reach(revision)
	lease, err := store.Grant(ctx, time.Minute)
	check(t, err)
	check(t, store.Renew(ctx, lease))
	check(t, store.Revoke(ctx, lease))

	_, err = store.Commit(ctx, putting("other/a"))
	wantError(t, err, backend.ErrDenied, "role")
	wantError(t, watch(t, store, "other/", 0).end(), backend.ErrDenied)
}

func TestTLS(t *testing.T) {
	t.Parallel()
	identity, trusted := selfSigned(t)
	anonymous := &tls.Config{RootCAs: trusted}
	identified := &tls.Config{RootCAs: trusted, Certificates: identity}
	for name, test := range map[string]struct {
		demand  tls.ClientAuthType
		client  *tls.Config
		refusal string
	}{
		"trusted server":        {client: anonymous},
		"unknown authority":     {refusal: "certificate"},
		"mutual":                {demand: tls.RequireAndVerifyClientCert, client: identified},
		"no client certificate": {demand: tls.RequireAndVerifyClientCert, client: anonymous, refusal: "127.0.0.1"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server, err := member.Start(t.Context(), member.Config{
				Dir: t.TempDir(), Throwaway: true,
				TLS: &tls.Config{Certificates: identity, ClientCAs: trusted, ClientAuth: test.demand},
			})
			check(t, err)
			defer server.Close()
			url := "etcds://" + server.Address()
			if test.refusal == "" {
				put(t, open(t, url, etcd.WithTLS(test.client)), "app/a")
				return
			}
			_, err = etcd.Open(t.Context(), url, etcd.WithTLS(test.client))
			wantError(t, err, backend.ErrUnavailable, test.refusal)
		})
	}
}

func selfSigned(t *testing.T) ([]tls.Certificate, *x509.CertPool) {
	t.Helper()
	public, private, err := ed25519.GenerateKey(rand.Reader)
	check(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(t, err)
	certificate, err := x509.ParseCertificate(der)
	check(t, err)
	pool := x509.NewCertPool()
	pool.AddCert(certificate)
	return []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: private}}, pool
}
