package main

import (
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// paceGarbageCollection lets the heap grow by a fixed margin, or by a tenth if that is more, between collections.
// Go's rule is to let it double. Shoal's heap is mostly large buffers that cost the collector
// nothing to look at, so that wastes memory when it is large, and collects needlessly often when it is small.
// The part that has pointers, such as a large topics table, is still let double.
func paceGarbageCollection() {
	const margin, leastPercent, smallestHeap = 128 << 20, 10, 4 << 20
	if os.Getenv("GOGC") != "" {
		return
	}
	heap := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/gc/scan/heap:bytes"}}
	metrics.Read(heap)
	growth := max(margin, heap[1].Value.Uint64())
	debug.SetGCPercent(max(leastPercent, int(100*growth/max(heap[0].Value.Uint64(), smallestHeap))))
	// An object that nothing holds is cleaned up after the next collection.
	runtime.AddCleanup(new([32]byte), func(struct{}) { paceGarbageCollection() }, struct{}{})
}
