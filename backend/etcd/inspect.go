package etcd

import (
	"context"
	"errors"
	"fmt"
	"strings"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc"
	"google.golang.org/grpc/metadata"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd/internal/header"
)

const spaceRemedy = "Raise the quota (delayq serve --quota, or etcd's --quota-backend-bytes), or purge finished tasks that you no longer need. " +
	"On a cluster of your own, also run etcdctl compact and defrag, and set --auto-compaction-retention. " +
	"Shrinking the file needs free disk space for a copy of the data."

var _ backend.Inspector = (*Store)(nil)

// Space implements [backend.Inspector], for whichever member answers. etcd tells
// its quota from version 3.6 on.
func (s *Store) Space(ctx context.Context) (backend.Space, error) {
	_, space, err := s.status(ctx)
	return space, err
}

// Inspect implements [backend.Inspector]. Alarms are the whole cluster's, and the
// rest is one member's. Only a store from [Open] can read the clock.
func (s *Store) Inspect(ctx context.Context) (backend.Health, error) {
	status, space, err := s.status(ctx)
	if err != nil && !errors.Is(err, backend.ErrDenied) { // some versions tell only root
		return backend.Health{}, err
	}
	health := backend.Health{
		Product:     "etcd",
		Version:     status.GetVersion(),
		Unsupported: checkVersion(status.GetVersion()),
		Space:       space,
		SpaceRemedy: spaceRemedy,
		Clock:       s.clock.read(ctx),
	}
	for _, complaint := range status.GetErrors() {
		health.Alarms = append(health.Alarms, toProblem(complaint))
	}
	return health, nil
}

func (s *Store) status(ctx context.Context) (status *pb.StatusResponse, space backend.Space, err error) {
	var headers metadata.MD
	options := append([]grpc.CallOption{grpc.Header(&headers)}, callOptions...)
	err = s.call(ctx, func(ctx context.Context) error {
		status, err = s.maintenance.Status(ctx, &pb.StatusRequest{}, options...)
		return err
	})
	return status, backend.Space{
		Used:           status.GetDbSize(),
		Live:           status.GetDbSizeInUse(),
		Quota:          max(status.GetDbSizeQuota(), 0),
		SelfCompacting: len(headers.Get(header.SelfCompacting)) > 0,
	}, err
}

func checkVersion(version string) *backend.Problem {
	var major, minor int
	if _, err := fmt.Sscanf(version, "%d.%d", &major, &minor); err != nil || major > 3 || major == 3 && minor >= 4 {
		return nil
	}
	return &backend.Problem{Summary: "etcd " + version + " is too old", Remedy: "Upgrade to etcd 3.4 or later."}
}

// toProblem explains one of the errors in a member's status.
func toProblem(complaint string) backend.Problem {
	switch {
	case strings.Contains(complaint, pb.AlarmType_NOSPACE.String()):
		return backend.Problem{
			Summary: "etcd has reached its quota (NOSPACE), and refuses writes",
			Remedy:  spaceRemedy + " Then run etcdctl alarm disarm.",
		}
	case strings.Contains(complaint, pb.AlarmType_CORRUPT.String()):
		return backend.Problem{
			Summary: "a member's data differs from the others' (CORRUPT)",
			Remedy: "Find the member with etcdctl alarm list, keep a copy of its data folder, replace it, and run etcdctl alarm disarm. " +
				"Restore a backup only if no member is sound, because that undoes every later write.",
		}
	default:
		return backend.Problem{Summary: complaint, Remedy: "Run etcdctl endpoint health --cluster, and read the members' logs."}
	}
}
