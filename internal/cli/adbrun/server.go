package adbrun

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

// server is the command's own adb server.
type server struct {
	adb.Server
	// key is made for this run, and only this server has it.
	key *adb.PublicKey
	// dir is the user's alone, and holds the key, the log and perhaps a socket.
	dir    string
	exited chan struct{}
}

func listen() (net.Listener, error) {
	listener, err := net.Listen("tcp4", "127.0.0.1:0")
	if err != nil {
		return nil, api.Errorf(api.CodeUnavailable, "no port for adb: %w", err)
	}
	return listener, nil
}

// startServer returns a server that answers, and that runs until life ends.
func startServer(ctx, life context.Context, running *sync.WaitGroup) (*server, error) {
	dir, err := os.MkdirTemp("", "sf-adb-")
	if err != nil {
		return nil, fmt.Errorf("make a folder for adb's server: %w", err)
	}
	s := &server{dir: dir, exited: make(chan struct{})}
	cmd, err := s.start(life, running)
	if err != nil {
		os.RemoveAll(dir)
		return nil, fmt.Errorf("start adb's server: %w", err)
	}
	untie := tie(cmd.Process, dir)
	running.Go(func() {
		_ = cmd.Wait() // its log says why
		untie()
		close(s.exited)
		<-life.Done()
		os.RemoveAll(dir)
	})
	return s, s.await(ctx, nil)
}

func (s *server) start(life context.Context, running *sync.WaitGroup) (*exec.Cmd, error) {
	program, err := adb.FindProgram()
	if err != nil {
		return nil, err
	}
	key, err := adb.GenerateKey()
	if err != nil {
		return nil, err
	}
	s.key = key.Public()
	keyFile := filepath.Join(s.dir, "key")
	if err := os.WriteFile(keyFile, key.PEM(), 0o600); err != nil {
		return nil, err
	}
	log, err := os.Create(filepath.Join(s.dir, "log"))
	if err != nil {
		return nil, err
	}
	defer log.Close()
	spec, err := s.place(life, running)
	if err != nil {
		return nil, err
	}
	cmd := exec.CommandContext(life, program, "-L", spec, "server", "nodaemon")
	cmd.Env = append(ownEnvironment(), "ADB_USB=0", "ADB_EMU=0", "ADB_MDNS=0", "ADB_REJECT_KILL_SERVER=1", "ADB_VENDOR_KEYS="+keyFile)
	cmd.Stdout, cmd.Stderr = log, log
	detach(cmd)
	return cmd, cmd.Start()
}

// maxSocketPath is what fits in a sockaddr_un.
const maxSocketPath = 107

// place returns where adb is to listen. adb lets in anyone who reaches its port,
// so where we can tell who that is, it gets a socket in dir, and the port is ours.
func (s *server) place(life context.Context, running *sync.WaitGroup) (spec string, err error) {
	listener, err := listen()
	if err != nil {
		return "", err
	}
	s.Address = listener.Addr().String()
	if !knowsPeers(listener) {
		_, port, _ := strings.Cut(s.Address, ":")
		return "tcp:" + port, listener.Close()
	}
	socket := filepath.Join(s.dir, "adb")
	if len(socket) > maxSocketPath {
		listener.Close()
		return "", fmt.Errorf("the path %s is too long for a socket; set TMPDIR to a shorter one", socket)
	}
	running.Go(func() {
		serve(life, listener, func(conn net.Conn) {
			if isOwn(conn) {
				relay(conn, socket)
			}
		})
	})
	return "localfilesystem:" + socket, nil
}

// relay passes a client on to the server, unless it has come to kill that. Many
// scripts begin with `adb kill-server`, which an old adb cannot be told to refuse.
func relay(conn net.Conn, socket string) {
	const kill = "0009host:kill"
	start := make([]byte, len(kill))
	n, err := io.ReadFull(conn, start[:4])
	if err == nil && string(start[:4]) == kill[:4] {
		n = len(kill)
		_, err = io.ReadFull(conn, start[4:])
	}
	if err != nil {
		return
	} else if string(start) == kill {
		_, _ = io.WriteString(conn, "OKAY") // a client that has left needs no answer
		return
	}
	inner, err := net.Dial("unix", socket)
	if err != nil {
		return
	}
	defer inner.Close()
	if _, err := inner.Write(start[:n]); err == nil {
		adb.Splice(conn, inner)
	}
}

// serve handles each connection, and closes it afterwards or when ctx ends.
func serve(ctx context.Context, listener net.Listener, handle func(net.Conn)) {
	defer context.AfterFunc(ctx, func() { listener.Close() })()
	var handling sync.WaitGroup
	defer handling.Wait()
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil { // out of file descriptors, most likely, which passes
			_ = pause.For(ctx, 100*time.Millisecond)
			continue
		}
		handling.Go(func() {
			defer conn.Close()
			defer context.AfterFunc(ctx, func() { conn.Close() })()
			handle(conn)
		})
	}
}

func (s *server) lastWords() string {
	log, _ := os.ReadFile(filepath.Join(s.dir, "log")) // then there are none
	return fmt.Sprintf("%q", strings.TrimSpace(string(log[max(0, len(log)-400):])))
}
