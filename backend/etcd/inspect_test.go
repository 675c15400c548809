package etcd_test

import (
	"strings"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
	"github.com/delayq/delayq/backend/etcd/etcdtest"
)

func TestInspect(t *testing.T) {
	t.Parallel()
	server := etcdtest.Start(t, etcdtest.Options{})
	if health := inspectWhenFull(t, server.URL(), server.Client()); health.Space.Quota != 2<<30 || health.Clock != nil {
		t.Errorf("got %+v, want the default quota, and no clock from a server without HTTP", health)
	}
}

// inspectWhenFull raises the alarm, and looks with a login that has only a prefix.
func inspectWhenFull(t *testing.T, url string, admin *clientv3.Client) backend.Health {
	t.Helper()
	ctx := t.Context()
	_, err := pb.NewMaintenanceClient(admin.ActiveConnection()).Alarm(ctx,
		&pb.AlarmRequest{Action: pb.AlarmRequest_ACTIVATE, Alarm: pb.AlarmType_NOSPACE, MemberID: 1})
	check(t, err)
	health, err := open(t, url).Inspect(ctx)
	check(t, err)
	if len(health.Alarms) != 1 || !strings.Contains(health.Alarms[0].Remedy, "disarm") {
		t.Errorf("got alarms %+v, want the one for space", health.Alarms)
	}
	if !strings.HasPrefix(health.Version, "3.") || health.Unsupported != nil || health.Space.Live <= 0 || health.Space.Live > health.Space.Used {
		t.Errorf("got %+v, want a supported version and a size", health)
	}

	requireLogin(t, admin)
	limited, err := open(t, url, etcd.WithLogin("me", "secret")).Inspect(ctx)
	check(t, err)
	if limited.Product != "etcd" || (limited.Clock == nil) != (health.Clock == nil) {
		t.Errorf("with a login got %+v, and without one %+v", limited, health)
	}
	return health
}
