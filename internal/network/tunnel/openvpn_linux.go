package tunnel

import (
	"context"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/vpn"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
)

const (
	// runDir is the one place in a sidecar that can be written.
	runDir = "/run"
	// farewellTime lets OpenVPN tell the server that it leaves, which frees one
	// of the account's connections.
	farewellTime = 300 * time.Millisecond
)

// connectOpenVPN starts an OpenVPN that knows one address and makes one attempt.
func (t *tunnel) connectOpenVPN(ctx context.Context, server Target) (_ *session, err error) {
	config, err := t.profile.OpenVPN(vpn.Attempt{Remote: server.Index, Addr: server.Addr.Addr(), Login: t.Login, ExtraArgs: t.ExtraArgs})
	if err != nil {
		return nil, Faultf(api.FaultConfig, "%v", err)
	}
	program, err := findOpenVPN()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp(runDir, "openvpn")
	if err != nil {
		return nil, err
	}
	socket := filepath.Join(dir, "management")
	listener, err := net.Listen("unix", socket)
	if err != nil {
		os.RemoveAll(dir)
		return nil, err
	}

	// It outlives ctx until close, so that the routes are taken down first.
	life, stop := context.WithCancel(context.WithoutCancel(ctx))
	var workers sync.WaitGroup
	ended := make(chan error, 1)
	s := &session{received: deviceBytes, ended: ended, close: func() {
		stop()
		workers.Wait()
		listener.Close()
		os.RemoveAll(dir)
	}}
	defer func() {
		if err != nil {
			s.close()
		}
	}()

	output := excerpt.Tail{Limit: 4096}
	cmd := exec.CommandContext(life, program, t.openVPNArgs(dir, socket)...)
	cmd.Env = []string{}                  // this process's holds the sidecar's key
	cmd.Stdin = strings.NewReader(config) // its secrets reach neither a file nor an argument
	cmd.Stdout, cmd.Stderr = &output, &output
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.WaitDelay = farewellTime
	if err := cmd.Start(); err != nil {
		return nil, Faultf(api.FaultConfig, "OpenVPN could not be started (%v); check docker.sidecar_base", err)
	}
	exited := make(chan struct{})
	workers.Go(func() {
		_ = cmd.Wait() // its output says more than its status
		listener.Close()
		close(exited)
	})

	m := newManager(server.Endpoint, t.Password)
	workers.Go(func() {
		if conn, err := listener.Accept(); err == nil {
			defer conn.Close() // at which OpenVPN leaves, as it does if this process dies
			if err := m.manage(conn); err != nil {
				ended <- err
				return
			}
		}
		<-exited
		ended <- m.explainExit(output.String(), cmd.ProcessState.String())
	})

	patience := AnswerTime(t.DeadAfter)
	for deadline, answered := time.After(patience), false; ; {
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case err := <-ended:
			return nil, err
		case <-m.advanced: // it is there, and may be asking another machine about the password
			deadline, answered = time.After(2*patience), true
		case <-deadline:
			if answered {
				return nil, Faultf(api.FaultTLS, "%s answered, but did not finish the handshake; it may have refused this profile's certificate: get a current profile", server.Addr)
			}
			return nil, Faultf(api.FaultUnreachable, "%s did not answer over %s within %v; check this machine's connection, and that the profile is current: "+
				"a server ignores a wrong tls-auth or tls-crypt key", server.Addr, server.Proto, patience)
		case env := <-m.opened:
			s.link, s.peers = linkOf(env)
			s.link.DNS = slices.Concat(s.link.DNS, t.profile.DNS)
			return s, nil
		}
	}
}

// openVPNArgs surrounds the profile with our own settings. Of two
// settings the later holds, and of two filters the earlier.
func (t *tunnel) openVPNArgs(dir, socket string) []string {
	var args []string
	// A pushed route is never made, but could still delay the start or name a host to look up.
	// With block-ipv6, OpenVPN's own refusals would pass for signs of the server's life.
	for _, pushed := range []string{"route ", "route-ipv6", "route-delay", "redirect-", blockIPv6} {
		args = append(args, "--pull-filter", "ignore", pushed)
	}
	args = append(args, "--suppress-timestamps", "--config", "stdin")
	for _, timer := range []struct {
		option string
		period time.Duration
	}{{"--ping", t.Ping}, {"--ping-restart", t.PingRestart}} {
		if timer.period > 0 {
			args = append(args, timer.option, strconv.Itoa(max(int(timer.period.Seconds()), 1)))
		}
	}
	return slices.Concat(args, []string{
		"--dev", Device, "--dev-type", "tun", "--disable-dco",
		"--ifconfig-noexec", "--route-noexec", "--script-security", "0",
		"--tmp-dir", dir, "--verb", "3", "--mute", "0", "--auth-retry", "none",
		"--management", socket, "unix", "--management-client", "--management-hold",
		"--management-query-passwords", "--management-up-down", "--management-log-cache", "1",
	})
}

func findOpenVPN() (string, error) {
	for _, name := range []string{"openvpn", "/usr/sbin/openvpn"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", Faultf(api.FaultConfig, "the sidecar's image has no OpenVPN; set docker.sidecar_base to an image that has it, or use a WireGuard profile")
}
