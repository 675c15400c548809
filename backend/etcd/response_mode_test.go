package etcd_test

import (
	"context"
	"fmt"
	"sync/atomic"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/stats"

	"github.com/delayq/delayq/backend"
	"github.com/delayq/delayq/backend/etcd"
)

// limitDivisor shrinks the limits of watch streams, so that a small history passes them.
const limitDivisor = 8

// watchTraffic shrinks those limits, and measures the messages.
type watchTraffic struct {
	largestMessage atomic.Int64
}

func (w *watchTraffic) openStream(ctx context.Context, kind *grpc.StreamDesc, conn *grpc.ClientConn, method string,
	open grpc.Streamer, options ...grpc.CallOption,
) (grpc.ClientStream, error) {
	for i, option := range options {
		if limit, ok := option.(grpc.MaxRecvMsgSizeCallOption); ok {
			options[i] = grpc.MaxCallRecvMsgSize(limit.MaxRecvMsgSize / limitDivisor)
		}
	}
	return open(ctx, kind, conn, method, options...)
}

func (w *watchTraffic) HandleRPC(_ context.Context, event stats.RPCStats) {
	if message, ok := event.(*stats.InPayload); ok && int64(message.Length) > w.largestMessage.Load() {
		w.largestMessage.Store(int64(message.Length))
	}
}

func (*watchTraffic) TagRPC(ctx context.Context, _ *stats.RPCTagInfo) context.Context   { return ctx }
func (*watchTraffic) TagConn(ctx context.Context, _ *stats.ConnTagInfo) context.Context { return ctx }
func (*watchTraffic) HandleConn(context.Context, stats.ConnStats)                       {}

// Each history is one response, whose fragments end in the middle of revisions.
func TestALargeHistoryIsReadInMessagesOfLimitedSize(t *testing.T) {
	t.Parallel()
	const mib = 1 << 20
	for _, test := range []struct {
		name                           string
		commits, perCommit, valueBytes int
		// The largest message shows whether the response came whole.
		atLeast, atMost int64
	}{
		{name: "large events come in fragments", commits: 20, perCommit: 3, valueBytes: 300 << 10, atMost: 4 * mib},
		{name: "small events come whole", commits: 56, perCommit: 250, valueBytes: 700, atLeast: 9 * mib, atMost: 16 * mib},
		{name: "too many small events come in fragments", commits: 100, perCommit: 250, valueBytes: 700, atMost: 4 * mib},
	} {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			installed, _ := runProgram(t)
			traffic := new(watchTraffic)
			store := etcd.Patient(etcd.New(dial(t, installed.Addr,
				grpc.WithChainStreamInterceptor(traffic.openStream), grpc.WithStatsHandler(traffic))))
			value := make([]byte, test.valueBytes)
			for commit := range test.commits {
				changes := make([]backend.Change, test.perCommit)
				for i := range changes {
					changes[i].Writes = []backend.Write{backend.Put(fmt.Sprint("app/", commit*test.perCommit+i), value, 0)}
				}
				_, err := store.Commit(t.Context(), changes...)
				check(t, err)
			}
			last := put(t, store, "other/a")

			seen := countInParts(t, watch(t, store, "app/", 1), last, test.perCommit, test.valueBytes)
			if want := test.commits * test.perCommit; seen != want {
				t.Errorf("got %d entries, want %d", seen, want)
			}
			if got := traffic.largestMessage.Load(); got < test.atLeast || got > test.atMost {
				t.Errorf("the largest message has %d bytes, want from %d to %d", got, test.atLeast, test.atMost)
			}
		})
	}
}

// countInParts counts the entries up to a revision. They must come in order, in small
// updates of whole revisions.
func countInParts(t *testing.T, w watcher, last int64, perCommit, valueBytes int) (seen int) {
	t.Helper()
	for reached := int64(-1); reached < last; {
		update, err, _ := w.next()
		check(t, err)
		if n := len(update.Entries); n%perCommit != 0 || n*valueBytes > 2<<20 || update.Revision <= reached {
			t.Fatalf("after revision %d came one of %d, with %d entries of %d bytes", reached, update.Revision, n, valueBytes)
		}
		for _, entry := range update.Entries {
			if entry.Key != fmt.Sprint("app/", seen) || len(entry.Value) != valueBytes {
				t.Fatalf("entry %d is %s, with %d bytes", seen, entry.Key, len(entry.Value))
			}
			seen++
		}
		reached = update.Revision
	}
	return seen
}
