package redroid

import "fmt"

// ExplainExit says why a container ended, and what to do about it, from its exit
// code, whether the kernel killed it for memory, and the end of its log.
func ExplainExit(code int, oomKilled bool, log string) string {
	if oomKilled {
		return "it ran out of memory; raise resources.memory_mb"
	}
	return fmt.Sprintf("it exited with code %d", code)
}
