//go:build !linux

package cores

// Other systems set a priority for the whole process.
func lowerPriority() {}

func hasLowPriority() bool { return false }
