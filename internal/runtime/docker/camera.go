package docker

import (
	"archive/tar"
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/moby/moby/api/types/mount"
	"github.com/moby/moby/client"

	"github.com/superfarm/superfarm/internal/android/redroid"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/runtime"
	"github.com/superfarm/superfarm/internal/runtime/pair"
)

const maxCameraConfig = 64 << 10

// cameraWish is the zero value where neither the farm nor the Android asks for a camera.
type cameraWish struct {
	// Fenced keeps the Android from the video devices of others.
	Fenced bool `json:"fenced"`
	// On gives it a microphone and, unless that is 0, the video device of a number.
	On     bool `json:"on"`
	Device int  `json:"device"`
}

func cameraFor(plan runtime.Plan, cfg config.Camera) cameraWish {
	w := cameraWish{On: *cmp.Or(plan.Spec.Camera, &cfg.Enabled)}
	w.Fenced = w.On || cfg.Enabled
	if number, ok := cfg.Device(plan.ID); ok && w.On {
		w.Device = number
	}
	return w
}

// videoDevices returns the Android's own, if the host has it. Without it, it starts all the same.
func (r *Runtime) videoDevices(w cameraWish) []string {
	if path := config.VideoDevice(w.Device); w.Device != 0 && r.opts.Machine.Exists(path) {
		return []string{path}
	}
	return nil
}

// microphoneMounts has the pipe's folder, so that the pipe may be made later.
func (r *Runtime) microphoneMounts(b *build) []mount.Mount {
	if !b.wish.Camera.On {
		return nil
	}
	return []mount.Mount{{Type: mount.TypeBind, Source: filepath.Dir(r.opts.Home.Microphone(b.plan.UID)), Target: redroid.MicrophoneFolder, ReadOnly: true}}
}

// gatherCamera makes what is to be mounted, and counts the video device among the container's parts.
func (r *Runtime) gatherCamera(b *build) error {
	if b.video = r.videoDevices(b.wish.Camera); b.video != nil {
		b.facts.Parts = pair.Digest([]any{b.facts.Parts, b.video})
	}
	for _, m := range r.microphoneMounts(b) {
		if err := os.MkdirAll(m.Source, 0o700); err != nil {
			return err
		}
	}
	return nil
}

// fenceCamera leaves a container that has not started no video device but its own.
func (r *Runtime) fenceCamera(ctx context.Context, b *build, id string) error {
	if !b.wish.Camera.Fenced && !b.android.Contents.CameraHAL {
		return nil
	}
	var settings []byte
	found, err := r.engine.CopyFromContainer(ctx, id, client.CopyFromContainerOptions{SourcePath: redroid.CameraConfig})
	if err == nil {
		defer found.Content.Close()
		archive := tar.NewReader(found.Content)
		if _, err = archive.Next(); err == nil {
			settings, err = io.ReadAll(io.LimitReader(archive, maxCameraConfig))
		}
	}
	if err := r.unlessGone(err); err != nil {
		return err
	}
	files := redroid.CameraArchive(cmp.Or(b.wish.Camera.Device, redroid.NoCamera), settings)
	_, err = r.engine.CopyToContainer(ctx, id, client.CopyToContainerOptions{DestinationPath: "/", Content: bytes.NewReader(files)})
	return r.explain(err)
}
