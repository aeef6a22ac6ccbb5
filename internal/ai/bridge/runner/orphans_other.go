//go:build unix && !linux

package runner

// Only Linux can find a process that has left the agent's group.

func adoptOrphans() {}
func killOrphans()  {}
