//go:build !linux

package orphans

// ReapDuring only calls work, since delayq is process 1 only in a Linux container.
func ReapDuring(work func()) { work() }
