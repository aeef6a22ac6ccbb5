// Package images lets callers list, pull, build and accept the farm's images.
package images

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/task"
	"github.com/superfarm/superfarm/internal/runtime/docker/image"
	"github.com/superfarm/superfarm/internal/runtime/docker/image/overlay"
)

// Options is what a Service needs.
type Options struct {
	Store  *image.Store
	Tasks  *task.Manager
	Events *event.Hub
}

// Service manages images. They decide what runs privileged on the host, so only
// an admin changes them.
type Service struct{ opts Options }

// New returns a Service.
func New(opts Options) *Service { return &Service{opts} }

// List returns the image of each version of Android, then every other that is pinned.
func (s *Service) List(ctx context.Context, caller *auth.Caller) (api.ImageList, error) {
	if err := caller.Require(api.ScopeRead, "list images"); err != nil {
		return api.ImageList{}, err
	}
	if !caller.ReachesAll() {
		return api.ImageList{}, api.Errorf(api.CodeForbidden, "images belong to the whole farm, and this token is held to some Androids; `sf info ID` shows an Android's own")
	}
	list, err := s.opts.Store.List(ctx)
	return api.ImageList{Images: list}, err
}

func (s *Service) check(caller *auth.Caller, version string) error {
	if err := caller.Require(api.ScopeAdmin, "change images"); err != nil {
		return err
	}
	return s.opts.Store.CheckVersion(version)
}

// Ensure starts a task that gets a version's image if it is absent or, with
// update, asks its registry again.
func (s *Service) Ensure(ctx context.Context, caller *auth.Caller, version string, update bool) (api.Task, error) {
	if err := s.check(caller, version); err != nil {
		return api.Task{}, err
	}
	return s.start(ctx, caller, "pull", version, func(ctx context.Context, report image.Report) (image.Image, error) {
		if update {
			return s.opts.Store.Update(ctx, version, report)
		}
		return s.opts.Store.Android(ctx, version, "", report)
	})
}

// Build starts a task that layers a version's overlay on its base.
func (s *Service) Build(ctx context.Context, caller *auth.Caller, version string) (api.Task, error) {
	if err := s.check(caller, version); err != nil {
		return api.Task{}, err
	}
	if err := s.opts.Store.CheckBuild(ctx, version); err != nil {
		return api.Task{}, err
	}
	return s.start(ctx, caller, "build", version, func(ctx context.Context, report image.Report) (image.Image, error) {
		return s.opts.Store.Build(ctx, version, report)
	})
}

// BuildCameras is Build for some versions, each of which must have a camera overlay.
func (s *Service) BuildCameras(ctx context.Context, caller *auth.Caller, versions []string) (api.Task, error) {
	for _, version := range versions {
		if err := s.check(caller, version); err != nil {
			return api.Task{}, err
		}
		dir := s.opts.Store.CameraOverlay(version)
		names, err := dir.Names()
		if err == nil && len(names) == 0 {
			err = api.Errorf(api.CodeValidation, "there is no camera HAL for Android %s, and sf brings none; put the vendor folder of your own build, or an archive of it, in %s", version, dir)
		}
		if err := cmp.Or(err, s.opts.Store.CheckBuild(ctx, version)); err != nil {
			return api.Task{}, err
		}
	}
	spec := task.Spec{Kind: "image-build", Title: "build Android " + strings.Join(versions, ", ") + " with a camera HAL", Targets: []int{task.Farm}}
	return s.opts.Tasks.Start(ctx, caller, spec, func(ctx context.Context, job *task.Job) (string, error) {
		defer s.opts.Events.Changed(api.TopicImages)
		for _, version := range versions {
			img, err := s.opts.Store.Build(ctx, version, job.Say)
			if err != nil {
				return "", err
			}
			if !img.Contents.CameraHAL {
				return "", api.Errorf(api.CodeValidation, "%s was built, but %s holds no camera HAL: no vendor/bin/hw/*camera.provider* and no vendor/lib64/hw/camera.*",
					img.Ref, s.opts.Store.CameraOverlay(version))
			}
		}
		return "the image of Android " + strings.Join(versions, ", ") + " has the camera HAL; `sf restart` gives it to those that run", nil
	})
}

func (s *Service) start(ctx context.Context, caller *auth.Caller, verb, version string, get func(context.Context, image.Report) (image.Image, error)) (api.Task, error) {
	spec := task.Spec{Kind: "image-" + verb, Title: verb + " Android " + version, Targets: []int{task.Farm}}
	return s.opts.Tasks.Start(ctx, caller, spec, func(ctx context.Context, job *task.Job) (string, error) {
		defer s.opts.Events.Changed(api.TopicImages)
		img, err := get(ctx, job.Say)
		if err != nil {
			return "", err
		}
		detail := fmt.Sprintf("Android %s starts from %s (%s)", version, img.Ref, api.ShortDigest(img.ID))
		if extras := img.Contents.Extras(); len(extras) > 0 {
			detail += ", with " + strings.Join(extras, ", ")
		}
		return detail, nil
	})
}

// Add puts an archive or a certificate in a version's overlay. Its size is -1 if not known.
func (s *Service) Add(ctx context.Context, caller *auth.Caller, version, name string, size int64, body io.Reader) (api.ImageOverlay, error) {
	return s.change(caller, version, func(dir overlay.Dir) error {
		if size > overlay.MaxUpload {
			return overlay.TooLarge(name)
		}
		return dir.Add(ctx, name, body)
	})
}

// Remove deletes a file from a version's overlay.
func (s *Service) Remove(caller *auth.Caller, version, name string) (api.ImageOverlay, error) {
	return s.change(caller, version, func(dir overlay.Dir) error { return dir.Remove(name) })
}

func (s *Service) change(caller *auth.Caller, version string, do func(overlay.Dir) error) (api.ImageOverlay, error) {
	if err := s.check(caller, version); err != nil {
		return api.ImageOverlay{}, err
	}
	defer s.opts.Events.Changed(api.TopicImages)
	dir := s.opts.Store.Overlay(version)
	if err := do(dir); err != nil {
		return api.ImageOverlay{}, err
	}
	names, err := dir.Names()
	return api.ImageOverlay{Overlay: append([]string{}, names...)}, err
}

// Accept moves an image's pin to what its name stands for now.
func (s *Service) Accept(ctx context.Context, caller *auth.Caller, req api.AcceptImageRequest) (api.ImageAccepted, error) {
	if err := caller.Require(api.ScopeAdmin, "accept an image"); err != nil {
		return api.ImageAccepted{}, err
	}
	defer s.opts.Events.Changed(api.TopicImages)
	return s.opts.Store.Accept(ctx, req.Image, req.Digest)
}
