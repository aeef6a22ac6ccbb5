package media

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/media/feed"
	"github.com/superfarm/superfarm/internal/media/ffmpeg"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/failure"
)

const (
	// maxFeeds bounds the ffmpeg processes that callers can ask for.
	maxFeeds = 64
	// startPatience is how long Play waits to tell of a first frame or a failure.
	startPatience = 10 * time.Second
)

// choose returns the Androids of a request, with their uids.
func (s *Service) choose(caller *auth.Caller, target api.InputTarget) (farm.Chosen, error) {
	ids, err := s.opts.Farm.Targets(caller, target)
	if err != nil {
		return nil, err
	}
	chosen := farm.Chosen{}
	for _, id := range ids {
		instance, err := s.opts.Farm.Get(caller, id)
		if err != nil {
			return nil, err
		}
		chosen[id] = instance.UID
	}
	return chosen, nil
}

func resultsOf(results map[int]api.Result) api.Results {
	failed := slices.DeleteFunc(slices.Sorted(maps.Keys(results)), func(id int) bool { return results[id].OK })
	return api.Results{Results: results, Failed: failed}
}

// amend changes the wish of each chosen Android. It needs s.mu, and a reconcile after it.
func (s *Service) amend(ctx context.Context, chosen farm.Chosen, change func(*wish) (detail string)) map[int]api.Result {
	results := map[int]api.Result{}
	for id, uid := range chosen {
		c := s.cameras[id]
		if c == nil || c.UID != uid {
			results[id] = failure.Result("", api.Errorf(api.CodeNotFound, "it has been deleted"))
			continue
		}
		w := c.wish
		detail := change(&w)
		results[id] = failure.Result(detail, s.remember(ctx, c, w))
	}
	return results
}

// Play feeds Androids from a source, now or from their next start, until Stop.
func (s *Service) Play(ctx context.Context, caller *auth.Caller, req api.PlayRequest) (api.Results, error) {
	chosen, err := s.choose(caller, req.InputTarget)
	if err == nil && req.Source == api.SourceRTMP {
		err = wholeFarm(caller, "play the live stream")
	}
	if err != nil {
		return api.Results{}, err
	}
	w := wish{Source: req.Source, Sound: cmp.Or(req.Sound, api.SoundSource), Mirror: req.Mirror}
	_, err = s.library.job(ctx, w.Source, w.Sound)
	if err := cmp.Or(err, ffmpeg.Check()); err != nil {
		return api.Results{}, err
	}
	results, feeds, err := s.assign(ctx, chosen, w)
	if err != nil {
		return api.Results{}, err
	}
	patience, cancel := context.WithTimeout(ctx, startPatience)
	defer cancel()
	for _, f := range feeds {
		select {
		case <-f.Settled():
		case <-patience.Done():
		}
	}
	status, err := s.Status(caller)
	for _, c := range status.Cameras {
		if results[c.ID].OK {
			results[c.ID] = playResult(c, status.RTMP)
		}
	}
	return resultsOf(results), err
}

func (s *Service) assign(ctx context.Context, chosen farm.Chosen, w wish) (results map[int]api.Result, feeds []*feed.Feed, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reconcile()
	cfg := s.opts.Config().Media.Camera
	recipes := map[recipe]bool{s.recipeOf(w, cfg): true}
	for id, c := range s.cameras {
		if _, moves := chosen[id]; !moves && c.Source != "" {
			recipes[s.recipeOf(c.wish, cfg)] = true
		}
	}
	if len(recipes) > maxFeeds {
		return nil, nil, api.Errorf(api.CodeTooLarge, "the farm has %d different feeds, which is the limit; share one, or end one with `sf camera stop`", maxFeeds)
	}
	if w.Source == api.SourceRTMP { // before any Android gives up what it has
		s.listen(listening{on: true, remote: cfg.RTMPAllowRemote, address: rtmpAddress(cfg)})
		err = s.deaf
	}
	if err == nil {
		results = s.amend(ctx, chosen, func(old *wish) string {
			old.Source, old.Sound, old.Mirror = w.Source, w.Sound, w.Mirror
			return ""
		})
	}
	s.reconcile()
	for id := range results {
		if c := s.cameras[id]; c != nil && c.feed != nil {
			feeds = append(feeds, c.feed)
		}
	}
	return results, feeds, err
}

func playResult(c api.Camera, ingest api.RTMPStatus) api.Result {
	detail := "plays " + c.Source
	switch {
	case c.State == api.FeedFailed:
		return api.Result{Code: api.CodeCommandFailed, Detail: c.Detail + "; it is tried again until `sf camera stop`"}
	case c.Source == api.SourceRTMP && c.State != api.FeedPlaying:
		detail = "will play what is published to " + ingest.URL + "/KEY (`sf camera key`)"
	case c.State == api.FeedWaiting:
		detail = "will play " + c.Source + " once it runs"
	}
	if c.Muted {
		detail += ", muted"
	}
	if c.Unseen != "" {
		detail += ", but no app sees it: " + c.Unseen
	}
	return api.Result{OK: true, Detail: detail}
}

// Stop leaves Androids' cameras black and their microphones silent.
func (s *Service) Stop(ctx context.Context, caller *auth.Caller, req api.CameraRequest) (api.Results, error) {
	chosen, err := s.choose(caller, req.InputTarget)
	if err != nil {
		return api.Results{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reconcile()
	defer s.reconcile()
	return resultsOf(s.amend(ctx, chosen, func(w *wish) string {
		if w.Source == "" {
			return "nothing was playing"
		}
		*w = wish{Muted: w.Muted}
		return "stopped"
	})), nil
}

// Mic mutes or unmutes Androids. Solo also mutes every other that the caller reaches.
func (s *Service) Mic(ctx context.Context, caller *auth.Caller, req api.MicRequest) (api.Results, error) {
	chosen, err := s.choose(caller, req.InputTarget)
	if err != nil {
		return api.Results{}, err
	}
	if !slices.Contains([]api.MicMode{api.MicMute, api.MicUnmute, api.MicSolo}, req.Mode) {
		return api.Results{}, api.Errorf(api.CodeValidation, "mode is mute, unmute or solo, not %.20q", req.Mode)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reconcile()
	defer s.reconcile()
	results := s.amend(ctx, chosen, muting(req.Mode == api.MicMute))
	if req.Mode == api.MicSolo {
		others := farm.Chosen{}
		for id, c := range s.cameras {
			if _, solo := chosen[id]; !solo && caller.Reaches(id) {
				others[id] = c.UID
			}
		}
		maps.Copy(results, s.amend(ctx, others, muting(true)))
	}
	return resultsOf(results), nil
}

func muting(muted bool) func(*wish) string {
	return func(w *wish) string {
		if w.Muted = muted; muted {
			return "muted"
		}
		return "unmuted"
	}
}
