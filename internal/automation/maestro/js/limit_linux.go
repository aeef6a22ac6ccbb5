package js

import (
	"fmt"
	"os"
	"syscall"
)

// limitAddressSpace lets the process map so many more bytes. That refuses at once
// a single allocation which the watch on the heap would see only as it is filled.
func limitAddressSpace(more uint64) error {
	// If many sandboxes together fill the machine, the kernel is to end them before the daemon.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var pages uint64
	if _, err := fmt.Sscan(string(statm), &pages); err != nil {
		return err
	}
	var limit syscall.Rlimit
	if err := syscall.Getrlimit(syscall.RLIMIT_AS, &limit); err != nil {
		return err
	}
	limit.Cur = min(limit.Cur, pages*uint64(os.Getpagesize())+more)
	return syscall.Setrlimit(syscall.RLIMIT_AS, &limit)
}
