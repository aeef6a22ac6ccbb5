//go:build !windows

package term

import (
	"errors"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

// readable waits for input, with select because macOS cannot poll a terminal. After a failure, the read says what is wrong.
func readable(f *os.File, patience time.Duration) bool {
	var set unix.FdSet
	set.Set(int(f.Fd()))
	n, err := unix.Select(int(f.Fd())+1, &set, nil, nil, new(unix.NsecToTimeval(patience.Nanoseconds())))
	return n > 0 || err != nil && !errors.Is(err, unix.EINTR)
}

func discardInput(f *os.File) {
	for stale := make([]byte, 4096); readable(f, 0); {
		if _, err := f.Read(stale); err != nil {
			return
		}
	}
}
