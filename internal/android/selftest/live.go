package selftest

import (
	"context"
	"errors"
	"time"

	"github.com/superfarm/superfarm/internal/android/scrcpy"
)

const (
	// videoSide keeps the encoder's work small.
	videoSide = 480
	// clipboardWait is how soon the server answers for a clipboard that holds text.
	clipboardWait = 500 * time.Millisecond

	noScrcpy = "scrcpy's server does not run"
)

// liveChecks lists what the live view assumes. They come last, and only with Options.Scrcpy.
func liveChecks() []check {
	return []check{
		{"scrcpy", "scrcpy's server runs", []string{"android"}, (*trial).scrcpy, "If it could not be fetched, see `sf helpers ls`. Otherwise, the panel's live view says why."},
		{"video", "The screen comes as H.264, with a key frame on request", []string{"scrcpy", "wake", "display"}, (*trial).video, "Choose another encoder with stream.scrcpy_extra_args, or set stream.h264 to off."},
		{"sound", "The sound comes as PCM", []string{"scrcpy", "wake"}, (*trial).sound, "Only `sf listen` and the panel's sound need this."},
		{"live_input", "The server taps, types and pastes", []string{"scrcpy", "type", "key"}, (*trial).liveInput, allowInput},
	}
}

func (t *trial) startScrcpy(ctx context.Context, opts scrcpy.Options) (*scrcpy.Session, error) {
	return scrcpy.Start(ctx, t.dev.Opener(), *t.opts.Scrcpy, opts)
}

func (t *trial) scrcpy(ctx context.Context) (finding, error) {
	session, err := t.startScrcpy(ctx, scrcpy.Options{Control: true})
	if err != nil {
		return warn("the live view has JPEG frames instead, and input by commands"), ctx.Err()
	}
	session.Close()
	t.hasScrcpy = true
	return ok(""), nil
}

func (t *trial) video(ctx context.Context) (finding, error) {
	if !t.hasScrcpy {
		return skip(noScrcpy), nil
	}
	none := warn("there is no video, so the live view has JPEG frames instead")
	session, err := t.startScrcpy(ctx, scrcpy.Options{Video: true, Control: true, MaxSize: videoSide})
	if err != nil {
		return none, ctx.Err()
	}
	defer session.Close()
	size, err := keyFrame(session.Video)
	if errors.Is(err, scrcpy.ErrProtocol) {
		return fail("the video is not in a known form"), nil
	} else if err != nil {
		return none, ctx.Err()
	}
	// Places are shares of the screen, so the picture must be all of it. An encoder rounds each side.
	display, err := t.dev.Display(ctx)
	if err != nil {
		return finding{}, err
	}
	if off := size.Width*display.Height - size.Height*display.Width; max(off, -off) > 32*max(display.Width, display.Height) {
		return fail("the video is %dx%d and the screen %dx%d", size.Width, size.Height, display.Width, display.Height), nil
	}
	if err = session.Control.Send(scrcpy.ResetVideo{}); err == nil {
		_, err = keyFrame(session.Video)
	}
	if err != nil {
		return fail("no key frame came on request"), ctx.Err()
	}
	return ok("%dx%d", size.Width, size.Height), nil
}

// keyFrame reads up to the first key frame after a start of the encoder, and returns the packet with its size.
func keyFrame(video *scrcpy.Reader) (size scrcpy.Packet, _ error) {
	for described := false; ; {
		p, err := video.Next()
		if err != nil {
			return size, err
		}
		_, has := scrcpy.Codec(p.Data)
		switch described = described || has; {
		case p.Width > 0:
			size, described = p, false
		case p.Key && size.Width > 0 && described:
			return size, nil
		case p.Key && size.Width > 0:
			return size, scrcpy.ErrProtocol
		}
	}
}

func (t *trial) sound(ctx context.Context) (finding, error) {
	switch {
	case !t.hasScrcpy:
		return skip(noScrcpy), nil
	case t.probe.SDK < scrcpy.FirstAudioSDK:
		return skip("it takes Android 11 or later"), nil
	}
	session, err := t.startScrcpy(ctx, scrcpy.Options{Audio: true})
	if err == nil {
		defer session.Close()
		_, err = session.Audio.Next()
	}
	if err != nil {
		return warn("the server cannot capture it"), ctx.Err()
	}
	return ok(""), nil
}

// liveInput also shows that a server without video takes places for the display's own pixels.
func (t *trial) liveInput(ctx context.Context) (finding, error) {
	if !t.hasScrcpy {
		return skip(noScrcpy), nil
	}
	// It outlasts the check, to put the clipboard back.
	life, end := context.WithCancel(context.WithoutCancel(ctx))
	release := context.AfterFunc(ctx, end)
	session, err := t.startScrcpy(life, scrcpy.Options{Control: true})
	if err != nil {
		end()
		return fail("the server did not start again"), ctx.Err()
	}
	release()
	board := listen(session.Control)
	t.later(func(ctx context.Context) error {
		defer func() { end(); session.Close() }()
		defer context.AfterFunc(ctx, end)()
		return board.putBack()
	})

	if _, err := t.see(ctx, 1, t.inSettings); err != nil {
		return finding{}, err
	}
	search := t.first(isSearch)
	if !t.inSettings() {
		return finding{}, errLeftSettings
	} else if search == nil {
		return skip("the search bar is not back on the screen"), nil
	}
	touch := scrcpy.Touch{Position: scrcpy.Position{At: search.Center(), Screen: t.screen.Size()}}
	lift := touch
	touch.Pressure, lift.Action = 1, scrcpy.Up
	if err := session.Control.Send(touch, lift); err != nil {
		return finding{}, err
	}
	if opened, err := t.see(ctx, 3, func() bool { return t.field() != nil }); !opened || !t.inSettings() {
		return fail("a tap did not open the search field"), err
	}
	before := t.field().Text // the last search, on some Androids
	board.save()
	if err := session.Control.Send(scrcpy.Text("sf "), scrcpy.SetClipboard{Text: foreign, Paste: true}); err != nil {
		return finding{}, err
	}
	if _, same, err := t.holds(ctx, "sf "+foreign, before+"sf "+foreign); !same {
		return fail("the field does not hold what was typed and pasted"), err
	}
	return ok(""), nil
}

// clipboard puts back the text that was on a device's clipboard.
type clipboard struct {
	control *scrcpy.Control
	replies chan scrcpy.Reply
	saved   *string
}

func listen(control *scrcpy.Control) *clipboard {
	c := &clipboard{control: control, replies: make(chan scrcpy.Reply, 2)}
	go func() {
		defer close(c.replies)
		for range cap(c.replies) { // the text, and then that it is back
			reply, err := control.Receive()
			if err != nil {
				return
			}
			c.replies <- reply
		}
	}()
	return c
}

func (c *clipboard) save() {
	c.saved = new("")
	if c.control.Send(scrcpy.GetClipboard{}) == nil {
		select {
		case reply := <-c.replies:
			*c.saved = reply.Clipboard
		case <-time.After(clipboardWait):
		}
	}
}

func (c *clipboard) putBack() error {
	if c.saved == nil {
		return nil
	}
	select {
	case late := <-c.replies:
		*c.saved += late.Clipboard
	default:
	}
	if err := c.control.Send(scrcpy.SetClipboard{Sequence: 1, Text: *c.saved}); err != nil {
		return err
	}
	if reply := <-c.replies; reply.Ack == 0 {
		return ownError("the clipboard may not be as it was")
	}
	return nil
}
