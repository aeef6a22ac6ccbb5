package channel

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/channel/courier"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/failure"
)

// replayWindow is how long a press is remembered at least: Slack's signature holds from 5 minutes before its time to 5 after.
const replayWindow = 10 * time.Minute

// Receive takes what a platform posts to a channel. It is for anybody to call: the request must prove itself.
func (s *Service) Receive(ctx context.Context, name string, header http.Header, body []byte) (api.ChannelReceipt, error) {
	l := s.named(name)
	if l == nil || !l.Inbound || l.broken != nil {
		return api.ChannelReceipt{}, courier.ErrForged
	}
	press, err := l.courier.(courier.Chat).Receive(header, body)
	if err != nil || press == nil {
		return api.ChannelReceipt{}, err
	}
	receipt := l.take(ctx, *press)
	// Telegram sends again whatever is not answered with a success, and Slack never does.
	if receipt.Refusal != nil && receipt.Refusal.Code == api.CodeReplayed && l.Kind == api.ChannelSlack {
		return api.ChannelReceipt{}, receipt.Refusal
	}
	return receipt, nil
}

// take acts on a press, records it, and tells the sender what came of it.
func (l *line) take(ctx context.Context, press courier.Press) (receipt api.ChannelReceipt) {
	var by *auth.Caller
	if slices.Contains(l.Approvers, press.Sender) && l.idle() == nil {
		by = auth.Admin(fmt.Sprintf("channel:%s/%s", l.Name, press.Sender))
	}
	card, err := l.answer(ctx, by, press)
	entry := api.AuditEntry{Method: "CHANNEL", Path: l.Name, Status: http.StatusOK, Detail: card.ID + " " + string(card.State)}
	text := fmt.Sprintf("You have %s %s.", card.State, card.ID)
	if receipt.Approval, receipt.State = card.ID, card.State; err != nil {
		receipt = api.ChannelReceipt{Refusal: failure.Describe(err)}
		entry.Status, entry.Detail = receipt.Refusal.Code.Status(), fmt.Sprintf("%s, from %.40s", receipt.Refusal.Code, press.Sender)
		text = "Nothing was done: " + l.service.quote(receipt.Refusal.Message) + "."
	}
	l.service.sources.Audit(by, entry)
	if api.CodeOf(err) != api.CodeReplayed {
		select {
		case l.replies <- func(ctx context.Context) error { return press.Tell(ctx, text) }:
		default:
		}
	}
	return receipt
}

// answer takes nil for a sender who may not answer.
func (l *line) answer(ctx context.Context, by *auth.Caller, press courier.Press) (api.Approval, error) {
	verb, id, _ := strings.Cut(press.Value, " ")
	cards, err := l.read(ctx, `id = ? AND notice ->> 'type' = ?`, id, api.NoticeApprovalRequested)
	if err != nil {
		return api.Approval{}, err
	}
	until := time.Now().Add(replayWindow)
	if len(cards) > 0 && cards[0].notice.Data.Approval.Expires.After(until) {
		until = cards[0].notice.Data.Approval.Expires
	}
	switch {
	case !l.service.firstSight(key(l.Name)+" "+press.ID, until):
		return api.Approval{}, api.Errorf(api.CodeReplayed, "this press has been received before, and counts once")
	case l.idle() != nil:
		return api.Approval{}, api.Errorf(api.CodeRefused, "the channel %s takes no answers now; `sf channel ls` says why", l.Name)
	case by == nil:
		return api.Approval{}, api.Errorf(api.CodeForbidden, "your id, %.40s, is not among the approvers of the channel %s", press.Sender, l.Name)
	// Telegram lets a client send any value, so the message is worded again to see which buttons it had.
	case len(cards) == 0 || !slices.ContainsFunc(l.message(cards[0]).Buttons, func(b courier.Button) bool { return b.Value == press.Value }):
		return api.Approval{}, api.Errorf(api.CodeNotFound, "this is no button of a request that the channel %s knows", l.Name)
	case verb == sayYes:
		return l.service.sources.Gate.Approve(ctx, by, cards[0].notice.Data.Approval.ID, api.ApproveRequest{})
	}
	return l.service.sources.Gate.Deny(ctx, by, cards[0].notice.Data.Approval.ID, "")
}

// firstSight reports whether a press is new, and remembers it until a time. Memory will do: no request outlasts the daemon.
func (s *Service) firstSight(press string, until time.Time) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	now := time.Now()
	maps.DeleteFunc(s.seen, func(_ string, until time.Time) bool { return now.After(until) })
	if _, seen := s.seen[press]; seen {
		return false
	}
	s.seen[press] = until
	return true
}
