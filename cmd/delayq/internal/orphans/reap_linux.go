package orphans

import (
	"os"
	"os/signal"
	"runtime"
	"syscall"
)

// Waiting for any child would take the exit statuses that os/exec waits for. But in Linux
// each child belongs to one thread: an orphan to the first thread of process 1, and any
// other to the thread that started it. So the first thread starts no child, and waits
// only for its own.

func init() {
	if os.Getpid() == 1 {
		runtime.LockOSThread() // in init, this keeps main on the first thread
	}
}

// ReapDuring calls work. In process 1 it reaps orphans until work returns. It must be
// called from the goroutine of main, and all children must be started by work.
func ReapDuring(work func()) {
	if os.Getpid() != 1 {
		work()
		return
	}
	childExited := make(chan os.Signal, 1)
	signal.Notify(childExited, syscall.SIGCHLD)
	defer signal.Stop(childExited)
	done := make(chan struct{})
	go func() {
		work()
		close(done)
	}()
	for {
		reapExited()
		select {
		case <-childExited:
		case <-done:
			return
		}
	}
}

// reapExited reaps all of this thread's children that have exited, since one SIGCHLD can
// stand for many. It does not block.
func reapExited() {
	for {
		if pid, _ := syscall.Wait4(-1, nil, syscall.WNOHANG|syscall.WNOTHREAD, nil); pid <= 0 {
			return // none has exited, or there is none
		}
	}
}
