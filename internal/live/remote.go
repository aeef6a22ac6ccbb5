package live

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/scrcpy"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

const (
	// sendPatience is how long a server may leave a message unread or unanswered before it is taken for hung.
	sendPatience = 10 * time.Second
	// pasteSettle gives an app time to read the clipboard before it changes again: the server does not wait for the key.
	pasteSettle = 150 * time.Millisecond
	// copyPatience is how soon after the key an app has put its selection on the clipboard.
	copyPatience = 500 * time.Millisecond
	// clipboardPatience is how soon a server answers for a clipboard that is not empty.
	clipboardPatience = time.Second
)

// remote is the server that takes all the input of one Android.
type remote struct {
	service *Service

	mu        sync.Mutex
	link      *link // nil while no server runs
	changed   chan struct{}
	followers map[*follower]struct{}
}

func newRemote(s *Service) *remote {
	return &remote{service: s, changed: make(chan struct{}), followers: map[*follower]struct{}{}}
}

// present returns the link, or nil, and a channel that is closed when that is no longer so.
func (r *remote) present() (*link, <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.link, r.changed
}

func (r *remote) offer(l *link) {
	r.mu.Lock()
	defer r.mu.Unlock()
	close(r.changed)
	r.link, r.changed = l, make(chan struct{})
}

// follower is told of a new clipboard, or of the Android's refusal of input. It must not block.
type follower func(clipboard string, refusal error)

func (r *remote) follow(f follower) (stop func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.followers[&f] = struct{}{}
	return func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.followers, &f)
	}
}

func (r *remote) announce(clipboard string, refusal error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for f := range r.followers {
		(*f)(clipboard, refusal)
	}
}

// noteError looks for Android's refusal of input, which the server only prints.
func (r *remote) noteError(line string) {
	if strings.Contains(line, "INJECT_EVENTS") {
		r.announce("", api.Errorf(api.CodeRefused, `this Android does not let adb send input; in Developer options turn on "USB debugging (Security settings)", and reboot`))
	}
}

func (r *remote) run(h *farm.Handle) error {
	return keep(h, func(ctx context.Context) (bool, error) { return r.serve(ctx, h) })
}

func (r *remote) serve(ctx context.Context, h *farm.Handle) (worked bool, err error) {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	l := &link{remote: r, handle: h, life: ctx, end: end, acks: make(chan uint64, 1), copied: make(chan struct{}, 1), turn: make(chan struct{}, 1)}
	session, err := r.service.launch(ctx, h, scrcpy.Options{Control: true, FollowClipboard: true, OnError: r.noteError})
	if err != nil {
		return false, err
	}
	defer session.Close()
	l.control = session.Control
	r.offer(l)
	defer r.offer(nil)
	for {
		reply, err := session.Control.Receive()
		if err != nil {
			return true, cmp.Or(context.Cause(ctx), err)
		}
		l.hear(reply)
	}
}

// link is one run of that server.
type link struct {
	remote  *remote
	handle  *farm.Handle
	control *scrcpy.Control
	life    context.Context
	end     context.CancelCauseFunc
	acks    chan uint64
	copied  chan struct{}

	// turn is held by whoever uses the clipboard, and guards these two.
	turn     chan struct{}
	sequence uint64
	pasted   time.Time

	mu sync.Mutex
	// own is what was last put on the clipboard from here. The server's guard against telling it back is a race.
	own *string
}

func (l *link) hear(reply scrcpy.Reply) {
	if reply.Ack != 0 {
		select {
		case <-l.acks: // nobody waited for it
		default:
		}
		l.acks <- reply.Ack
		return
	}
	l.mu.Lock()
	echo := l.own != nil && *l.own == reply.Clipboard
	if !echo {
		l.own = nil
	}
	l.mu.Unlock()
	if !echo {
		l.remote.announce(reply.Clipboard, nil)
		signal(l.copied)
	}
}

func (l *link) setOwn(text *string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.own = text
}

// watch ends the server, and so whatever waits for it, unless the result is called in time.
func (l *link) watch() (stop func() bool) {
	return time.AfterFunc(sendPatience, func() { l.end(fmt.Errorf("scrcpy's server took no input for %s", sendPatience)) }).Stop
}

func (l *link) send(messages ...scrcpy.Message) error {
	defer l.watch()()
	return undelivered(l.control.Send(messages...))
}

func undelivered(err error) error {
	if err == nil {
		return nil
	}
	return api.Errorf(api.CodeCommandFailed, "the input may not have arrived: %s", err)
}

// takeTurn waits until the clipboard is free, and an app has had time to read what was last pasted.
func (l *link) takeTurn(ctx context.Context) (leave func(), err error) {
	select {
	case l.turn <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	leave = func() { <-l.turn }
	if err := pause.For(ctx, pasteSettle-min(time.Since(l.pasted), pasteSettle)); err != nil {
		leave()
		return nil, err
	}
	return leave, nil
}

// paste puts text on the clipboard, and presses the key that pastes it.
func (l *link) paste(ctx context.Context, text string) error {
	leave, err := l.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer leave()
	l.sequence++
	l.setOwn(&text)
	if err := l.send(scrcpy.SetClipboard{Sequence: l.sequence, Paste: true, Text: text}); err != nil {
		return err
	}
	defer l.watch()()
	for {
		select {
		case ack := <-l.acks:
			if l.pasted = time.Now(); ack == l.sequence {
				return nil
			}
		case <-l.life.Done():
			return undelivered(context.Cause(l.life))
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}

// copy presses the key that copies, and has the clipboard announced whether or not that changed it.
func (l *link) copy(ctx context.Context) error {
	leave, err := l.takeTurn(ctx)
	if err != nil {
		return err
	}
	defer leave()
	l.setOwn(nil)
	select {
	case <-l.copied:
	default:
	}
	if err := l.send(scrcpy.GetClipboard{Copy: true}); err != nil {
		return err
	}
	select {
	case <-l.copied:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(copyPatience):
		return l.readClipboard(ctx)
	}
}

// readClipboard takes a second server, since one that tells of changes answers no question.
func (l *link) readClipboard(ctx context.Context) error {
	ctx, end := context.WithCancel(ctx)
	defer end()
	session, err := l.remote.service.launch(ctx, l.handle, scrcpy.Options{Control: true})
	if err != nil {
		return api.Errorf(api.CodeCommandFailed, "could not read the clipboard: %s", err)
	}
	defer session.Close()
	if err := session.Control.Send(scrcpy.GetClipboard{}); err != nil {
		return undelivered(err)
	}
	defer time.AfterFunc(clipboardPatience, end).Stop()
	reply, err := session.Control.Receive()
	if err != nil {
		return api.Errorf(api.CodeNotFound, "nothing is selected, and the clipboard holds no text")
	}
	l.remote.announce(reply.Clipboard, nil)
	return nil
}
