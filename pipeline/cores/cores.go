// Package cores says how many goroutines heavy work may use, and keeps that work out of the way of bidders' requests.
package cores

import (
	"runtime"
	"sync"
	"sync/atomic"
)

var (
	count    = runtime.GOMAXPROCS(0)
	reserved atomic.Bool
)

// Count returns the cores that the process started with.
func Count() int { return count }

// Reserve lets Go run more goroutines at once than there are cores. While heavy work holds all its
// processors, Go looks at the network only every 10 ms. With some to spare, a bidder's request
// wakes a thread at once, and the kernel gives that a core.
func Reserve() {
	runtime.GOMAXPROCS(3*count + 2)
	reserved.Store(true)
}

// StandBack has the kernel prefer other threads to the calling goroutine, if Reserve has been called.
// That cannot be undone, so call it only in a goroutine that was started for the work: its thread ends with it.
func StandBack() {
	if reserved.Load() {
		lowerPriority()
	}
}

// Behind does some work on a thread that stands back, and waits for it.
func Behind(work func()) {
	var thread sync.WaitGroup
	thread.Go(func() {
		StandBack()
		work()
	})
	thread.Wait()
}

// Ahead does some work at the usual priority, even for a caller that stands back. It is for work that
// takes a lock which others need: they would else wait for as long as the kernel passes the caller over.
func Ahead(work func()) {
	if !reserved.Load() || !hasLowPriority() {
		work()
		return
	}
	var thread sync.WaitGroup
	thread.Go(work)
	thread.Wait()
}
