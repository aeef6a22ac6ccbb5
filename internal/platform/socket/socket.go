// Package socket listens on Unix sockets, and says who is at the other end of one.
package socket

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"

	"github.com/superfarm/superfarm/api"
)

// maxPath is the longest path that every system takes for a socket.
const maxPath = 103

// Listen listens at a path, in place of a socket that a dead process left there.
// Whoever can reach its folder can connect. If that is missing, it is made open to all.
func Listen(path string) (net.Listener, error) {
	if len(path) > maxPath {
		return nil, api.Errorf(api.CodeValidation, "%s has %d bytes, and a socket's path may have %d; choose a shorter one", path, len(path), maxPath)
	}
	dir := filepath.Dir(path)
	if _, err := os.Stat(dir); errors.Is(err, fs.ErrNotExist) {
		if err := errors.Join(os.MkdirAll(dir, 0o755), os.Chmod(dir, 0o755)); err != nil { // whatever the umask
			return nil, err
		}
	}
	if info, err := os.Lstat(path); err == nil {
		if info.Mode().Type() != fs.ModeSocket {
			return nil, api.Errorf(api.CodeConflict, "%s exists, and is no socket; choose another path", path)
		}
		if conn, err := net.Dial("unix", path); err == nil {
			conn.Close()
			return nil, api.Errorf(api.CodeConflict, "another process listens on %s; stop that, or choose another path", path)
		}
		os.Remove(path)
	}
	l, err := net.Listen("unix", path)
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o666); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

// Peer returns the user id of the process at the other end, as the kernel has it.
func Peer(conn net.Conn) (uid int, err error) {
	unix, ok := conn.(*net.UnixConn)
	if !ok {
		return 0, errors.ErrUnsupported
	}
	raw, err := unix.SyscallConn()
	if err != nil {
		return 0, err
	}
	if failed := raw.Control(func(fd uintptr) { uid, err = peer(int(fd)) }); failed != nil {
		return 0, failed
	}
	return uid, err
}
