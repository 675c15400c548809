// Package disk tells how much room a disk has.
package disk

// Free returns the bytes that an ordinary user can still write to the disk that holds
// a folder. On a system that it cannot ask, it fails with [errors.ErrUnsupported].
func Free(dir string) (int64, error) { return free(dir) }
