package desktop

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/tweak"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/live"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// playerPatience is how long Listen waits for a player to play or fail.
const playerPatience = 10 * time.Second

var errStopped = errors.New("it was stopped")

// playback is one Android on the speakers.
type playback struct {
	id     int
	player string
	stop   context.CancelCauseFunc
	// playing is closed when the player has shown that it plays.
	playing chan struct{}
	// done is closed when the player has ended, and err then says why.
	done chan struct{}
	err  error
}

// Listening says which Android is played, if the caller reaches it.
func (s *Service) Listening(caller *auth.Caller) (api.Listening, error) {
	if err := farm.Look.Permit(caller); err != nil {
		return api.Listening{}, err
	}
	state := api.Listening{Available: true}
	if _, err := findPlayer(api.AudioInfo{}); err != nil {
		state = api.Listening{Reason: err.Error()}
	}
	switch p := s.played(); {
	case p == nil || !caller.Reaches(p.id):
	case !p.ended():
		state.ID, state.Player = p.id, p.player
	case !errors.Is(p.err, errStopped):
		state.Ended = p.err.Error()
	}
	return state, nil
}

// Listen plays an Android's sound in place of any other's, until it is stopped or the caller's access ends.
func (s *Service) Listen(ctx context.Context, caller *auth.Caller, id int) (api.Listening, error) {
	if _, err := s.opts.Farm.Targets(caller, api.InputTarget{IDs: []int{id}}); err != nil {
		return api.Listening{}, err
	}
	if _, err := findPlayer(api.AudioInfo{}); err != nil {
		return api.Listening{}, api.Errorf(api.CodeRefused, "%w", err)
	}
	life, stop := context.WithCancelCause(s.life)
	p := &playback{id: id, stop: stop, playing: make(chan struct{}), done: make(chan struct{})}
	// The sound comes first, so that a failure leaves alone what is playing.
	sound, err := s.opts.Live.Hear(life, caller, id)
	if err != nil {
		stop(nil)
		return api.Listening{}, err
	}
	if _, err = sound.Next(ctx); err == nil {
		err = s.takeSpeakers(life, caller, p, sound)
	}
	if err != nil {
		sound.Close()
		stop(nil)
		return api.Listening{}, err
	}
	s.turnUp(ctx, caller, id)
	select {
	case <-p.done:
		if !errors.Is(p.err, errStopped) {
			return api.Listening{}, p.err
		}
	case <-p.playing:
	case <-time.After(playerPatience):
	case <-ctx.Done():
	}
	return s.Listening(caller)
}

// StopListening ends what is played, if the caller reaches that Android.
func (s *Service) StopListening(caller *auth.Caller) (api.Listening, error) {
	if err := farm.Act.Permit(caller); err != nil {
		return api.Listening{}, err
	}
	if p := s.played(); p != nil && caller.Reaches(p.id) {
		p.stop(errStopped)
		<-p.done
	}
	return s.Listening(caller)
}

func (s *Service) played() *playback {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.playback
}

func (p *playback) ended() bool {
	select {
	case <-p.done:
		return true
	default:
		return false
	}
}

// takeSpeakers starts p once the playback before it has ended. Unless it fails, p closes the sound.
func (s *Service) takeSpeakers(life context.Context, caller *auth.Caller, p *playback, sound *live.Listener) error {
	player, err := findPlayer(sound.Info())
	if err != nil {
		return api.Errorf(api.CodeRefused, "%w", err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	before := s.playback
	if before != nil && !before.ended() && !caller.Reaches(before.id) {
		return api.Errorf(api.CodeBusy, "the daemon's machine plays an Android that this token does not reach; listen in the panel instead")
	}
	if err := context.Cause(s.life); err != nil {
		return err
	}
	p.player, s.playback = player.name, p
	s.running.Go(func() {
		if before != nil {
			before.stop(errStopped)
			<-before.done
		}
		s.opts.Events.Changed(api.TopicListen)
		p.err = player.play(life, sound, sync.OnceFunc(func() { close(p.playing) }))
		sound.Close()
		p.stop(nil)
		close(p.done)
		s.opts.Events.Changed(api.TopicListen)
	})
	return nil
}

// turnUp applies media.audio.listen_volume, but not to somebody's phone, which would stay that loud.
func (s *Service) turnUp(ctx context.Context, caller *auth.Caller, id int) {
	err := s.opts.Farm.With(ctx, caller, id, farm.Act, func(ctx context.Context, h *farm.Handle) error {
		if h.Instance().Runtime == api.RuntimePhone {
			return nil
		}
		return tweak.SetMediaVolume(ctx, h.Device(), s.opts.Config().Media.Audio.ListenVolume)
	})
	if err != nil {
		s.opts.Log.Info("the volume stays as it was", "android", id, "why", err)
	}
}
