package etcd

import (
	"slices"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/proto"
)

// encodeLarge returns a response of ten events of 1 MiB, and its bytes.
func encodeLarge(t *testing.T, fragment bool) (*pb.WatchResponse, []byte) {
	t.Helper()
	response := eventsAt(20, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11)
	response.Fragment = fragment
	for _, event := range response.Events {
		event.Kv.Value = make([]byte, 1<<20)
	}
	encoded, err := proto.Marshal(response)
	if err != nil {
		t.Fatal(err)
	}
	return response, encoded
}

// decodeAll returns the fragments of a response that arrives in small buffers.
func decodeAll(encoded []byte) ([]*pb.WatchResponse, error) {
	var buffers mem.BufferSlice
	for buffer := range slices.Chunk(encoded, 16<<10) {
		buffers = append(buffers, mem.SliceBuffer(buffer))
	}
	var decoder responseDecoder
	fragments := []*pb.WatchResponse{{}}
	err := decoder.Unmarshal(buffers, fragments[0])
	for err == nil && decoder.hasMore() {
		var next *pb.WatchResponse
		next, err = decoder.next()
		fragments = append(fragments, next)
	}
	return fragments, err
}

func TestALargeResponseIsDecodedInFragments(t *testing.T) {
	for _, isFragment := range []bool{false, true} {
		want, encoded := encodeLarge(t, isFragment)
		fragments, err := decodeAll(encoded)
		if err != nil || len(fragments) != 3 {
			t.Fatalf("got %d fragments and %v, want 3", len(fragments), err)
		}
		for i, events := range slices.Collect(slices.Chunk(want.Events, 4)) {
			if !proto.Equal(fragments[i], &pb.WatchResponse{Header: want.Header, WatchId: want.WatchId, Events: events, Fragment: isFragment || i < 2}) {
				t.Errorf("fragment %d is wrong: it has %d events, and Fragment is %v", i, len(fragments[i].Events), fragments[i].Fragment)
			}
		}
	}
}

func TestAResponseThatIsCutShortIsAnError(t *testing.T) {
	_, encoded := encodeLarge(t, false)
	if _, err := decodeAll(encoded[:len(encoded)-1]); err == nil {
		t.Error("got no error")
	}
}
