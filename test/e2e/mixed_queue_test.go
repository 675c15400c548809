//go:build unix

package e2e_test

import (
	"strings"
	"syscall"
	"testing"
)

func release1IgnoresDefaultsAndStopsADelete(t *testing.T, old, current shell) {
	current.run("queue", "set", "--attempts", "5")
	consumer := old.start("consume", "--print")
	old.run("enqueue", "--id", "by-old")
	consumer.stdout.await(`"max_attempts":25`)
	current.run("enqueue", "--id", "by-current")
	consumer.stdout.await(`"max_attempts":5`)

	remove := []string{"queue", "delete", "-q", "queue_defaults", "--yes"}
	refused := current.start(remove...)
	refused.stderr.await("the queue is in use: consumer ")
	refused.exits(4)
	consumer.signal(syscall.SIGTERM)
	consumer.exits(0)
	current.run(remove...)
	if names := old.run("queues"); strings.Contains(names, "queue_defaults") {
		t.Errorf("release 1 still finds the queue:\n%s", names)
	}
}
