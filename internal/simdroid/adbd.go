package simdroid

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/simdroid/loopback"
	"github.com/superfarm/superfarm/internal/simdroid/shell"
	"github.com/superfarm/superfarm/internal/simdroid/vfs"
)

// daemon is one run of adbd. Its connections end with its context.
type daemon struct {
	ctx      context.Context
	stop     context.CancelFunc
	pid, uid int
}

func (s *system) adbd() daemon {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.daemon
}

func (s *system) restartADBD(uid int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := daemon{pid: firstADBDPID, uid: uid}
	if s.daemon.stop != nil {
		s.daemon.stop()
		next.pid += (s.daemon.pid + 1 - firstADBDPID) % (systemServerPID - firstADBDPID)
	}
	next.ctx, next.stop = context.WithCancel(s.ctx)
	s.daemon = next
}

// ServeConn speaks ADB on conn, and closes it, when the client leaves, ctx ends
// or the Android drops the connection. The error says why it ended.
func (a *Android) ServeConn(ctx context.Context, conn net.Conn) error {
	defer conn.Close()
	a.mu.Lock()
	s := a.system
	if s != nil {
		a.conns.Add(1)
	}
	a.mu.Unlock()
	if s == nil {
		return ErrClosed
	}
	defer a.conns.Done()

	c := &connection{system: s, daemon: s.adbd()}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.daemon.ctx, cancel)()
	return c.serve(ctx, conn)
}

// connection is one client of adbd.
type connection struct {
	*system
	daemon   daemon
	host     *adb.Host
	reverser *adb.Reverser
}

func (c *connection) serve(ctx context.Context, conn net.Conn) error {
	faults := c.Faults()
	if faults.Offline || faults.BadProtocol {
		return neverShakeHands(ctx, conn, faults.BadProtocol)
	}
	side := adb.DeviceSide{Banner: adb.Banner{Product: deviceName, Model: model, Device: deviceName, Features: c.features()}}
	switch {
	case faults.Unauthorized:
		side.Keys = func() []*adb.PublicKey { return nil }
	case c.config.ReadKeys != nil:
		side.Keys = c.config.ReadKeys
	case len(c.config.Keys) > 0:
		side.Keys = func() []*adb.PublicKey { return c.config.Keys }
	}
	var err error
	if c.host, err = adb.Accept(ctx, conn, side); err != nil {
		return err
	}
	c.reverser = adb.NewReverser(c.host, func(_ context.Context, spec string, serve func(adb.Stream)) (adb.Reversal, error) {
		var lines adb.Lines
		l, err := c.net.ListenInOrder(spec, func(socket adb.Stream) func() {
			socket = lines.Take(spec).Mark(socket)
			return func() { serve(socket) }
		})
		if err != nil {
			return nil, err
		}
		return l, nil
	})
	defer c.reverser.Close()
	return c.host.Serve(ctx, c.handle)
}

// neverShakeHands reads what the client says, and answers nothing or nonsense.
func neverShakeHands(ctx context.Context, conn net.Conn, nonsense bool) error {
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	for buf := make([]byte, 4096); ; {
		n, err := conn.Read(buf)
		if err == nil && nonsense && n > 0 {
			_, err = io.WriteString(conn, "this is not the Android Debug Bridge\n")
		}
		if err != nil {
			return fmt.Errorf("%w: %w", adb.ErrOffline, err)
		}
	}
}

func (s *system) features() adb.Features {
	features := adb.Features{"shell_v2", "cmd", "stat_v2"}
	if s.sdk >= 29 {
		features = append(features, "fixed_push_mkdir")
	}
	if s.sdk >= 30 {
		features = append(features, "abb_exec", "ls_v2", "sendrecv_v2")
	}
	return features
}

type serveFunc = func(context.Context, adb.Stream)

