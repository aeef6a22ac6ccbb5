package doctor

import "golang.org/x/sys/unix"

func mayWrite(path string) bool { return unix.Access(path, unix.R_OK|unix.W_OK) == nil }

func freeMB(path string) (mb int64, known bool) {
	var stat unix.Statfs_t
	err := unix.Statfs(path, &stat)
	return int64(stat.Bavail * uint64(stat.Bsize) >> 20), err == nil && stat.Blocks > 0
}

func synced() (synced, known bool) {
	var clock unix.Timex // with no mode set, the call only reads
	_, err := unix.Adjtimex(&clock)
	return clock.Status&unix.STA_UNSYNC == 0, err == nil
}
