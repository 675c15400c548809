package e2e_test

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestLibraryLinksNoHeavyDependency(t *testing.T) {
	t.Parallel()
	dependOnSources()
	out, err := exec.Command("go", "list", "-deps", repository+"/delayqueue", repository+"/backend/etcd").Output()
	if err != nil {
		t.Fatal(err)
	}
	packages := strings.Fields(string(out))
	if !slices.Contains(packages, "go.etcd.io/etcd/client/v3") {
		t.Fatalf("the etcd client is missing from %v", packages)
	}
	// database/sql/driver is left out: it is only interfaces, which the uuid package implements.
	heavy := regexp.MustCompile(`^go\.etcd\.io/(etcd/server|bbolt|raft)|redis|^database/sql$|sqlite|mysql|pgx|prometheus|^go\.opentelemetry\.io/otel/(sdk|exporters)`)
	for _, name := range packages {
		if heavy.MatchString(name) {
			t.Errorf("the library links %s", name)
		}
	}
}
