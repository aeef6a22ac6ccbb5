package media

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/failure"
)

// InstallHAL starts a task that builds the user's camera overlay into the images of some Androids.
func (s *Service) InstallHAL(ctx context.Context, caller *auth.Caller, req api.CameraRequest) (api.Task, error) {
	if err := caller.Require(api.ScopeAdmin, "change images"); err != nil {
		return api.Task{}, err
	}
	ids, err := s.opts.Farm.Targets(caller, req.InputTarget)
	if err != nil {
		return api.Task{}, err
	}
	var versions []string
	cameras := s.opts.Farm.Cameras()
	for _, id := range ids {
		switch instance, err := s.opts.Farm.Get(caller, id); {
		case err != nil:
			return api.Task{}, err
		case cameras[id].Lacks != "":
			return api.Task{}, api.Errorf(api.CodeRefused, "Android %d takes no camera HAL: %s", id, cameras[id].Lacks)
		case instance.Spec.Image != "":
			return api.Task{}, api.Errorf(api.CodeConflict, "Android %d runs the image %s as it is; build the HAL into that, or run `sf set %[1]d image=default`", id, instance.Spec.Image)
		case !slices.Contains(versions, instance.AndroidVersion):
			versions = append(versions, instance.AndroidVersion)
		}
	}
	return s.opts.Build(ctx, caller, versions)
}

// Attach has running Androids look at their video devices again, and asks each
// whether it then lists a camera. It is for a device that had no format at boot.
func (s *Service) Attach(ctx context.Context, caller *auth.Caller, req api.CameraRequest) (api.Results, error) {
	chosen, err := s.choose(caller, req.InputTarget)
	if err != nil {
		return api.Results{}, err
	}
	ids := chosen.IDs()
	each := make([]api.Result, len(ids))
	var wg sync.WaitGroup
	for i, id := range ids {
		wg.Go(func() { each[i] = failure.Result(s.attach(ctx, caller, chosen, id)) })
	}
	wg.Wait()
	results := map[int]api.Result{}
	for i, id := range ids {
		results[id] = each[i]
	}
	return resultsOf(results), nil
}

func (s *Service) attach(ctx context.Context, caller *auth.Caller, chosen farm.Chosen, id int) (string, error) {
	h, err := s.opts.Farm.AcquireChosen(ctx, caller, chosen, id, farm.Act)
	if err != nil {
		return "", err
	}
	defer h.Release()
	node, err := s.deviceOf(id)
	if err != nil {
		return "", err
	}
	count, err := h.Device().ReplugCamera(h.Context(), node)
	if err == nil && count == 0 {
		err = api.Errorf(api.CodeCommandFailed, "it has %s and lists no camera; its image needs a HAL (`sf camera install-hal`), whose complaints `sf logs %d --logcat` shows", node, id)
	}
	return fmt.Sprintf("it has %s, and lists %d as its number of cameras", node, count), err
}

// deviceOf returns the video device that is open for an Android.
func (s *Service) deviceOf(id int) (string, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.reconcile()
	why := "it does not run"
	if c := s.cameras[id]; c != nil {
		if unfit := c.unfit(s.opts.Config().Media.Camera); unfit != "" {
			why = unfit
		} else if c.outlet != nil {
			if why = c.outlet.Tally().CameraProblem; why == "" {
				return c.wiring.device, nil
			}
		}
	}
	return "", api.Errorf(api.CodeRefused, "%s", why)
}
