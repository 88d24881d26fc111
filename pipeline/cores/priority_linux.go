package cores

import (
	"runtime"
	"time"

	"golang.org/x/sys/unix"
)

const niceness = 10

func lowerPriority() {
	// From Linux 6.12, a thread that wakes takes the core at once from one with a longer slice.
	const slice = 3 * time.Millisecond
	runtime.LockOSThread()
	// The main thread would be parked for good and not ended, and top would show the whole process as nice.
	if attr, err := unix.SchedGetAttr(0, 0); err == nil && unix.Gettid() != unix.Getpid() {
		attr.Nice, attr.Runtime = max(attr.Nice, niceness), uint64(slice)
		_ = unix.SchedSetAttr(0, attr, 0) // the work is done all the same
	} else {
		runtime.UnlockOSThread()
	}
}

func hasLowPriority() bool {
	attr, err := unix.SchedGetAttr(0, 0)
	return err == nil && attr.Nice >= niceness
}
