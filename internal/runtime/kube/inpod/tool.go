package inpod

import (
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"os"
	"time"

	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/runtime/tool"
)

const (
	// callTimeout is how long a tool waits for its daemon, which may have been killed.
	callTimeout      = 2 * time.Minute
	handshakeTimeout = 10 * time.Second
)

// serveTool does the job of the first caller that is the daemon, which reaches it as
// it does a sidecar. So the farm needs no right to exec or attach.
func serveTool(ctx context.Context) error {
	var boot sidecar.Boot
	if json.Unmarshal([]byte(os.Getenv(sidecar.BootEnv)), &boot) != nil {
		return fmt.Errorf("%s does not hold its identity", sidecar.BootEnv)
	}
	port, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprint(":", sidecar.Port))
	if err != nil {
		return err
	}
	defer port.Close()
	listener, err := boot.Identity.Guard(sidecar.Relayed(port))
	if err != nil {
		return err
	}
	daemon := make(chan net.Conn)
	go func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			go func() {
				bounded, cancel := context.WithTimeout(ctx, handshakeTimeout)
				defer cancel()
				if conn.(*tls.Conn).HandshakeContext(bounded) != nil {
					conn.Close()
					return
				}
				daemon <- conn
			}()
		}
	}()
	select {
	case conn := <-daemon:
		port.Close()
		defer conn.Close()
		defer context.AfterFunc(ctx, func() { conn.Close() })()
		return tool.Main(ctx, conn, conn)
	case <-time.After(callTimeout):
		return errors.New("the daemon has not called")
	case <-ctx.Done():
		return nil
	}
}
