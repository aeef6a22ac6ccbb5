package archive

import (
	"os"

	"golang.org/x/sys/unix"
)

// startWriteback has the disk work while the rest is compressed, so that the
// Android is not kept stopped for one long sync at the end.
func startWriteback(f *os.File, offset, n int64) {
	_ = unix.SyncFileRange(int(f.Fd()), offset, n, unix.SYNC_FILE_RANGE_WRITE) // that sync reports any error
}
