//go:build !linux

package doctor

func mayWrite(string) bool { return false }

func synced() (synced, known bool) { return false, false }
