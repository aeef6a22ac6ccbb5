package live

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// Picture is one picture of a video. All its viewers share it, and none may change it.
type Picture struct {
	// Data is H.264 in Annex B form. That of a key frame begins with the parameter sets.
	Data []byte
	Key  bool
	// PTS is by the device's clock, which starts again when the device does.
	PTS time.Duration
	// At is when the daemon got it.
	At time.Time
	Format
}

// Format is what a decoder must know. It changes only at a key frame.
type Format struct {
	// Codec is as WebCodecs names it.
	Codec         string
	Width, Height int
	// Config holds the parameter sets, in Annex B form.
	Config string
}

// Viewer is one subscription to an Android's video.
type Viewer struct {
	subscription[*stream]
	seat    *seat
	bitRate int
}

// Watch opens a live view, which counts towards stream.max_viewers. It lasts until
// Close, or the end of ctx or of the caller's access.
func (s *Service) Watch(ctx context.Context, caller *auth.Caller, id int) (*Viewer, error) {
	h, err := s.acquire(ctx, caller, id, farm.Look)
	if err != nil {
		return nil, err
	}
	leave, err := s.admit(caller, &s.viewers, "live views")
	if err != nil {
		h.Release()
		return nil, err
	}
	v, err := s.subscribe(h, true)
	if err != nil {
		leave()
		h.Release()
		return nil, err
	}
	v.closers = append(v.closers, leave, h.Release)
	return v, nil
}

// subscribe joins the video of h's Android, and does not wait for it to start.
// With catchUp it begins at the last key frame, and otherwise at a new one.
func (s *Service) subscribe(h *farm.Handle, catchUp bool) (*Viewer, error) {
	id := h.Instance().ID
	opts, err := videoOptions(s.opts.Config().Stream)
	if err != nil {
		return nil, noVideo(err.Error())
	}
	sh, leave, err := s.streams.join(s, id, fmt.Sprint(opts), newStream(s, opts))
	if err != nil {
		return nil, err
	}
	sh.worker.configure(opts)
	seat := sh.worker.fan.join(catchUp)
	closers := []func(){func() { sh.worker.fan.leave(seat) }, leave}
	return &Viewer{subscription[*stream]{service: s, id: id, handle: h, share: sh, closers: closers}, seat, opts.BitRate}, nil
}

func noVideo(why string) error { return api.Errorf(api.CodeH264Unavailable, "%s", why) }

// Next returns the next picture. The first is a key frame, which may be from
// before the viewer came. One who falls behind misses those up to the next key frame.
func (v *Viewer) Next(ctx context.Context) (p *Picture, err error) {
	err = v.await(ctx, v.seat.ready, func() bool {
		p = v.share.worker.fan.take(v.seat)
		return p != nil
	})
	if failed, ok := errors.AsType[*serverError](err); ok {
		return nil, noVideo(advice(v.id, failed))
	}
	return p, err
}

// BitRate returns the bits a second that the video was asked to keep under.
func (v *Viewer) BitRate() int { return v.bitRate }
