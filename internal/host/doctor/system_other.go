//go:build !linux

package doctor

func mayWrite(string) bool { return false }

func freeMB(string) (mb int64, known bool) { return 0, false }

func synced() (synced, known bool) { return false, false }
