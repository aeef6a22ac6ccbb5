package media

import (
	"cmp"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/media/feed"
	"github.com/superfarm/superfarm/internal/media/ffmpeg"
	"github.com/superfarm/superfarm/internal/media/rtmp"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
)

// Status says what is fed to the caller's Androids.
func (s *Service) Status(caller *auth.Caller) (api.CameraStatus, error) {
	instances, err := s.opts.Farm.List(caller, "all")
	if err != nil {
		return api.CameraStatus{}, err
	}
	cfg := s.opts.Config().Media.Camera
	format := formatOf(cfg)
	status := api.CameraStatus{Enabled: cfg.Enabled, Available: true, Width: format.Width, Height: format.Height, FPS: format.FPS}
	if err := ffmpeg.Check(); err != nil {
		status.Available, status.Reason = false, err.Error()
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	s.reconcile()
	status.RTMP = s.rtmpStatus()
	listed := map[*feed.Feed]int{}
	for _, instance := range instances {
		c := s.cameras[instance.ID]
		if c == nil || c.UID != instance.UID {
			continue
		}
		view := c.view(cfg, instance)
		if c.Source == api.SourceRTMP && s.deaf != nil {
			view.State, view.Detail = api.FeedFailed, s.deaf.Error()
		}
		if caller.Has(api.ScopeAdmin) {
			view.MicPipe = c.pipe
		}
		if status.Cameras = append(status.Cameras, view); c.feed == nil {
			continue
		}
		if _, ok := listed[c.feed]; !ok {
			now := c.feed.Status()
			listed[c.feed] = len(status.Feeds)
			status.Feeds = append(status.Feeds, api.Feed{Source: c.Source, Sound: c.Sound, Mirror: view.Mirror, State: now.State, Detail: now.Detail, Starts: now.Starts})
		}
		shared := &status.Feeds[listed[c.feed]]
		shared.Androids = append(shared.Androids, c.ID)
	}
	return status, nil
}

// rtmpStatus needs s.mu.
func (s *Service) rtmpStatus() api.RTMPStatus {
	if s.ingest != nil {
		return s.ingest.Status()
	}
	status := api.RTMPStatus{URL: rtmp.URL(s.listened.address)}
	if s.deaf != nil {
		status.Problem = s.deaf.Error()
	}
	return status
}

func (c *camera) view(cfg config.Camera, instance api.Instance) api.Camera {
	view := api.Camera{ID: c.ID, Source: c.Source, Sound: c.Sound, Mirror: c.mirrored(cfg), Muted: c.Muted}
	switch {
	case c.Source != "" && !c.Up:
		view.State, view.Detail = api.FeedWaiting, "for the Android to start"
	case c.feed != nil:
		now := c.feed.Status()
		view.State, view.Detail = now.State, now.Detail
	}
	var tally feed.Tally
	if c.outlet != nil {
		tally = c.outlet.Tally()
	}
	if tally.CameraOpen {
		view.Device = c.wiring.device
	}
	view.Frames, view.Written = tally.Frames, tally.Written
	view.MicOpen, view.MicSeconds, view.MicLevel = tally.MicOpen, tally.MicTime.Seconds(), tally.MicLevel
	view.Unseen = cmp.Or(c.unfit(cfg), tally.CameraProblem)
	// Of another image the farm cannot tell.
	known := strings.Contains(instance.Image, "redroid/redroid:") || strings.Contains(instance.Image, "superfarm/android:")
	if view.Unseen == "" && known && instance.Contents != nil && !instance.Contents.CameraHAL {
		view.Unseen = "stock redroid has no camera HAL, and none was added to its image; supply one, run `sf camera install-hal`, and restart it"
	}
	return view
}

// unfit says why an Android has no video device of its own, or returns "".
func (c *camera) unfit(cfg config.Camera) string {
	switch _, hasSlot := cfg.Device(c.ID); {
	case c.Lacks != "":
		return c.Lacks
	case !c.Wanted:
		return "its camera is off; turn media.camera.enabled on or set its field camera, and restart it"
	case !hasSlot:
		return "its id has no video device; raise media.camera.slots, or lower media.camera.device_base so that it and the id come to 255 at most"
	}
	return ""
}

// Preview returns the JPEG that an Android's camera is being fed.
func (s *Service) Preview(caller *auth.Caller, id int) ([]byte, error) {
	instance, err := s.opts.Farm.Get(caller, id)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.cameras[id]; c != nil && c.UID == instance.UID && c.outlet != nil {
		if frame := c.outlet.Frame(); frame != nil {
			return frame, nil
		}
	}
	return nil, api.Errorf(api.CodeNotFound, "no picture is fed to Android %d now; `sf camera status` says why", id)
}
