package member

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/delayq/delayq/backend"
)

// A snapshot is a bbolt database followed by its SHA-256. The database has this number
// after the header of its first page.
const (
	boltMagic       = 0xED0CDAED
	boltMagicOffset = 16
)

const otherBackupRemedy = "copy the file again, or restore another backup"

// badSnapshot is the error for a file that cannot be restored.
func badSnapshot(path string, cause error) error {
	return fmt.Errorf("%w: cannot restore %q: %w", backend.ErrInvalid, path, cause)
}

// checkSnapshot reads a whole snapshot, checks its checksum and returns its size. It tells
// onProgress how many bytes it has read.
func checkSnapshot(ctx context.Context, path string, onProgress func(done, size int64)) (size int64, err error) {
	// Opening a named pipe would wait for a writer.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return 0, errors.New("it is not a regular file; name the file that delayq backup wrote")
	}
	file, err := os.Open(path)
	if err != nil {
		return 0, fmt.Errorf("%w; check the file's name and permissions", errors.Unwrap(err))
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return 0, err
	}
	if err := checkKind(file); err != nil {
		return 0, err
	}
	return info.Size(), checkChecksum(ctx, file, info.Size(), onProgress)
}

// checkKind names the files that are often mistaken for a backup.
func checkKind(file io.ReaderAt) error {
	start := make([]byte, boltMagicOffset+4)
	n, err := file.ReadAt(start, 0)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return err
	case n == 0:
		return errors.New("it is empty; " + otherBackupRemedy)
	case binary.NativeEndian.Uint32(start[boltMagicOffset:]) == boltMagic:
		return nil
	case start[0] == '{':
		return errors.New("it is JSON, and not a backup; load an export with delayq import, and read any other to see if it is a server's error")
	case bytes.HasPrefix(start, []byte("\x1f\x8b")), bytes.HasPrefix(start, []byte("PK")):
		return errors.New("it is compressed; unpack it first")
	case bytes.HasPrefix(start, []byte("REDIS")):
		return errors.New("it is a snapshot of Redis, which only Redis can load")
	default:
		return errors.New("it is not a backup, or its start is damaged; name a file that delayq backup or etcdctl snapshot save wrote")
	}
}

func checkChecksum(ctx context.Context, file io.Reader, size int64, onProgress func(done, size int64)) error {
	const sector, piece = 512, 4 << 20
	if size%sector != sha256.Size {
		return errors.New("it does not end in a checksum, so it is cut short or is a copy of a data folder's database; " + otherBackupRemedy)
	}
	found := sha256.New()
	for done, total := int64(0), size-sha256.Size; done < total; {
		n, err := io.CopyN(found, file, min(piece, total-done))
		if err := errors.Join(err, ctx.Err()); err != nil {
			return err
		}
		done += n
		onProgress(done, size)
	}
	stored := make([]byte, sha256.Size)
	if _, err := io.ReadFull(file, stored); err != nil {
		return err
	}
	if !bytes.Equal(stored, found.Sum(nil)) {
		return errors.New("it is damaged, and does not match its checksum; " + otherBackupRemedy)
	}
	return nil
}
