package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/scrcpy"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

const (
	// sampleBytes is one sample of each channel.
	sampleBytes = 2 * scrcpy.AudioChannels
	// A listener with more than half a second waiting loses the oldest of it.
	maxWaitingSound = scrcpy.AudioRate * sampleBytes / 2
	// firstSound is how soon a server that has started must send samples. A quiet Android sends silence.
	firstSound = 10 * time.Second
)

// sound is one Android's sound.
type sound struct {
	service *Service

	mu   sync.Mutex
	ears map[*ear]struct{}
}

// ear is one listener's place. Its samples are guarded by the sound's lock.
type ear struct {
	ready   chan struct{}
	samples []byte
}

func (so *sound) run(h *farm.Handle) error {
	return keep(h, func(ctx context.Context) (worked bool, err error) {
		ctx, cancel := context.WithCancelCause(ctx)
		defer cancel(nil)
		session, err := so.service.launch(ctx, h, scrcpy.Options{Audio: true})
		if err != nil {
			return false, err
		}
		defer session.Close()
		worked, err = so.relay(session.Audio.Next, cancel)
		return worked, cmp.Or(context.Cause(ctx), err)
	})
}

// relay passes on the samples of one server, which it stops if the first do not come.
func (so *sound) relay(next func() (scrcpy.Packet, error), stop context.CancelCauseFunc) (worked bool, err error) {
	late := time.AfterFunc(firstSound, func() { stop(fmt.Errorf("scrcpy's server sent no sound within %s", firstSound)) })
	defer late.Stop()
	var rest []byte
	for {
		packet, err := next()
		if err != nil {
			return worked, err
		} else if packet.Config {
			continue
		}
		rest = append(rest, packet.Data...)
		if whole := len(rest) - len(rest)%sampleBytes; whole > 0 {
			worked = true
			late.Stop()
			so.publish(rest[:whole])
			rest = append(rest[:0], rest[whole:]...)
		}
	}
}

func (so *sound) publish(samples []byte) {
	so.mu.Lock()
	defer so.mu.Unlock()
	for e := range so.ears {
		e.samples = append(e.samples, samples[max(0, len(samples)-maxWaitingSound):]...)
		e.samples = e.samples[max(0, len(e.samples)-maxWaitingSound):]
		signal(e.ready)
	}
}

func (so *sound) join() (_ *ear, leave func()) {
	so.mu.Lock()
	defer so.mu.Unlock()
	e := &ear{ready: make(chan struct{}, 1)}
	so.ears[e] = struct{}{}
	return e, func() {
		so.mu.Lock()
		defer so.mu.Unlock()
		delete(so.ears, e)
	}
}

func (so *sound) take(e *ear) (samples []byte) {
	so.mu.Lock()
	defer so.mu.Unlock()
	samples, e.samples = e.samples, nil
	return samples
}

// Listener is one subscription to an Android's sound.
type Listener struct {
	subscription[*sound]
	ear  *ear
	info api.AudioInfo
}

// Hear opens an Android's sound. As many may be open as stream.max_viewers allows.
// It lasts until Close, or the end of ctx or of the caller's access.
func (s *Service) Hear(ctx context.Context, caller *auth.Caller, id int) (_ *Listener, err error) {
	h, err := s.acquire(ctx, caller, id, farm.Look)
	if err != nil {
		return nil, err
	}
	l := &Listener{subscription: subscription[*sound]{service: s, id: id, handle: h, closers: []func(){h.Release}}, info: api.AudioInfo{
		Type: "info", Codec: "s16le", Rate: scrcpy.AudioRate, Channels: scrcpy.AudioChannels, BufferMS: s.opts.Config().Media.Audio.ListenBufferMS,
	}}
	if err := l.join(caller); err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func (l *Listener) join(caller *auth.Caller) error {
	s := l.service
	switch probe := l.handle.Probe(); {
	case probe.SDK < scrcpy.FirstAudioSDK:
		return noSound(l.id, "that takes Android 11 or later")
	case probe.SDK == scrcpy.FirstAudioSDK && l.handle.Passive():
		return api.Errorf(api.CodeForbidden, "hearing Android 11 opens a window on it for a moment, which takes the scope operate")
	case l.handle.Instance().Runtime == api.RuntimePhone && l.handle.Passive():
		return api.Errorf(api.CodeForbidden, "hearing an attached device silences its speaker, which takes the scope operate")
	}
	uncount, err := s.admit(caller, &s.listeners, "sounds")
	if err != nil {
		return err
	}
	l.closers = append(l.closers, uncount)
	var leave, deafen func()
	if l.share, leave, err = s.sounds.join(s, l.id, "", &sound{service: s, ears: map[*ear]struct{}{}}); err != nil {
		return err
	}
	l.ear, deafen = l.share.worker.join()
	l.closers = append(l.closers, deafen, leave)
	return nil
}

func noSound(id int, why string) error {
	return api.Errorf(api.CodeRefused, "Android %d gives no sound: %s", id, why)
}

// Info describes the samples.
func (l *Listener) Info() api.AudioInfo { return l.info }

// Next returns the whole samples that have come since the last call.
func (l *Listener) Next(ctx context.Context) (samples []byte, err error) {
	err = l.await(ctx, l.ear.ready, func() bool {
		samples = l.share.worker.take(l.ear)
		return len(samples) > 0
	})
	if failed, ok := errors.AsType[*serverError](err); ok {
		return nil, noSound(l.id, advice(l.id, failed))
	}
	return samples, err
}
