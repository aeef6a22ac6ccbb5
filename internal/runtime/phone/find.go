package phone

import (
	"cmp"
	"context"
	"net"
	"net/netip"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/runtime"
)

// A source is an adbd's HOST:PORT or a serial at the adb server. The server
// also has serials that read as HOST:PORT, and those take this prefix.
const serialPrefix = "serial:"

const (
	maxTarget = 255
	// rewatch is how soon an adb server that went away is tried again.
	rewatch = 3 * time.Second
)

var hostName = regexp.MustCompile(`^[\w.:%-]+$`)

// ServerAddress returns the adb server's address: the setting if there is one,
// and otherwise where stock adb would look.
func ServerAddress(setting string) string {
	if setting != "" {
		return setting
	}
	if socket, ok := strings.CutPrefix(os.Getenv("ADB_SERVER_SOCKET"), "tcp:"); ok {
		if strings.Contains(socket, ":") {
			return socket
		}
		return net.JoinHostPort("127.0.0.1", socket)
	}
	return net.JoinHostPort(cmp.Or(os.Getenv("ANDROID_ADB_SERVER_ADDRESS"), "127.0.0.1"), cmp.Or(os.Getenv("ANDROID_ADB_SERVER_PORT"), "5037"))
}

// Locate implements runtime.Finder.
func (*Runtime) Locate(target string) (runtime.Found, error) {
	target = strings.TrimSpace(target)
	serial, forced := strings.CutPrefix(target, serialPrefix)
	if serial = strings.TrimSpace(serial); serial == "" || len(target) > maxTarget || strings.ContainsFunc(target, unicode.IsControl) {
		return runtime.Found{}, api.Errorf(api.CodeValidation, "%.40q is no device: give HOST:PORT, or a serial as `adb devices` lists it", target)
	}
	if forced || !strings.Contains(target, ":") {
		return atServer(serial), nil
	}
	host, port, ok := splitAddress(target)
	if !ok || !hostName.MatchString(host) || strings.EqualFold(host+":", serialPrefix) {
		return runtime.Found{}, api.Errorf(api.CodeValidation, "%q is not HOST:PORT with a port from 1 to 65535; for a serial that holds a colon, write %s%s", target, serialPrefix, target)
	}
	return runtime.Found{Source: net.JoinHostPort(strings.ToLower(host), strconv.Itoa(port)), LocalPort: localPort(target)}, nil
}

// List implements runtime.Finder.
func (r *Runtime) List(ctx context.Context) (found []runtime.Found, err error) {
	err = r.withServer(ctx, func() error {
		entries, err := r.server.Devices(ctx)
		found = listed(entries)
		return err
	})
	return found, err
}

// Watch implements runtime.Finder. It outlasts the adb server, which tools
// restart whenever their version of adb differs.
func (r *Runtime) Watch(ctx context.Context, changed func([]runtime.Found)) {
	for {
		// Whatever the failure, Connect reports it for each device that it affects.
		_ = r.withServer(ctx, func() error {
			return r.server.Track(ctx, func(entries []adb.DeviceEntry) { changed(listed(entries)) })
		})
		select {
		case <-time.After(rewatch):
		case <-ctx.Done():
			return
		}
	}
}

func listed(entries []adb.DeviceEntry) []runtime.Found {
	found := make([]runtime.Found, len(entries))
	for i, entry := range entries {
		found[i] = atServer(entry.Serial)
		found[i].Ready = entry.State == "device"
	}
	return found
}

func atServer(serial string) runtime.Found {
	if strings.Contains(serial, ":") {
		return runtime.Found{Source: serialPrefix + serial, LocalPort: localPort(serial), Listed: true}
	}
	found := runtime.Found{Source: serial, Listed: true}
	// The server names whatever answers on a port that it scans after the console
	// port of an emulator, which is one less.
	if console, ok := strings.CutPrefix(serial, "emulator-"); ok {
		if port, err := strconv.Atoi(console); err == nil {
			found.LocalPort = port + 1
		}
	}
	return found
}

func serialOf(source string) (string, bool) {
	serial, prefixed := strings.CutPrefix(source, serialPrefix)
	return serial, prefixed || !strings.Contains(source, ":")
}

func splitAddress(address string) (host string, port int, ok bool) {
	host, text, err := net.SplitHostPort(address)
	n, badPort := strconv.ParseUint(text, 10, 16)
	return host, int(n), err == nil && badPort == nil && host != "" && n > 0
}

func localPort(address string) int {
	if host, port, ok := splitAddress(address); ok && isLocal(host) {
		return port
	}
	return 0
}

func isLocal(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && (ip.Unmap().IsLoopback() || ip.IsUnspecified())
}
