//go:build unix

package e2e_test

import (
	"testing"

	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"

	"github.com/delayq/delayq/internal/testing/server"
)

func TestAConsumerWithALoginGoesOnAfterEtcdRestarts(t *testing.T) {
	t.Parallel()
	installed := server.Etcd(t)
	admin, err := clientv3.New(clientv3.Config{Endpoints: []string{installed.Addr}, Logger: zap.NewNop()})
	must := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(admin, err)
	defer admin.Close()
	must(admin.UserAdd(t.Context(), "root", "secret"))
	must(admin.UserGrantRole(t.Context(), "root", "root"))
	must(admin.AuthEnable(t.Context()))

	sh := shell{t: t, store: installed.URL(), env: []string{"ETCDCTL_USER=root:secret"}}
	consumer := sh.start("consume", "--print")
	sh.run("enqueue", "--id", "before")
	consumer.stdout.await(`"before"`)

	installed.Restart()
	sh.run("enqueue", "--id", "after")
	consumer.stdout.await(`"after"`)
}
