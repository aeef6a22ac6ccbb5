package media

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"os"
	"path/filepath"
	"strconv"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/media/feed"
	"github.com/superfarm/superfarm/internal/media/ffmpeg"
	"github.com/superfarm/superfarm/internal/media/rtmp"
	"github.com/superfarm/superfarm/internal/media/sink"
	"github.com/superfarm/superfarm/internal/platform/config"
)

// wish is what is stored for an Android.
type wish struct {
	Source string `json:"source,omitempty"`
	Sound  string `json:"sound,omitempty"`
	Mirror *bool  `json:"mirror,omitempty"`
	Muted  bool   `json:"muted,omitempty"`
}

func (w wish) mirrored(cfg config.Camera) bool {
	if w.Mirror != nil {
		return *w.Mirror
	}
	return cfg.Mirror
}

// camera is an Android, its wish, and what has been made of that.
type camera struct {
	farm.Camera
	wish

	wiring wiring
	outlet *feed.Outlet // nil unless it runs, and has a camera or something to play
	pipe   string       // the outlet's microphone, if that could be made
	feed   *feed.Feed
}

// wiring is what an outlet was made with.
type wiring struct {
	on                 bool
	device             string
	width, height, fps int
}

// listening is what the listener was made with.
type listening struct {
	on, remote bool
	address    string
}

func formatOf(cfg config.Camera) ffmpeg.Format {
	// JPEG's colour has half the resolution, so Android takes only even sizes.
	return ffmpeg.Format{Width: cfg.Width &^ 1, Height: cfg.Height &^ 1, FPS: cfg.FPS, Quality: cfg.Quality}
}

func rtmpAddress(cfg config.Camera) string {
	return net.JoinHostPort(cfg.RTMPBind, strconv.Itoa(cfg.RTMPPort))
}

// reconcile needs s.mu.
func (s *Service) reconcile() {
	cfg := s.opts.Config().Media.Camera
	s.census()
	live := false
	for _, c := range s.cameras {
		live = live || c.Source == api.SourceRTMP
	}
	s.listen(listening{on: live, remote: cfg.RTMPAllowRemote, address: rtmpAddress(cfg)})

	used := map[*feed.Feed]bool{}
	for _, c := range s.cameras {
		s.wire(c, cfg)
		// A publisher is not cut off by an Android's restart.
		var wanted *feed.Feed
		if c.Source != "" && (c.Up || c.Source == api.SourceRTMP) {
			wanted = s.feedFor(s.recipeOf(c.wish, cfg))
		}
		if used[wanted] = true; wanted != c.feed {
			c.tune(wanted)
			s.changed()
		}
	}
	for r, f := range s.feeds {
		if !used[f] {
			f.Close()
			delete(s.feeds, r)
		}
	}
}

// census makes s.cameras those of the farm's Androids, or none once the service is closed.
func (s *Service) census() {
	present := map[int]farm.Camera{}
	if !s.closed {
		present = s.opts.Farm.Cameras()
	}
	for id, c := range s.cameras {
		if present[id].UID == c.UID {
			continue
		}
		c.unwire()
		delete(s.cameras, id)
		if !s.closed {
			os.RemoveAll(filepath.Dir(s.opts.Home.Microphone(c.UID)))
		}
		s.changed()
	}
	for id, now := range present {
		c := s.cameras[id]
		if c == nil {
			c = &camera{wish: s.recall(id)}
			s.cameras[id] = c
		}
		if c.Camera != now {
			c.Camera = now
			s.changed()
		}
	}
}

func (s *Service) recall(id int) (w wish) {
	text, err := s.wishes.Get(context.Background(), id)
	if err == nil && text != "" {
		err = json.Unmarshal([]byte(text), &w)
	}
	if err != nil {
		s.opts.Log.Warn("cannot read what an Android's camera played", "android", id, "error", err)
	}
	return w
}

// remember stores a wish, and only then adopts it.
func (s *Service) remember(ctx context.Context, c *camera, w wish) error {
	var text []byte
	if w != (wish{}) {
		text, _ = json.Marshal(w) // plain data
	}
	if err := s.wishes.Set(ctx, c.ID, string(text)); err != nil {
		return err
	}
	c.wish = w
	s.changed()
	return nil
}

// wire gives a camera the outlet that it should have. One that Android can see
// gets black from the start of its boot: the HAL passes over a device that has
// no format when it looks.
func (s *Service) wire(c *camera, cfg config.Camera) {
	var want wiring
	if c.Up && (c.Source != "" || c.Wanted && c.Lacks == "") {
		f := formatOf(cfg)
		want = wiring{on: true, width: f.Width, height: f.Height, fps: f.FPS}
		if number, ok := cfg.Device(c.ID); ok && c.Wanted {
			want.device = config.VideoDevice(number)
		}
	}
	if want != c.wiring {
		c.unwire()
		if c.wiring = want; want.on {
			s.connect(c)
		}
		s.changed()
	}
	if c.outlet != nil {
		c.outlet.Mute(c.Muted)
	}
}

func (s *Service) connect(c *camera) {
	w, pipe := c.wiring, s.opts.Home.Microphone(c.UID)
	sinks := feed.Sinks{
		Width: w.width, Height: w.height, FPS: w.fps, Changed: s.changed,
		Microphone: func() (io.WriteCloser, error) { return sink.OpenMicrophone(pipe) },
	}
	if w.device != "" {
		sinks.Camera = func() (io.WriteCloser, error) { return sink.OpenCamera(w.device, w.width, w.height, w.fps) }
	}
	if err := sink.MakeMicrophone(pipe); err != nil {
		s.opts.Log.Info("an Android has no microphone", "android", c.ID, "error", err)
	} else {
		c.pipe = pipe
	}
	c.outlet = feed.NewOutlet(sinks)
}

func (c *camera) unwire() {
	c.tune(nil)
	if c.outlet != nil {
		c.outlet.Close()
	}
	c.outlet, c.pipe = nil, ""
}

// tune moves the outlet to a feed, which may be nil.
func (c *camera) tune(to *feed.Feed) {
	if c.outlet != nil && c.feed != nil {
		c.feed.Leave(c.outlet)
	}
	if c.feed = to; c.outlet != nil && to != nil {
		to.Join(c.outlet)
	}
}

func (s *Service) listen(want listening) {
	if s.ingest != nil && want != s.listened {
		s.ingest.Close()
		s.ingest = nil
		s.changed()
	}
	wasDeaf := s.deaf != nil
	if s.listened, s.deaf = want, nil; want.on && s.ingest == nil {
		s.ingest, s.deaf = rtmp.Listen(rtmp.Options{Address: want.address, AllowRemote: want.remote, Key: s.opts.Home.StreamKey, Changed: s.changed})
	}
	if wasDeaf != (s.deaf != nil) {
		s.changed()
	}
}
