package member

import (
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	"google.golang.org/grpc"
)

func TestAWatcherCatchesUpInPartsOfWholeRevisions(t *testing.T) {
	t.Parallel()
	const revisions, size = 10, 600 << 10 // two values in each revision
	m := start(t, Config{Dir: t.TempDir(), Throwaway: true})
	client, err := clientv3.New(clientv3.Config{Endpoints: []string{m.Address()}, Logger: zap.NewNop()})
	check(t, err)
	defer client.Close()
	value := string(make([]byte, size))
	for range revisions {
		_, err := client.Txn(t.Context()).Then(clientv3.OpPut("a1", value), clientv3.OpPut("a2", value)).Commit()
		check(t, err)
	}
	put(t, m, nil) // so that the store is ahead of the watcher's last event

	stream, err := pb.NewWatchClient(client.ActiveConnection()).Watch(t.Context(), grpc.MaxCallRecvMsgSize(watchResponseBytes+3*size))
	check(t, err)
	create := &pb.WatchCreateRequest{Key: []byte("a"), RangeEnd: []byte("b"), StartRevision: 1}
	check(t, stream.Send(&pb.WatchRequest{RequestUnion: &pb.WatchRequest_CreateRequest{CreateRequest: create}}))
	for seen := int64(0); seen < 2*revisions; {
		response, err := stream.Recv()
		check(t, err)
		for _, event := range response.Events {
			if want := 2 + seen/2; event.Kv.ModRevision != want {
				t.Fatalf("event %d has revision %d, want %d", seen, event.Kv.ModRevision, want)
			}
			seen++
		}
		if !response.Created && (seen%2 != 0 || response.Header.Revision != 1+seen/2) {
			t.Errorf("a response ends after event %d, and names revision %d", seen, response.Header.Revision)
		}
	}
}
