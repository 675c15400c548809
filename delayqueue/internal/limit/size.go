package limit

import "fmt"

const (
	// MaxPayload is the most bytes in a task's payload.
	MaxPayload = 512 << 10
	// MaxHeaderBytes is the most bytes in the names and values of a task's headers.
	MaxHeaderBytes = 16 << 10
	// MaxHeaders follows from it, since no name is empty. Readers check it before they
	// decode headers, which take far more memory in a map than as text.
	MaxHeaders = MaxHeaderBytes

	// mapEntryBytes is about what a map needs for an entry, apart from its text.
	mapEntryBytes = 96
)

// ErrTooManyHeaders means that there are more than [MaxHeaders].
var ErrTooManyHeaders = fmt.Errorf("there are more than %d headers, and the limit of their size is %d bytes (16 KiB)", MaxHeaders, MaxHeaderBytes)

// Memory estimates the bytes that a task's payload and headers take once they are decoded.
func Memory(payload []byte, headers map[string]string) int {
	size := len(payload)
	for name, value := range headers {
		size += len(name) + len(value) + mapEntryBytes
	}
	return size
}
