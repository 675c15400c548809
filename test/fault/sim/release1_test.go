package sim_test

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/test/fault/internal/workload"
)

// release1 is a link that makes its consumer look like one of release 1 to the others: it
// lists no features, and never answers a probe.
type release1 struct{ *link }

func (r release1) Commit(ctx context.Context, changes ...backend.Change) ([]backend.Outcome, error) {
	changes = slices.Clone(changes)
	for i, change := range changes {
		changes[i].Writes = nil
		for _, write := range change.Writes {
			if strings.HasPrefix(write.Key, workload.ConsumerFolder) {
				write.Value = withoutFeatures(write.Value)
			}
			if write.Key != workload.ProbeKey {
				changes[i].Writes = append(changes[i].Writes, write)
			}
		}
	}
	return r.link.Commit(ctx, changes...)
}

func withoutFeatures(member []byte) []byte {
	var fields map[string]json.RawMessage
	if err := json.Unmarshal(member, &fields); err != nil {
		panic(err)
	}
	delete(fields, "features")
	member, _ = json.Marshal(fields) // they were just read as JSON
	return member
}
