package toybox

import (
	"cmp"
	"context"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/superfarm/superfarm/internal/simdroid/shell"
)

func nc(ctx context.Context, c *call) {
	if c.has("lL") {
		c.listen(ctx)
		return
	}
	if len(c.operands) != 2 {
		c.usage("bad argument count")
		return
	}
	network := "tcp"
	if c.has("u") {
		network = "udp"
	}
	// The limit is on connecting, whereas the connection lasts as long as its context.
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	limit := time.AfterFunc(time.Duration(min(cmp.Or(c.number('w', 0), forever), forever))*time.Second, giveUp)
	conn, err := c.machine.Net().Connect(ctx, network, c.operands[0], c.operands[1])
	if !limit.Stop() && err != nil {
		c.failf("Timeout")
	} else if c.check("connect", err) {
		c.relay(ctx, conn)
	}
}

const forever = 1 << 30 // seconds

// listen serves one connection, or with -L one after another.
func (c *call) listen(ctx context.Context) {
	if len(c.operands) > 0 || c.has("u") {
		c.failf("the simulator's nc listens only on TCP, and runs no command; use a pipe")
		return
	}
	ctx, finish := context.WithCancel(ctx)
	defer finish()
	var turn sync.Mutex
	l, err := c.machine.Net().Listen("tcp:"+cmp.Or(c.value('p'), "0"), func(conn io.ReadWriteCloser) {
		turn.Lock()
		defer turn.Unlock()
		if ctx.Err() == nil {
			c.relay(ctx, conn)
		}
		if !c.has("L") {
			finish()
		}
	})
	if !c.check("bind", err) {
		return
	}
	defer l.Close()
	if !c.has("p") {
		c.Printf("%s\n", strings.TrimPrefix(l.Spec(), "tcp:"))
	}
	<-ctx.Done()
}

// relay copies both ways until the other side closes, or until -q seconds after
// the input has ended.
func (c *call) relay(ctx context.Context, conn io.ReadWriteCloser) {
	linger := time.Duration(min(c.number('q', c.number('W', forever)), forever)) * time.Second
	ctx, stop := context.WithCancel(ctx)
	var wg sync.WaitGroup
	wg.Go(func() {
		_, _ = io.Copy(conn, c.Input(ctx)) // the other direction reports the end
		shell.Sleep(ctx, linger)
		conn.Close()
	})
	context.AfterFunc(ctx, func() { conn.Close() })
	_, _ = io.Copy(c.Stdout, conn) // a reset ends nc as a close does
	stop()
	wg.Wait()
}
