package mcp

import (
	"context"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

const progressGap = 3 * time.Second

// progress shows a client that asked for it that a call still lives. A nil one shows nothing.
type progress struct {
	news   chan string
	cancel context.CancelFunc
	done   chan struct{}
}

func startProgress(ctx context.Context, req *sdk.CallToolRequest) *progress {
	token := req.Params.GetProgressToken()
	if token == nil {
		return nil
	}
	until, cancel := context.WithCancel(ctx)
	p := &progress{news: make(chan string, 1), cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(p.done)
		tick := time.NewTicker(progressGap)
		defer tick.Stop()
		for n := 1.0; ; n++ {
			message := "Waiting for the farm"
			select {
			case message = <-p.news:
			case <-tick.C:
			case <-until.Done():
				return
			}
			// A client that has gone ends the call by other means.
			_ = req.Session.NotifyProgress(ctx, &sdk.ProgressNotificationParams{ProgressToken: token, Progress: n, Message: message})
		}
	}()
	return p
}

// say adds a message. A call has at most one.
func (p *progress) say(message string) {
	if p != nil && message != "" {
		p.news <- message
	}
}

// stop returns once no more is sent, since none may follow the result.
func (p *progress) stop() {
	if p != nil {
		p.cancel()
		<-p.done
	}
}
