//go:build unix

package e2e_test

import (
	"strings"
	"testing"
)

func TestDoctorFindsAQueueWithNoConsumer(t *testing.T) {
	t.Parallel()
	server := shell{t: t}.start("serve", "--data-dir", t.TempDir(), "--etcd-listen", "127.0.0.1:0", "--listen", "127.0.0.1:0", "--quota", "64MiB", "--history", "7d")
	sh := shell{t: t, store: strings.Fields(server.stdout.await("Store:"))[1]}
	sh.run("enqueue", "--id", "late", "hello")
	sh.start("watch", "--from-revision", "1", "--type", "due").stdout.await("late")

	doctor := sh.start("doctor")
	for _, want := range []string{"quota of 64 MiB", "there is no consumer", "delayq consume -q"} {
		doctor.stdout.await(want)
	}
	doctor.exits(1)

	sh.run("consume", "--print", "--count", "1")
	sh.run("doctor")
}
