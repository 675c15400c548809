package limit

import (
	"fmt"

	"github.com/delayq/delayq/backend"
)

const (
	// MaxPayload is the most bytes in a task's payload.
	MaxPayload = 512 << 10
	// MaxOutput is the most bytes in a task's result, and in its checkpoint.
	MaxOutput = 64 << 10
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

// Output checks the size of a result or a checkpoint.
func Output(what string, data []byte) error {
	if len(data) > MaxOutput {
		return fmt.Errorf("%w: %w", backend.ErrInvalid, OutputTooLong(what))
	}
	return nil
}

// OutputTooLong says that a result or a checkpoint is past the limit.
func OutputTooLong(what string) error {
	return fmt.Errorf("the %s is longer than the limit of %d bytes (64 KiB); store it elsewhere and pass a reference", what, MaxOutput)
}

// Memory estimates the bytes that a task's payload and headers take once they are decoded.
func Memory(payload []byte, headers map[string]string) int {
	size := len(payload)
	for name, value := range headers {
		size += len(name) + len(value) + mapEntryBytes
	}
	return size
}
