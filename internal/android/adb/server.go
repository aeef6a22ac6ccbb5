package adb

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

// serverTimeout bounds what an adb server answers by itself, without a device.
const serverTimeout = 10 * time.Second

// Server is an adb server: the program that owns a computer's USB devices and
// emulators.
type Server struct {
	// Address is where it listens, usually 127.0.0.1:5037.
	Address string
}

// call dials the server and makes requests in turn, each of which must be
// granted. The last may wait for a device; the context alone bounds it then.
func (s Server) call(ctx context.Context, requests ...string) (*net.TCPConn, error) {
	dialer := net.Dialer{Timeout: serverTimeout}
	conn, err := dialer.DialContext(ctx, "tcp", s.Address)
	if err != nil {
		return nil, causeOr(ctx, errorf(ErrNoServer, "start one with `adb start-server`: %w", err))
	}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	for _, request := range requests {
		if strings.HasPrefix(request, "host") {
			allow(conn, serverTimeout)
		}
		if _, err = io.WriteString(conn, counted(request)); err == nil {
			err = readStatus(conn)
		}
		allow(conn, 0)
		if err != nil {
			break
		}
	}
	if stop() && err == nil {
		return conn.(*net.TCPConn), nil
	}
	conn.Close()
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	return nil, s.explain(err, requests[len(requests)-1])
}

// explain gives a failed exchange with the server its kind.
func (s Server) explain(err error, request string) error {
	reason, refused := errors.AsType[failError](err)
	switch text := string(reason); {
	case errors.Is(err, os.ErrDeadlineExceeded):
		return errorf(ErrNoServer, "%s did not answer in %v", s.Address, serverTimeout)
	case !refused:
		return fmt.Errorf("adb server at %s: %w", s.Address, lost(err))
	case text == "closed":
		return errorf(ErrRefused, "the device would not open %q", serviceName(request))
	case strings.Contains(text, "not found"), strings.HasPrefix(text, "no device"):
		return errorf(ErrNoDevice, "%w", reason)
	case strings.Contains(text, "authoriz"), strings.Contains(text, "permissions"):
		return errorf(ErrUnauthorized, "%w", reason)
	case strings.Contains(text, "offline"), strings.Contains(text, "connecting"):
		return errorf(ErrOffline, "%w", reason)
	}
	return errorf(ErrRefused, "the adb server says: %w", reason)
}

// firstAnswer makes a request and reads the string that the server sends at once.
func (s Server) firstAnswer(ctx context.Context, request string) (net.Conn, string, error) {
	conn, err := s.call(ctx, request)
	if err != nil {
		return nil, "", err
	}
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	allow(conn, serverTimeout)
	answer, err := readCounted(conn)
	if err != nil {
		conn.Close()
		return nil, "", causeOr(ctx, s.explain(err, request))
	}
	allow(conn, 0)
	return conn, answer, nil
}

func (s Server) query(ctx context.Context, request string) (string, error) {
	conn, answer, err := s.firstAnswer(ctx, request)
	if err == nil {
		conn.Close()
	}
	return answer, err
}

// Devices lists the devices that the server knows, in any state.
func (s Server) Devices(ctx context.Context) ([]DeviceEntry, error) {
	list, err := s.query(ctx, "host:devices-l")
	return parseDevices(list), err
}

// Attach is `adb connect`. It returns the server's words, whether or not that worked.
func (s Server) Attach(ctx context.Context, address string) (string, error) {
	return s.query(ctx, "host:connect:"+address)
}

// Detach is `adb disconnect`.
func (s Server) Detach(ctx context.Context, address string) error {
	_, err := s.query(ctx, "host:disconnect:"+address)
	return err
}

// Track calls update with the list of devices, at once and after each change,
// until the context ends or the server goes away (ErrNoServer).
func (s Server) Track(ctx context.Context, update func([]DeviceEntry)) error {
	conn, list, err := s.firstAnswer(ctx, "host:track-devices-l")
	if err != nil {
		return err
	}
	update(parseDevices(list))
	return s.follow(ctx, conn, update)
}

// follow reads the rest of a tracker's lists, and closes it.
func (s Server) follow(ctx context.Context, tracker net.Conn, update func([]DeviceEntry)) error {
	lists := bind(ctx, tracker)
	defer lists.Close()
	for {
		list, err := readCounted(lists)
		if errors.Is(err, ErrProtocol) {
			return err
		} else if err != nil {
			return causeOr(ctx, errorf(ErrNoServer, "the one at %s has stopped", s.Address))
		}
		update(parseDevices(list))
	}
}

// Start runs `adb start-server` for the server's address, unless a server
// answers there. That server outlives this process, as it does for adb itself.
func (s Server) Start(ctx context.Context, adbProgram string) error {
	_, err := s.query(ctx, "host:version")
	if !errors.Is(err, ErrNoServer) || !errors.As(err, new(*net.OpError)) {
		return err
	}
	host, port, splitErr := net.SplitHostPort(s.Address)
	if splitErr != nil || host != "localhost" && host != "127.0.0.1" {
		return fmt.Errorf("only a server at 127.0.0.1 can be started from here: %w", err)
	}
	// -L overrides the environment's idea of where the server is.
	cmd := exec.CommandContext(ctx, adbProgram, "-L", "tcp:"+port, "start-server")
	cmd.WaitDelay = time.Second // the server may inherit the pipe
	if output, err := cmd.CombinedOutput(); err != nil && !errors.Is(err, exec.ErrWaitDelay) {
		if said := printable(string(output)); said != "" {
			err = fmt.Errorf("%w: %s", err, said)
		}
		return causeOr(ctx, errorf(ErrNoServer, "could not start one with %s: %w", adbProgram, err))
	}
	_, err = s.query(ctx, "host:version")
	return err
}

// FindProgram returns the path of adb: on PATH, in the SDK that ANDROID_HOME or
// ANDROID_SDK_ROOT names, or where Android Studio and package managers put it.
func FindProgram() (string, error) {
	for _, candidate := range programCandidates(runtime.GOOS, os.Getenv) {
		if path, err := exec.LookPath(candidate); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf("%w: install Android's platform-tools, or set ANDROID_HOME to the SDK's folder",
		&exec.Error{Name: "adb", Err: exec.ErrNotFound})
}

func programCandidates(goos string, getenv func(string) string) []string {
	candidates := []string{"adb"}
	sdk := func(root string, elem ...string) {
		if root != "" {
			candidates = append(candidates, filepath.Join(root, filepath.Join(elem...), "platform-tools", "adb"))
		}
	}
	sdk(getenv("ANDROID_HOME"))
	sdk(getenv("ANDROID_SDK_ROOT"))
	switch home := cmp.Or(getenv("HOME"), getenv("USERPROFILE")); goos {
	case "darwin":
		sdk(home, "Library", "Android", "sdk")
		candidates = append(candidates, "/opt/homebrew/bin/adb", "/usr/local/bin/adb")
	case "windows":
		sdk(getenv("LOCALAPPDATA"), "Android", "Sdk")
	default:
		sdk(home, "Android", "Sdk")
		sdk("/usr/lib/android-sdk")
		sdk("/opt/android-sdk")
	}
	return candidates
}
