package host

import "golang.org/x/sys/unix"

// FreeBytes returns how much a user may still write to the file system that holds path.
func FreeBytes(path string) (free int64, known bool) {
	var stat unix.Statfs_t
	err := unix.Statfs(path, &stat)
	return int64(stat.Bavail * uint64(stat.Bsize)), err == nil && stat.Blocks > 0
}
