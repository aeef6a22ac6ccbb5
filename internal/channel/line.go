package channel

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/channel/courier"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/mask"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

const (
	// sendTimeout bounds one request to a platform or a receiver.
	sendTimeout = 15 * time.Second
	// A notice is tried again after firstRetry, then after twice as long each time up to longestRetry, until it is giveUp old.
	firstRetry   = 5 * time.Second
	longestRetry = 15 * time.Minute
	giveUp       = 24 * time.Hour
	// idleCheck is how often a channel that has lost its owner looks for it again: the owner's token is a file, which can come back.
	idleCheck = time.Minute
	// minKey is the length from which a part of a webhook's URL is taken for a key.
	minKey = 8
	// maxReplies is how many lines may wait to be shown to those who pressed a button.
	maxReplies = 16
)

// A line is a channel at work. A change to the channel makes a new one.
type line struct {
	record
	service     *Service
	credentials courier.Credentials
	courier     courier.Courier
	broken      error // why there is no courier

	wake    chan struct{}
	replies chan func(context.Context) error
	halt    func()

	mu   sync.Mutex
	deaf string // why answers cannot be fetched
}

func (s *Service) newLine(r record, credentials courier.Credentials) *line {
	l := &line{record: r, service: s, credentials: credentials, wake: make(chan struct{}, 1), replies: make(chan func(context.Context) error, maxReplies), halt: func() {}}
	route := courier.Route{Kind: r.Kind, Credentials: credentials, Chat: r.Target, APIURL: r.APIURL, Answers: r.answers()}
	if r.Inbound {
		route.Receiver = r.FarmURL + r.receiver()
	}
	if l.courier, l.broken = courier.New(route, s.opts.Transport); l.broken != nil {
		l.courier = nil
	}
	return l
}

// idle says why the channel neither sends news nor takes answers, or is nil.
func (l *line) idle() error {
	if l.Paused {
		return errors.New("it is paused")
	}
	if err := l.service.opts.Holder(l.Owner, l.Changed).Require(api.ScopeAdmin, "keep a channel"); err != nil {
		return fmt.Errorf("%w; an admin can take it over with `sf channel resume %s`", err, l.Name)
	}
	return l.broken
}

// explain words an error of the channel's server, which may repeat a part of what it was sent.
func (l *line) explain(err error) string {
	c := l.credentials
	keys := strings.FieldsFunc(c.URL, func(r rune) bool { return strings.ContainsRune("/?&=#:@", r) })
	keys = slices.DeleteFunc(keys, func(part string) bool { return len(part) < minKey || strings.Contains(l.Target, part) })
	return l.service.quote(mask.New(append(keys, c.Token, c.AppToken, c.Secret)...).Text(err.Error()))
}

func (l *line) withChat(ctx context.Context, do func(courier.Chat, context.Context) error) error {
	chat, ok := l.courier.(courier.Chat)
	if !ok {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, sendTimeout)
	defer cancel()
	return do(chat, ctx)
}

// start needs the service's lock on changes, or a service that takes none yet.
// A paused line listens too, to refuse: Telegram would keep a press until it is resumed.
func (l *line) start() {
	if l.broken != nil {
		return
	}
	ctx, cancel := context.WithCancel(l.service.life)
	var work sync.WaitGroup
	l.halt = func() { cancel(); work.Wait() }
	work.Go(func() { l.deliver(ctx) })
	work.Go(func() { l.reply(ctx) })
	if chat, ok := l.courier.(courier.Chat); ok && !l.Inbound && len(l.Approvers) > 0 {
		work.Go(func() { chat.Listen(ctx, func(p courier.Press) { l.take(ctx, p) }, l.noteDeafness) })
	}
}

func (l *line) noteDeafness(err error) {
	why := ""
	if err != nil {
		why = "it cannot fetch answers: " + l.explain(err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if why != l.deaf {
		l.deaf = why
		l.service.opts.Events.Changed(api.TopicChannels)
	}
}

func (l *line) reply(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case tell := <-l.replies:
			telling, cancel := context.WithTimeout(ctx, sendTimeout)
			if err := tell(telling); err != nil {
				l.service.opts.Log.Info("cannot reply to a press of a button", "channel", l.Name, "error", l.explain(err))
			}
			cancel()
		}
	}
}

