//go:build !linux

package js

// limitAddressSpace leaves it to the watch on the heap.
func limitAddressSpace(uint64) error { return nil }
