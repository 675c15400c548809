package etcd

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"google.golang.org/grpc/mem"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
)

// decodeBytes is about how much of a response is decoded at a time. It is more than
// one of etcd's fragments.
const decodeBytes = 4 << 20

// responseDecoder is the gRPC codec of one watch stream. It decodes a large response
// a fragment at a time, as if etcd had sent it so. The usual codec would need five
// times the response's size: it copies the bytes, and small events grow when decoded.
//
// It relies on the events being the last field of a response, as they are from any etcd.
type responseDecoder struct {
	// rest is what has not been decoded of the latest response.
	rest *mem.Reader
	// head is that response without its events.
	head *pb.WatchResponse
}

func (*responseDecoder) Name() string { return "proto" }

func (*responseDecoder) Marshal(request any) (mem.BufferSlice, error) {
	encoded, err := proto.Marshal(request.(*pb.WatchRequest))
	return mem.BufferSlice{mem.SliceBuffer(encoded)}, err
}

// Unmarshal decodes the start of a response. While hasMore is true, call next for the rest.
func (d *responseDecoder) Unmarshal(data mem.BufferSlice, into any) error {
	response := into.(*pb.WatchResponse)
	if data.Len() <= decodeBytes {
		encoded := data.MaterializeToBuffer(mem.DefaultBufferPool())
		defer encoded.Free()
		return proto.Unmarshal(encoded.ReadOnlyData(), response)
	}
	d.rest = data.Reader()
	if err := d.decodeFields(response); err != nil {
		return err
	}
	d.head = &pb.WatchResponse{Header: response.Header, WatchId: response.WatchId, Fragment: response.Fragment}
	response.Fragment = response.Fragment || d.hasMore()
	return nil
}

func (d *responseDecoder) hasMore() bool { return d.rest != nil && d.rest.Remaining() > 0 }

// next decodes the next fragment of the latest response.
func (d *responseDecoder) next() (*pb.WatchResponse, error) {
	response := new(pb.WatchResponse)
	err := d.decodeFields(response)
	response.Header, response.WatchId, response.Fragment = d.head.Header, d.head.WatchId, d.head.Fragment || d.hasMore()
	return response, err
}

// decodeFields decodes about decodeBytes of whole fields, which are a valid message.
func (d *responseDecoder) decodeFields(response *pb.WatchResponse) (err error) {
	fields := make([]byte, 0, decodeBytes)
	for len(fields) < decodeBytes && d.hasMore() {
		if fields, err = appendField(fields, d.rest); err != nil {
			return fmt.Errorf("decode a watch response: %w", err)
		}
	}
	return proto.Unmarshal(fields, response)
}

// appendField copies one field of a protocol buffer.
func appendField(to []byte, from *mem.Reader) ([]byte, error) {
	tag, err := binary.ReadUvarint(from)
	if err != nil {
		return nil, err
	}
	to = binary.AppendUvarint(to, tag)
	var size uint64
	switch _, kind := protowire.DecodeTag(tag); kind {
	case protowire.Fixed32Type:
		size = 4
	case protowire.Fixed64Type:
		size = 8
	default: // a number, or the size of what follows
		number, err := binary.ReadUvarint(from)
		if err != nil {
			return nil, err
		}
		if to = binary.AppendUvarint(to, number); kind == protowire.BytesType {
			size = number
		}
	}
	if size > uint64(from.Remaining()) {
		return nil, io.ErrUnexpectedEOF
	}
	start, end := len(to), len(to)+int(size)
	to = slices.Grow(to, int(size))[:end]
	_, err = io.ReadFull(from, to[start:])
	return to, err
}
