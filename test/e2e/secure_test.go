//go:build unix

package e2e_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/delayq/delayq/backend/etcd/etcdtest"
	"github.com/delayq/delayq/delayqueue"
)

func TestEverythingWorksOverMutualTLSWithinThePrefix(t *testing.T) {
	t.Parallel()
	config, file := mutualTLS(t)
	server := etcdtest.Start(t, etcdtest.Options{TLS: config})
	server.RequireLogin("orders", "secret", "/delayq/")
	sh := shell{t: t, store: server.URL(), env: []string{
		"ETCDCTL_CACERT=" + file, "ETCDCTL_CERT=" + file, "ETCDCTL_KEY=" + file, "ETCDCTL_USER=orders:secret",
	}}
	prints := func(want string, args ...string) {
		t.Helper()
		if out := sh.run(args...); !strings.Contains(out, want) {
			t.Errorf("%v printed %q, want %q in it", args, out, want)
		}
	}

	sh.run("enqueue", "--id", "aborted")
	consumer := sh.start("consume", "--", "sh", "-c", stuck)
	consumer.stdout.await("started")
	sh.run("cancel", "--force", "aborted")
	consumer.signal(os.Interrupt)
	consumer.exits(0)
	wantTask(t, sh.task("aborted"), delayqueue.StateCancelled, 0, delayqueue.OutcomeAborted)

	sh.run("pause")
	for _, id := range []string{"finished", "unwanted"} {
		sh.run("enqueue", "--id", id)
	}
	sh.run("cancel", "unwanted")
	prints(`"finished"`, "export")
	sh.run("resume")
	prints("finished", "consume", "--print", "--count", "1")
	prints("unwanted", "watch", "--name", "audit", "--from-revision", "1", "--no-follow")
	prints("audit", "cursor", "list")
	prints("finished", "replay", "--type", "done")
	prints("default", "queues")
	sh.run("doctor")

	if log := sh.start("enqueue", "--prefix", "/other").exits(1); !strings.Contains(log, "role") {
		t.Errorf("outside the prefix the log is %q, want it to name the role", log)
	}
}

// mutualTLS returns a configuration for both ends, and a file with the one
// certificate that they show and trust, and its key.
func mutualTLS(t *testing.T) (*tls.Config, string) {
	t.Helper()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	public, private, err := ed25519.GenerateKey(rand.Reader)
	check(err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	check(err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	check(err)
	text := append(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key})...)
	file := filepath.Join(t.TempDir(), "identity.pem")
	check(os.WriteFile(file, text, 0o600))

	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(text)
	return &tls.Config{
		Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}},
		RootCAs:      trusted, ClientCAs: trusted, ClientAuth: tls.RequireAndVerifyClientCert,
	}, file
}