// deliver sends what waits, until ctx ends.
func (l *line) deliver(ctx context.Context) {
	for ctx.Err() == nil {
		idle := l.idle() != nil
		d, due, err := l.next(ctx, idle)
		var rest time.Duration
		switch {
		case err == nil && d != nil:
			rest, err = l.attempt(ctx, d)
		case err == nil:
			wait := longestRetry
			if idle && !l.Paused {
				wait = idleCheck
			}
			if !due.IsZero() {
				wait = min(wait, time.Until(due))
			}
			select {
			case <-ctx.Done():
			case <-l.wake:
			case <-time.After(wait):
			}
		}
		if err != nil && ctx.Err() == nil {
			// What was sent and not noted is sent again, so this is not hurried.
			l.service.opts.Log.Error("cannot keep account of a channel's deliveries", "channel", l.Name, "error", err)
			rest = time.Minute
		}
		_ = pause.For(ctx, rest)
	}
}

// attempt tries a delivery once, and notes how that went. It returns how long the server wants to be left alone.
func (l *line) attempt(ctx context.Context, d *delivery) (rest time.Duration, _ error) {
	if time.Since(d.notice.Timestamp) >= giveUp {
		d.state = api.DeliveryFailed
		d.err = strings.TrimSuffix(fmt.Sprintf("it was given up after %.0f hours; %s", giveUp.Hours(), d.err), "; ")
		return 0, l.update(d)
	}
	sent, err := l.send(ctx, d)
	if err != nil && ctx.Err() != nil {
		return 0, ctx.Err()
	}
	if err == nil && !sent {
		d.state = api.DeliverySkipped
		return 0, l.update(d)
	}
	if d.attempts++; err == nil {
		d.state, d.err = api.DeliverySent, ""
		return 0, l.update(d)
	}
	if busy, ok := errors.AsType[*courier.BusyError](err); ok {
		rest = min(busy.For, longestRetry)
	}
	if _, final := errors.AsType[*courier.RefusalError](err); final {
		d.state = api.DeliveryFailed
	}
	// Farms that failed together do not come back together.
	wait := min(firstRetry<<min(d.attempts-1, 16), longestRetry)
	d.due, d.err = time.Now().Add(max(rest, wait+rand.N(wait/5))), l.explain(err)
	l.service.opts.Log.Info("a notice was not delivered", "channel", l.Name, "type", d.notice.Type, "state", d.state, "error", d.err)
	return rest, l.update(d)
}

// send reports whether there still was something to send.
func (l *line) send(ctx context.Context, d *delivery) (sent bool, err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, sendTimeout, fmt.Errorf("there was no answer in %s", sendTimeout))
	defer cancel()
	m := l.message(d)
	if _, chat := l.courier.(courier.Chat); chat {
		switch d.notice.Type {
		case api.NoticeApprovalRequested:
			card, err := l.service.sources.Gate.Approval(ctx, auth.Daemon(), d.notice.Data.Approval.ID)
			if err == nil && card.State != api.ApprovalPending || api.CodeOf(err) == api.CodeNotFound {
				return false, nil
			}
		case api.NoticeApprovalEnded:
			if m.Replaces, err = l.posted(ctx, d.subject); err != nil || m.Replaces == "" {
				return false, err
			}
			if l.idle() != nil { // it is told nothing new
				m.Title, m.Body = "The request "+d.subject+" has ended", ""
			}
		}
	}
	posted, err := l.courier.Send(ctx, m)
	if err == nil {
		d.message = posted
	}
	return true, err
}

func (l *line) describe(ctx context.Context) (c api.Channel, err error) {
	c = api.Channel{
		Name: l.Name, Kind: l.Kind, Target: l.Target, Events: l.Events, Approvers: l.Approvers,
		FarmURL: l.FarmURL, Receiver: l.receiver(), Paused: l.Paused, Owner: l.Owner,
	}
	c.Waiting, c.Problem, err = l.standing(ctx)
	l.mu.Lock()
	deaf := l.deaf
	l.mu.Unlock()
	if why := l.idle(); why != nil && !l.Paused {
		c.Problem = why.Error()
	} else if deaf != "" {
		c.Problem = deaf
	}
	return c, err
}
