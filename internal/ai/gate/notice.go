package gate

import (
	"context"
	"fmt"
	"time"

	"github.com/superfarm/superfarm/api"
)

const (
	// noticeGap is the least time between two notifications. Requests that come in it share the next.
	noticeGap     = 10 * time.Second
	noticeTimeout = 10 * time.Second
	maxNotice     = 200
)

// tell hands a card to the channels.
func (g *Gate) tell(card *api.Approval) {
	if g.opts.Announce != nil {
		g.opts.Announce(*card)
	}
}

// announce tells the desktop of new requests until the gate closes.
func (g *Gate) announce() {
	var told int64 // the newest request that it has dealt with
	for {
		select {
		case <-g.news:
		case <-g.life.Done():
			return
		}
		var newest api.Approval
		waiting := 0
		g.mu.Lock()
		for id, c := range g.requests {
			if c.state == api.CallPending {
				if waiting++; row(id) > told {
					told, newest = row(id), *c.card
				}
			}
		}
		g.mu.Unlock()
		if newest.ID == "" || !g.opts.Config().AI.Notify {
			continue
		}
		title := "Super Farm: " + newest.Token + " asks for approval"
		if waiting > 1 {
			title += fmt.Sprintf(" (%d waiting)", waiting)
		}
		ctx, cancel := context.WithTimeout(g.life, noticeTimeout)
		if err := g.opts.Notify(ctx, title, cut(newest.Summary, maxNotice)+"\n"+newest.Link); err != nil {
			g.opts.Log.Info("no desktop notification for a request", "approval", newest.ID, "error", err)
		}
		cancel()
		select {
		case <-time.After(noticeGap):
		case <-g.life.Done():
		}
	}
}
