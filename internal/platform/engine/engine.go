// Package engine connects to the Docker Engine, and words its failures.
package engine

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"strings"

	"github.com/moby/moby/api/types/system"
	"github.com/moby/moby/client"

	"github.com/superfarm/superfarm/api"
)

// Open returns a client of the engine at host, or else at $DOCKER_HOST or the
// default socket. It connects at the first call.
func Open(host string) (*client.Client, error) {
	host = cmp.Or(host, os.Getenv(client.EnvOverrideHost), client.DefaultDockerHost)
	if strings.HasPrefix(host, "/") {
		host = "unix://" + host
	}
	if strings.HasPrefix(host, "unix://") {
		if c, err := client.New(client.WithHost(host)); err == nil {
			return c, nil
		}
	}
	// A farm of phones must start whatever $DOCKER_HOST says, so each call fails instead.
	return Unavailable(api.Errorf(api.CodeUnavailable, "%.100q is not the socket of a Docker Engine on this Linux machine, and the farm "+
		"reaches containers by their bridge; run sf where Docker runs, and set docker.host to its socket, such as unix:///var/run/docker.sock", host))
}

// Unavailable returns a client whose every call fails for a reason, which is an *api.Error.
func Unavailable(reason error) (*client.Client, error) {
	refuse := func(context.Context, string, string) (net.Conn, error) { return nil, reason }
	return client.New(client.WithHost("unix:///unusable"), client.WithDialContext(refuse))
}

// IsSnap reports whether the engine that described itself so is Ubuntu's snap.
func IsSnap(info system.Info) bool { return strings.HasPrefix(info.DockerRootDir, "/var/snap/") }

// Explain gives an error of c its cause and fix. It leaves nil, the end of a
// context and what is explained already as they are.
func Explain(c *client.Client, err error) error {
	known, explained := errors.AsType[*api.Error](err)
	switch {
	case explained && client.IsErrConnectionFailed(err):
		return known
	case err == nil, explained, errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	case client.IsErrConnectionFailed(err):
		return unreachable(strings.TrimPrefix(c.DaemonHost(), "unix://"), err)
	}
	cause := said{err}
	switch text := strings.ToLower(err.Error()); {
	case strings.Contains(text, "no space left on device"), strings.Contains(text, "disk quota exceeded"):
		return api.Errorf(api.CodeDiskFull, "the disk that holds Docker's data is full; `docker system df` shows what takes the space (%w)", cause)
	case strings.Contains(text, "no available ipv4 addresses"):
		return api.Errorf(api.CodeUnavailable, "a Docker network of the farm's has no address left; stop some Androids, or widen docker.subnet_pool or their gateway's subnet, "+
			"stop all and remove that network with `docker network rm` (%w)", cause)
	default:
		return api.Errorf(api.CodeUnavailable, "Docker: %w", cause)
	}
}

// said is an error of the engine's, without the client's preamble.
type said struct{ error }

func (s said) Error() string {
	return strings.ReplaceAll(s.error.Error(), "Error response from daemon: ", "")
}

func (s said) Unwrap() error { return s.error }

// unreachable tells absent, stopped and denied apart, which the client's error does not.
func unreachable(socket string, err error) error {
	conn, again := net.Dial("unix", socket)
	_, noEngine := exec.LookPath("dockerd")
	switch {
	case again == nil:
		conn.Close()
		return api.Errorf(api.CodeUnavailable, "Docker broke off the connection at %s; see `journalctl -u docker`, and try again (%v)", socket, err)
	case errors.Is(again, fs.ErrPermission):
		return api.Errorf(api.CodeUnavailable, "this user may not use Docker (permission denied at %s); "+
			"run `sudo usermod -aG docker $USER`, sign in again and restart the daemon", socket)
	case errors.Is(again, fs.ErrNotExist) && noEngine != nil:
		return api.Errorf(api.CodeUnavailable, "Docker is not installed (there is no %s); install it, as with `sudo apt install docker.io`, "+
			"or set docker.host to its socket. Simulated Androids need none: `sf create --runtime sim`", socket)
	default:
		return api.Errorf(api.CodeUnavailable, "Docker is not running (nothing answers at %s); run `sudo systemctl start docker`, or set docker.host to its socket", socket)
	}
}
