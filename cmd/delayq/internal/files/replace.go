package files

import (
	"cmp"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Replace puts what write writes at a path, whole or not at all. A new file is for
// its owner only, and an old one keeps its permissions. A device or a named pipe
// is written to directly.
func Replace(path string, write func(io.Writer) error) error {
	return replace(path, os.ModePerm, write)
}

// ReplacePrivate is like [Replace], but also takes from an old file what others may do with it.
func ReplacePrivate(path string, write func(io.Writer) error) error {
	return replace(path, 0o600, write)
}

// replace keeps those of an old file's permissions that are in keep.
func replace(path string, keep os.FileMode, write func(io.Writer) error) error {
	old, err := os.Stat(path)
	if err != nil {
		return swap(path, 0o600, write)
	}
	if !old.Mode().IsRegular() {
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return cmp.Or(write(file), file.Close())
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	return swap(path, old.Mode()&keep, write)
}

// swap writes a file beside path, and renames it once it is on the disk.
func swap(path string, mode os.FileMode, write func(io.Writer) error) error {
	draft, err := os.CreateTemp(filepath.Dir(path), "."+filepath.Base(path)+".*")
	if err != nil {
		return fmt.Errorf("write %s: %w", path, err)
	}
	err = cmp.Or(write(draft), draft.Chmod(mode), draft.Sync(), draft.Close())
	if err == nil {
		err = os.Rename(draft.Name(), path)
	}
	if err != nil {
		_ = os.Remove(draft.Name()) // the first failure is the one to report
	}
	return err
}
