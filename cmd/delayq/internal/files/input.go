// Package files opens the files that commands read and write.
package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/term"
)

// IsTerminal reports whether a reader or a writer is a terminal.
func IsTerminal[T any](stream T) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

var errFolder = errors.New("a folder; name a file in it")

// WithoutPath returns the cause of an error from [Open].
func WithoutPath(err error) error { return cmp.Or(errors.Unwrap(err), err) }

// Open opens a path, or stdin if that is "-". A regular file can seek. Any other
// input may keep a read waiting, so its reads fail once ctx ends.
func Open(ctx context.Context, path string, stdin io.Reader) (io.ReadCloser, error) {
	if path == "-" {
		return interruptible(ctx, io.NopCloser(stdin)), nil
	}
	info, err := os.Stat(path)
	if err == nil && info.IsDir() {
		return nil, fmt.Errorf("%s is %w", path, errFolder)
	}
	file, err := os.Open(path)
	switch {
	case err != nil:
		return nil, err
	case info != nil && info.Mode().IsRegular():
		return file, nil
	default:
		return interruptible(ctx, file), nil
	}
}

func interruptible(ctx context.Context, in io.ReadCloser) io.ReadCloser {
	r, w := io.Pipe()
	stop := context.AfterFunc(ctx, func() { w.CloseWithError(ctx.Err()) })
	go func() { // a read cannot be interrupted, so on Ctrl-C it is left behind
		defer in.Close()
		defer stop()
		_, err := io.Copy(w, in)
		w.CloseWithError(err)
	}()
	return r
}
