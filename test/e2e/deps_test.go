package e2e_test

import (
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func dependenciesOf(t *testing.T, packages ...string) []string {
	dependOnSources()
	out, err := exec.Command("go", append([]string{"list", "-deps"}, packages...)...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.Fields(string(out))
}

func TestOutboxLinksNoDriver(t *testing.T) {
	t.Parallel()
	packages := dependenciesOf(t, repository+"/delayqueue/outbox")
	if !slices.Contains(packages, "database/sql") {
		t.Fatalf("database/sql is missing from %v", packages)
	}
	if i := slices.IndexFunc(packages, regexp.MustCompile(`sqlite|mysql|pgx|/huma/`).MatchString); i >= 0 {
		t.Errorf("the outbox links %s", packages[i])
	}
}

func TestLibraryLinksNoHeavyDependency(t *testing.T) {
	t.Parallel()
	packages := dependenciesOf(t, repository+"/delayqueue", repository+"/backend/etcd")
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
