package live

import (
	"context"
	"errors"
	"image"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/control"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

const (
	// serverPatience is how long events wait for scrcpy's server before they go by commands.
	serverPatience = 3 * time.Second
	// drowsy is a time without input that is shorter than any after which a screen turns off.
	drowsy = 5 * time.Second
	// wheelMemory is how long a wheel may go by a size of the screen that no video confirms.
	wheelMemory = time.Second
)

// way is how events reach an Android.
type way interface {
	// do makes one event. The screen is its size in pixels, if the event has a place.
	do(ctx context.Context, e event, screen image.Point) error
	// touching reports whether a finger is down.
	touching() bool
	// release lets go of every finger and key, without making a tap.
	release()
}

// lane carries one Input's events to one Android.
type lane struct {
	input   *Input
	id      int
	backlog *backlog
}

// run serves the Android whenever it can be reached, and says so when it cannot.
func (l *lane) run() {
	in, androids := l.input, l.input.service.opts.Farm
	for {
		_, err := failure.Contain(func() (any, error) { return nil, l.visit() })
		if in.open.Err() != nil || in.caller.Err() != nil {
			return
		}
		l.backlog.setShut(true)
		in.fail(l.id, in.service.opts.Farm.ScreenError(l.id, err))
		if pause.For(in.open, restartPause) != nil {
			return
		}
		if err := androids.AwaitChosen(in.open, in.chosen, l.id); err != nil {
			in.fail(l.id, err)
			return
		}
		l.backlog.setShut(false)
	}
}

// visit serves one connection to the Android, and returns why that ended.
func (l *lane) visit() error {
	in := l.input
	h, err := in.service.opts.Farm.AcquireChosen(in.life, in.caller, in.chosen, l.id, farm.Act)
	if err != nil {
		return err
	}
	defer h.Release()
	lost, err := h.Lost(h.Context())
	if err != nil {
		return err
	}
	v := &visit{lane: l, handle: h, lost: lost, leave: func() {}}
	defer func() {
		if v.way != nil {
			v.way.release()
		}
		v.leave()
	}()
	return v.serve(h.Context())
}

// visit is a lane's use of one connection.
type visit struct {
	*lane
	handle *farm.Handle
	lost   <-chan struct{}

	share *share[*remote]
	leave func()
	// way is nil until one is chosen. It goes through link, or by commands if that is nil.
	way  way
	link *link
	told api.InputNotice

	lastEvent time.Time
	// screen is the size that was read at measured, when the video had shape.
	screen   image.Point
	shape    *Format
	measured time.Time
}

func (v *visit) serve(ctx context.Context) error {
	if err := v.join(); err != nil {
		return err
	}
	// A server that has just died gets the same time to come back as a new one to start.
	patience := time.After(serverPatience)
	for {
		if err := v.ended(); err != nil {
			return err
		}
		link, changed := v.share.worker.present()
		failed, closed := v.share.done, v.input.open.Done()
		if v.share.ended() {
			if _, without := errors.AsType[*serverError](v.share.err); !without {
				return v.share.err
			}
			failed, patience = nil, nil
		}
		if v.link != nil && link != v.link {
			v.way.release()
			v.way, v.link, patience = nil, nil, time.After(serverPatience)
			continue
		}
		var events <-chan struct{}
		if link != nil || patience == nil {
			v.choose(link)
			closing := v.input.open.Err() != nil
			if busy, err := v.step(ctx); err != nil || closing && !busy {
				return err
			} else if busy {
				continue
			}
			events = v.backlog.ready
		} else {
			closed = nil // what was sent is still to arrive
		}
		select {
		case <-events:
		case <-changed:
		case <-failed:
		case <-closed:
		case <-patience:
			patience = nil
		case <-v.lost:
		case <-ctx.Done():
		}
	}
}

// ended says why the connection can no longer be used.
func (v *visit) ended() error {
	if err := context.Cause(v.handle.Context()); err != nil {
		return err
	}
	select {
	case <-v.lost:
		return api.Errorf(api.CodeDeviceUnavailable, "the connection to Android %d broke; input goes on when it is back", v.id)
	default:
		return nil
	}
}

// join shares the Android's server, which starts if none runs or has lately failed.
func (v *visit) join() error {
	s := v.input.service
	sh, leave, err := s.remotes.join(s, v.id, "", newRemote(s))
	if err != nil {
		return err
	}
	v.leave()
	unfollow := sh.worker.follow(func(clipboard string, refusal error) {
		if refusal != nil {
			v.input.fail(v.id, refusal)
		} else {
			v.input.tell(api.InputNotice{Type: "clipboard", ID: v.id, Text: clipboard})
		}
	})
	v.share, v.leave = sh, func() { unfollow(); leave() }
	return nil
}

// choose takes the best way that there is, but not in the middle of a gesture.
func (v *visit) choose(link *link) {
	ready := api.InputNotice{Type: "ready", ID: v.id, Way: "scrcpy"}
	switch {
	case v.way != nil && v.way.touching():
		return
	case link == nil:
		if v.way == nil {
			v.way = &commands{device: v.handle.Device()}
		}
		ready.Way, ready.Reason = "commands", "scrcpy's server is still starting"
		if v.share.ended() {
			ready.Reason = advice(v.id, v.share.err)
		} else if v.told.Way == "commands" {
			return
		}
	case link != v.link:
		v.link, v.way = link, &injector{link: link, firstPointer: v.input.firstPointer}
	}
	if ready != v.told {
		v.told = ready
		v.input.tell(ready)
	}
}

// step makes the next event, and reports whether there was one. What fails is told to the client.
func (v *visit) step(ctx context.Context) (bool, error) {
	e, dropped := v.backlog.take(time.Now())
	if dropped {
		v.way.release()
		v.input.fail(v.id, api.Errorf(api.CodeBusy, "Android %d does not keep up, and the input that waited for it was dropped", v.id))
	}
	if e == nil {
		return false, nil
	}
	if err := v.make(ctx, *e); err != nil && v.ended() == nil {
		v.input.fail(v.id, err)
	}
	if v.share.ended() && v.share.handle.Context().Err() != nil {
		return true, v.join()
	}
	return true, nil
}

func (v *visit) make(ctx context.Context, e event) error {
	// Woken first, a sleeping phone would be put back to sleep by POWER.
	switch {
	case e.key == device.KeySleep || e.key.String() == "POWER":
		v.lastEvent = time.Time{}
	case time.Since(v.lastEvent) > drowsy && !v.way.touching():
		control.Rouse(ctx, v.handle)
		fallthrough
	default:
		v.lastEvent = time.Now()
	}
	if err := v.measure(ctx, e); err != nil {
		return err
	}
	return v.way.do(ctx, e, v.screen)
}

// measure learns the screen's size before a gesture. Any app can turn the
// screen, so it is read each time, unless a video shows that nothing has changed.
func (v *visit) measure(ctx context.Context, e event) error {
	switch {
	case e.Type == "rotate":
		v.shape, v.measured = nil, time.Time{}
		return nil
	case v.way.touching(), e.Type != "scroll" && (e.Type != "touch" || e.Action != "down"):
		return nil
	}
	var shape *Format
	if video := v.input.service.streams.find(v.id); video != nil {
		shape = video.worker.shape.Load()
	}
	if shape == v.shape && (shape != nil || e.Type == "scroll" && time.Since(v.measured) < wheelMemory) {
		return nil
	}
	display, err := v.handle.Device().Display(ctx)
	if err == nil {
		v.screen, v.shape, v.measured = image.Pt(display.Width, display.Height), shape, time.Now()
	}
	return err
}
