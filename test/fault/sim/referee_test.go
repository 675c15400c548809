package sim_test

import (
	"cmp"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/test/fault/internal/history"
	"github.com/delayq/delayq/test/fault/internal/workload"
)

// healthyLeaderStays is a promise that the history cannot show, since it knows nothing of links.
const healthyLeaderStays history.Promise = "a healthy leader is never replaced"

// referee sees each write as the store applies it, and fails the test if one process marks
// another as draining that was healthy throughout the probe. It is safe for concurrent use.
type referee struct {
	t *testing.T

	mu     sync.Mutex
	health map[string]*health // by the name of the process
	owners map[string]string  // the process that first wrote each consumer's key
	probed time.Time
}

func (r *referee) add(name string, h *health) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.health[name] = h
}

func (r *referee) see(writer string, write backend.Write, revision int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if write.Key == workload.ProbeKey && write.Op == backend.OpPut {
		r.probed = time.Now()
	}
	id, isMember := strings.CutPrefix(write.Key, workload.ConsumerFolder)
	if !isMember {
		return
	}
	owner := cmp.Or(r.owners[id], writer)
	r.owners[id] = owner
	if since, healthy := r.health[owner].healthySince(write.Lease); owner != writer && healthy && !since.After(r.probed) {
		r.t.Errorf("%s: %s: %s replaced it at revision %d; it was healthy from %s, probed at %s and replaced at %s",
			healthyLeaderStays, id, writer, revision, clock(since), clock(r.probed), clock(time.Now()))
	}
}

func clock(t time.Time) string { return t.UTC().Format("04:05.000") }
