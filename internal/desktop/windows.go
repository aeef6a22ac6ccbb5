package desktop

import (
	"cmp"
	"context"
	"errors"
	"image"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/platform/task"
)

// maxWindows is within the 17 ports that scrcpy tries, so that all can start at once.
const maxWindows = 16

var errWindowClosed = api.Errorf(api.CodeConflict, "the window was closed before it showed")

// window is one run of scrcpy. It lasts no longer than its handle, which is that of whoever opened it.
type window struct {
	opened time.Time
	handle *farm.Handle
	shown  chan struct{}
	// done is closed when it has ended, and err then says why.
	done chan struct{}
	err  error
}

func (w *window) close() {
	w.handle.Release()
	<-w.done
}

// Windows lists the open windows of the caller's Androids.
func (s *Service) Windows(caller *auth.Caller) (api.WindowList, error) {
	if err := farm.Look.Permit(caller); err != nil {
		return api.WindowList{}, err
	}
	list := api.WindowList{Windows: []api.Window{}, Available: true}
	if _, err := s.findNative(); err != nil {
		list.Available, list.Reason = false, err.Error()
	}
	open := s.reached(caller)
	for _, id := range slices.Sorted(maps.Keys(open)) {
		list.Windows = append(list.Windows, api.Window{ID: id, Opened: open[id].opened})
	}
	return list, nil
}

// reached returns the windows of the caller's Androids.
func (s *Service) reached(caller *auth.Caller) map[int]*window {
	s.mu.Lock()
	open := maps.Clone(s.windows)
	s.mu.Unlock()
	maps.DeleteFunc(open, func(id int, _ *window) bool { return !caller.Reaches(id) })
	return open
}

// window returns an Android's, or nil.
func (s *Service) window(id int) *window {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.windows[id]
}

// OpenWindows opens a window for each Android that has none.
func (s *Service) OpenWindows(ctx context.Context, caller *auth.Caller, req api.WindowRequest) (api.Results, error) {
	ids, n, err := s.prepare(ctx, caller, req.InputTarget)
	if err != nil {
		return api.Results{}, err
	}
	return task.Each(ids, func(id int) (string, error) { return s.open(ctx, caller, n, id, image.Rectangle{}) }), nil
}

// TileWindows opens the Androids' windows anew, side by side.
func (s *Service) TileWindows(ctx context.Context, caller *auth.Caller, req api.GridRequest) (api.Results, error) {
	ids, n, err := s.prepare(ctx, caller, req.InputTarget)
	if err != nil {
		return api.Results{}, err
	}
	screen := image.Pt(9, 20) // most phones', whose own is not known
	if first, _ := s.opts.Farm.Get(caller, ids[0]); first.Screen.Height > 0 {
		screen = image.Pt(first.Screen.Width, first.Screen.Height)
	}
	places := tile(len(ids), image.Pt(cmp.Or(req.Width, 1920), cmp.Or(req.Height, 1080)), screen)
	return task.Each(ids, func(id int) (string, error) {
		s.close(id)
		return s.open(ctx, caller, n, id, places[slices.Index(ids, id)])
	}), nil
}

// prepare does all that can refuse a request for windows as a whole.
func (s *Service) prepare(ctx context.Context, caller *auth.Caller, target api.InputTarget) ([]int, native, error) {
	ids, err := s.opts.Farm.Targets(caller, target)
	if err != nil {
		return nil, native{}, err
	}
	if len(ids) > maxWindows {
		return nil, native{}, api.Errorf(api.CodeValidation, "up to %d windows can be open, not %d; choose fewer, or use the panel's wall with `sf open`", maxWindows, len(ids))
	}
	n, err := s.findNative()
	if err != nil {
		return nil, n, err
	}
	ctx, cancel := context.WithTimeout(ctx, adbPatience)
	defer cancel()
	if err := n.server.Start(ctx, n.adb); err != nil {
		return nil, n, api.Errorf(api.CodeRefused, "scrcpy needs an adb server: %w", err)
	}
	return ids, n, nil
}

// open returns once an Android's window is shown, or has failed.
func (s *Service) open(ctx context.Context, caller *auth.Caller, n native, id int, place image.Rectangle) (string, error) {
	h, err := s.opts.Farm.Acquire(s.life, caller, id, farm.Act)
	if err != nil {
		return "", err
	}
	if old := s.window(id); old != nil && old.handle.Err() != nil {
		old.close() // which is under way; it may be that of an earlier Android with this id
	}
	detail := "opened"
	w, err := s.start(n, h, place)
	if err != nil {
		h.Release()
		return "", err
	}
	if w.handle != h {
		h.Release()
		detail = "is open already"
	}
	select {
	case <-w.shown:
		return detail, nil
	case <-w.done:
		return "", cmp.Or[error](w.err, errWindowClosed)
	case <-ctx.Done():
		return "", context.Cause(ctx)
	}
}

// start returns the window of h's Android. If it is a new one, it has taken h over.
func (s *Service) start(n native, h *farm.Handle, place image.Rectangle) (*window, error) {
	android := h.Instance()
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.life.Err() != nil:
		return nil, context.Cause(s.life)
	case s.windows[android.ID] != nil:
		return s.windows[android.ID], nil
	case len(s.windows) >= maxWindows:
		return nil, api.Errorf(api.CodeOverCapacity, "%d windows are open, which is the limit; close some with `sf window close`", maxWindows)
	case android.Serial == "":
		return nil, api.Errorf(api.CodeDeviceUnavailable, "Android %d has no ADB port for scrcpy; `sf info %[1]d` says why", android.ID)
	}
	w := &window{opened: store.Now(), handle: h, shown: make(chan struct{}), done: make(chan struct{})}
	s.windows[android.ID] = w
	s.opts.Events.Changed(api.TopicWindows)
	s.running.Go(func() {
		ctx := h.Context()
		w.err = n.show(ctx, android.Serial, windowArgs(android, place, s.opts.Config().Stream), sync.OnceFunc(func() { close(w.shown) }))
		if cause := context.Cause(ctx); errors.Is(cause, context.Canceled) {
			w.err = nil
		} else if cause != nil {
			w.err = cause
		} else if w.err != nil {
			s.opts.Log.Info("a window has closed", "android", android.ID, "why", w.err)
		}
		h.Release()
		s.mu.Lock()
		delete(s.windows, android.ID)
		s.mu.Unlock()
		s.opts.Events.Changed(api.TopicWindows)
		close(w.done)
	})
	return w, nil
}

// CloseWindows closes the Androids' windows.
func (s *Service) CloseWindows(_ context.Context, caller *auth.Caller, req api.WindowRequest) (api.Results, error) {
	ids, err := s.opts.Farm.Targets(caller, req.InputTarget)
	if err != nil {
		return api.Results{}, err
	}
	return s.closeEach(ids), nil
}

// CloseAllWindows closes the windows of all the caller's Androids.
func (s *Service) CloseAllWindows(caller *auth.Caller) (api.Results, error) {
	if err := farm.Act.Permit(caller); err != nil {
		return api.Results{}, err
	}
	return s.closeEach(slices.Sorted(maps.Keys(s.reached(caller)))), nil
}

func (s *Service) closeEach(ids []int) api.Results {
	return task.Each(ids, func(id int) (string, error) {
		if s.close(id) {
			return "closed", nil
		}
		return "had no window", nil
	})
}

// close ends an Android's window and waits for that. It reports whether there was one.
func (s *Service) close(id int) bool {
	w := s.window(id)
	if w != nil {
		w.close()
	}
	return w != nil
}
