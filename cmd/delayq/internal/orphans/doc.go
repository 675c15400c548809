// Package orphans does the duty of process 1, which delayq often is in a container.
//
// A process whose parent has died becomes a child of process 1. Once it exits, it stays
// in the process table as a zombie until process 1 waits for it.
package orphans
