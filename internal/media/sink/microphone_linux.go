package sink

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"
)

// pipeBytes bounds how old the sound is that a slow reader gets.
const pipeBytes = 16 << 10

// MakeMicrophone makes a named pipe, unless it is there. Any user id of Android's
// can read it: the folders above its own are what keeps others out.
func MakeMicrophone(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	if err := os.Chmod(filepath.Dir(path), 0o755); err != nil { //nolint:gosec // see above
		return err
	}
	if err := unix.Mkfifo(path, 0o600); err != nil && !errors.Is(err, fs.ErrExist) {
		return &fs.PathError{Op: "mkfifo", Path: path, Err: err}
	}
	if info, err := os.Lstat(path); err != nil || info.Mode().Type() != fs.ModeNamedPipe {
		return errNoPipe
	}
	return os.Chmod(path, 0o644) //nolint:gosec // see above
}

var errNoPipe = errors.New("something else is in the place of the microphone's pipe")

// microphone never waits. Write returns 0 and no error when the pipe is full.
type microphone int

// OpenMicrophone fails while nobody reads the pipe, so no old sound gathers in it.
func OpenMicrophone(path string) (io.WriteCloser, error) {
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_NONBLOCK|unix.O_NOFOLLOW|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	var node unix.Stat_t
	if unix.Fstat(fd, &node) != nil || node.Mode&unix.S_IFMT != unix.S_IFIFO {
		unix.Close(fd)
		return nil, errNoPipe
	}
	_, _ = unix.FcntlInt(uintptr(fd), unix.F_SETPIPE_SZ, pipeBytes) // else it only holds more
	return microphone(fd), nil
}

// Write takes up to 4096 bytes whole or not at all.
func (m microphone) Write(chunk []byte) (int, error) {
	n, err := unix.Write(int(m), chunk)
	if errors.Is(err, unix.EAGAIN) {
		return 0, nil
	}
	return max(n, 0), err
}

func (m microphone) Close() error { return unix.Close(int(m)) }
