package adb

import (
	"context"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/superfarm/superfarm/lab"
)

// device is something to run the tables of tests against.
type device struct {
	address string
	dir     string // a folder on it to write to
	real    bool
	trust   func(*PublicKey)
	stop    func()
}

// eachDevice runs a test on the real adbd, and on our device side in front of
// a real mksh and file system. The second also runs where adbd cannot be confined.
func eachDevice(t *testing.T, test func(t *testing.T, start func(testing.TB) device)) {
	t.Run("adbd", func(t *testing.T) { test(t, realDevice) })
	t.Run("stand-in", func(t *testing.T) { test(t, standIn) })
}

func realDevice(t testing.TB) device {
	adbd := lab.ADBD(t, lab.Mksh)
	return device{address: adbd.Address, dir: "/data/local/tmp", real: true, trust: func(*PublicKey) {}, stop: adbd.Stop}
}

func standIn(t testing.TB) device {
	var mu sync.Mutex
	keys := []*PublicKey{testKeys()[0].Public()}
	d := device{dir: t.TempDir(), trust: func(key *PublicKey) {
		mu.Lock()
		defer mu.Unlock()
		keys = append(keys, key)
	}}
	side := DeviceSide{
		Banner: Banner{Model: "Stand-in", Features: Features{"shell_v2", "stat_v2", "ls_v2", "fixed_push_mkdir", "sendrecv_v2"}},
		Keys: func() []*PublicKey {
			mu.Lock()
			defer mu.Unlock()
			return keys
		},
	}
	services := &localServices{shell: lab.Program(t, "mksh")}
	d.address, d.stop = listenDevice(t, side, services.handle, services.listen)
	return d
}

// localServices are a device's services. Its sockets are names in a table, so
// that it reaches no port of the machine.
type localServices struct {
	shell     string
	listeners sync.Map
	lastPort  int
}

func (l *localServices) handle(_ context.Context, service string) (func(context.Context, Stream), error) {
	if serve, ok := l.listeners.Load(service); ok {
		return func(_ context.Context, s Stream) { serve.(func(Stream))(s) }, nil
	}
	switch name, line, _ := strings.Cut(service, ":"); {
	case name == "sync":
		return func(ctx context.Context, s Stream) { _ = ServeSync(ctx, s, localFS{}) }, nil
	case name == "exec":
		return func(_ context.Context, s Stream) {
			l.run(context.Background(), line, s, s, func(stdin io.WriteCloser) { _, _ = io.Copy(stdin, s) })
		}, nil
	case strings.HasPrefix(name, "shell,v2"):
		return func(ctx context.Context, s Stream) {
			code := l.run(ctx, line, ShellWriter(s, ShellStdout), ShellWriter(s, ShellStderr), func(stdin io.WriteCloser) {
				packets := NewShellReader(s)
				for id, err := packets.Next(); err == nil && id == ShellStdin; id, err = packets.Next() {
					_, _ = io.Copy(stdin, packets)
				}
			})
			_ = WriteShellPacket(s, ShellExit, []byte{byte(code)})
		}, nil
	}
	return nil, ErrRefused
}

func (l *localServices) run(ctx context.Context, line string, stdout, stderr io.Writer, feed func(io.WriteCloser)) int {
	cmd := exec.CommandContext(ctx, l.shell, "-c", line)
	cmd.Stdout, cmd.Stderr = stdout, stderr
	stdin := must(cmd.StdinPipe())
	go func() {
		feed(stdin)
		stdin.Close()
	}()
	_ = cmd.Run()
	return cmd.ProcessState.ExitCode()
}

func (l *localServices) listen(_ context.Context, spec string, serve func(Stream)) (Reversal, error) {
	if spec == "tcp:0" {
		l.lastPort++
		spec = "tcp:" + strconv.Itoa(40000+l.lastPort)
	}
	if !strings.HasPrefix(spec, "tcp:") && !strings.HasPrefix(spec, "localabstract:") {
		return nil, net.UnknownNetworkError(spec)
	}
	l.listeners.Store(spec, serve)
	return localListener{l, spec}, nil
}

type localListener struct {
	services *localServices
	spec     string
}

func (l localListener) Spec() string { return l.spec }
func (l localListener) Close() error { return l.Unlisten() }
func (l localListener) Unlisten() error {
	l.services.listeners.Delete(l.spec)
	return nil
}

type localFS struct{}

func describe(info fs.FileInfo, err error) (FileInfo, error) {
	if err != nil {
		return FileInfo{}, err
	}
	return FileInfo{Name: info.Name(), Size: info.Size(), Mode: info.Mode(), ModTime: info.ModTime()}, nil
}

func (localFS) Stat(path string) (FileInfo, error)      { return describe(os.Stat(path)) }
func (localFS) Lstat(path string) (FileInfo, error)     { return describe(os.Lstat(path)) }
func (localFS) Open(path string) (io.ReadCloser, error) { return os.Open(path) }
func (localFS) Chtimes(path string, t time.Time) error  { return os.Chtimes(path, t, t) }

func (localFS) Remove(path string) error {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() {
		return err
	}
	return os.Remove(path)
}

func (localFS) ReadDir(path string) (files []FileInfo, err error) {
	entries, err := os.ReadDir(path)
	for _, entry := range entries {
		files = append(files, must(describe(entry.Info())))
	}
	return files, err
}

func (localFS) Create(path string, mode fs.FileMode) (io.WriteCloser, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, mode)
}

func dialDevice(t testing.TB, d device) Conn {
	t.Helper()
	conn, err := Dial(t.Context(), d.address, Options{Keys: testKeys()})
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

func publicKeyOf(a *lab.ADB) *PublicKey { return must(ParsePublicKey(must(os.ReadFile(a.PublicKey)))) }

func dialThroughServer(t testing.TB, d device) Conn { return dialThrough(t, lab.ADBServer(t), d) }

func dialThroughServer34(t testing.TB, d device) Conn {
	return dialThrough(t, lab.ADBServer(t, lab.ADB34), d)
}

func dialThrough(t testing.TB, a *lab.ADB, d device) Conn {
	t.Helper()
	d.trust(publicKeyOf(a))
	a.Connect(t, d.address)
	conn, err := Server{a.Address}.Connect(t.Context(), d.address)
	check(t, err)
	t.Cleanup(func() { conn.Close() })
	return conn
}

// eachConn runs a test on each device, directly and through Debian's two adb servers.
func eachConn(t *testing.T, test func(*testing.T, Conn, device)) {
	eachDevice(t, func(t *testing.T, start func(testing.TB) device) {
		for road, dial := range map[string]func(testing.TB, device) Conn{
			"direct": dialDevice, "server": dialThroughServer, "server 34": dialThroughServer34,
		} {
			t.Run(road, func(t *testing.T) {
				d := start(t)
				test(t, dial(t, d), d)
			})
		}
	})
}
