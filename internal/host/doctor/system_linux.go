package doctor

import "golang.org/x/sys/unix"

func mayWrite(path string) bool { return unix.Access(path, unix.R_OK|unix.W_OK) == nil }

func synced() (synced, known bool) {
	var clock unix.Timex // with no mode set, the call only reads
	_, err := unix.Adjtimex(&clock)
	return clock.Status&unix.STA_UNSYNC == 0, err == nil
}
