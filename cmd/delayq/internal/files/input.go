// Package files opens the files that commands read and write.
package files

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/delayq/delayq/cmd/delayq/internal/failure"
)

// IsTerminal reports whether a reader or a writer is a terminal.
func IsTerminal[T any](stream T) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

var errFolder = errors.New("a folder; name a file in it")

// Open opens a path, or the command's standard input if that is "-". A regular file can seek. Any other
// input may keep a read waiting, so its reads fail once the command's context ends.
func Open(cmd *cobra.Command, path string) (io.ReadCloser, error) {
	if path == "-" {
		return interruptible(cmd.Context(), io.NopCloser(cmd.InOrStdin())), nil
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
		return interruptible(cmd.Context(), file), nil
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

// ReadSecrets reads the file that a flag names. Its errors leave the path out, which
// may be a secret that was given in place of its file.
func ReadSecrets[T any](cmd *cobra.Command, flag, path string, read func(io.Reader) ([]T, error)) ([]T, error) {
	file, err := Open(cmd, path)
	if err != nil {
		return nil, failure.Invalid("%s must name a file that can be read: %w", flag, cmp.Or(errors.Unwrap(err), err))
	}
	defer file.Close()
	secrets, err := read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", flag, err)
	}
	return secrets, nil
}
