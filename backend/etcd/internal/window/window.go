// Package window holds the sizes of gRPC's flow-control windows, for the client and the
// embedded server.
//
// The sizes are fixed. To tune them itself, gRPC answers nearly every message on a quiet
// connection with a ping, which doubles the writes to the socket.
package window

const (
	// Stream is how many bytes may be sent on a stream ahead of its reader.
	Stream = 1 << 20
	// Connection is how many bytes may be on their way on a connection.
	Connection = 16 << 20
)