func (c *connection) handle(ctx context.Context, service string) (serveFunc, error) {
	name, arg, _ := strings.Cut(service, ":")
	name, options, _ := strings.Cut(name, ",")
	switch name {
	case "shell":
		return c.faulty(c.shellService(strings.Split(options, ","), arg).serve), nil
	case "exec":
		return c.faulty(c.shellService([]string{"raw"}, arg).serve), nil
	case "abb_exec":
		if c.features().Has(name) {
			args := append([]string{"cmd"}, strings.Split(strings.TrimSuffix(arg, "\x00"), "\x00")...)
			return c.faulty((&subprocess{connection: c, args: args}).serve), nil
		}
	case "sync":
		return c.faulty(func(ctx context.Context, s adb.Stream) {
			_ = adb.ServeSync(ctx, s, syncFS{c.fs, c.daemon.uid, c.features().Has("fixed_push_mkdir")}) // the client has been told
		}), nil
	case "reverse":
		return c.reverser.Handle(ctx, service)
	case "root", "unroot":
		return func(_ context.Context, s adb.Stream) { c.switchUser(s, name == "root") }, nil
	case "reboot":
		return func(context.Context, adb.Stream) {
			shell.Sleep(c.daemon.ctx, restartDelay)
			c.reboot(c.system, "reboot")
		}, nil
	case "tcp", "localabstract", "localreserved", "localfilesystem":
		socket, err := c.net.Dial(ctx, service)
		if name == "tcp" && errors.Is(err, loopback.ErrRefused) {
			socket, err = c.net.Connect(ctx, name, "127.0.0.1", arg[strings.LastIndexByte(arg, ':')+1:])
		}
		if err != nil {
			return nil, err
		}
		if service == serverPort() {
			socket = &struckSocket{ReadWriteCloser: socket, conn: c, ctx: ctx}
		}
		return func(_ context.Context, s adb.Stream) { adb.Splice(s, socket) }, nil
	}
	return nil, errors.New("unknown service")
}

// switchUser serves root: and unroot:.
func (c *connection) switchUser(s adb.Stream, root bool) {
	switch isRoot := c.daemon.uid == vfs.Root; {
	case root && isRoot:
		fmt.Fprintln(s, "adbd is already running as root")
	case root && c.Faults().NoRoot:
		fmt.Fprintln(s, "adbd cannot run as root in production builds")
	case root:
		fmt.Fprintln(s, "restarting adbd as root")
		c.restartAfter(s, vfs.Root)
	case isRoot:
		fmt.Fprintln(s, "restarting adbd as non root")
		c.restartAfter(s, vfs.Shell)
	default:
		fmt.Fprintln(s, "adbd not running as root")
	}
}

// restartDelay lets an answer reach the client before its connection is dropped.
const restartDelay = 100 * time.Millisecond

// restartAfter ends a stream, and then adbd.
func (c *connection) restartAfter(s adb.Stream, uid int) {
	s.Close()
	shell.Sleep(c.daemon.ctx, restartDelay)
	c.restartADBD(uid)
}

// faulty puts a service under the faults that strike commands.
func (c *connection) faulty(serve serveFunc) serveFunc {
	return func(ctx context.Context, s adb.Stream) {
		c.count(&c.counts.Commands)
		arrives, answered := c.strike(ctx)
		if !arrives {
			return
		}
		if !answered {
			defer c.host.Close()
			s = doomed{s, c.host}
		}
		serve(ctx, s)
	}
}

// strike holds up a command or a request as the faults say, and decides whether
// it arrives, and whether its answer will.
func (c *connection) strike(ctx context.Context) (arrives, answered bool) {
	if !c.await(ctx, func(f Faults) bool { return !f.Hang }) {
		return false, false
	}
	if delay := c.delay(); delay > 0 && !shell.Sleep(ctx, delay) {
		return false, false
	}
	if !c.chance(c.Faults().Drop) {
		return true, true
	}
	if c.chance(0.5) {
		c.host.Close()
		return false, false
	}
	return true, false
}

// doomed is a stream whose connection is lost in place of its first answer.
type doomed struct {
	adb.Stream
	host *adb.Host
}

func (d doomed) Write([]byte) (int, error) { return 0, d.Close() }

func (d doomed) Close() error {
	d.host.Close()
	return adb.ErrClosed
}
