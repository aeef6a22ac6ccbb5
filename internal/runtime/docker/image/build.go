package image

import (
	"archive/tar"
	"context"
	"encoding/json"
	"fmt"
	"path"
	"sync/atomic"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/client"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/runtime/docker/image/overlay"
)

// From 14 on, Android takes its roots from the Conscrypt APEX if that has any.
// Where the APEX is a folder they are written there too. Where it is a signed
// file, init mounts the system's roots over it: a script in /system/etc/init
// runs after init.rc's own post-fs-data, which waits for the APEXes.
const (
	conscrypt    = "/system/apex/com.android.conscrypt"
	mountScript  = "/system/etc/init/superfarm-cacerts.rc"
	mountCommand = "on post-fs-data\n    mount none /" + overlay.Roots + " /apex/com.android.conscrypt/cacerts bind\n"
)

// Overlay returns the folder of what is layered on a version, which must be valid.
func (s *Store) Overlay(version string) overlay.Dir {
	return overlay.Dir(s.Home.Path("overlays", "android", version))
}

// CameraOverlay returns the folder of a version's camera HAL.
func (s *Store) CameraOverlay(version string) overlay.Dir {
	return overlay.Dir(s.Config().CameraOverlay(string(s.Home), version))
}

// layers returns all that is layered on a version.
func (s *Store) layers(version string) overlay.Stack {
	return overlay.Stack{s.Overlay(version), s.CameraOverlay(version)}
}

// CheckBuild refuses a build that has nothing to do.
func (s *Store) CheckBuild(ctx context.Context, version string) error {
	c, err := s.choose(ctx, version, "")
	if err != nil {
		return err
	}
	if c.ready {
		return api.Errorf(api.CodeConflict, "Android %s runs %s as it is; to build on that, name it in android.images.%[1]s.base and unset android.images.%[1]s.tag", version, c.source)
	}
	names, err := s.layers(version).Names()
	if err == nil && len(names) == 0 && c.built == "" {
		return api.Errorf(api.CodeValidation, "there is nothing to add to Android %s; give an archive or a certificate with `sf image build %[1]s --add FILE`, or put it in %s",
			version, s.Overlay(version))
	}
	return err
}

// Build layers a version's overlay on its base, as the image that its Androids
// then use. With the overlay emptied they use the base again.
func (s *Store) Build(ctx context.Context, version string, report Report) (Image, error) {
	// A build that is under way may have read the overlay before it last changed.
	for {
		var mine atomic.Bool
		img, err := s.flights.share(ctx, "build "+version, report, func(ctx context.Context, report Report) (Image, error) {
			mine.Store(true)
			return s.build(ctx, version, report)
		})
		if err != nil {
			return Image{}, err
		}
		if stamp, err := s.layers(version).Stamp(); mine.Load() || err == nil && stamp == img.Labels[labelOverlay] {
			return s.describe(ctx, img, version)
		}
	}
}

func (s *Store) build(ctx context.Context, version string, report Report) (Image, error) {
	c, err := s.choose(ctx, version, "")
	if err != nil {
		return Image{}, err
	}
	layers, name, kind := s.layers(version), builtName(version), "android-"+version
	stamp, err := layers.Stamp()
	if err != nil {
		return Image{}, err
	}
	if img, err := s.local(ctx, c); err == nil && c.built != "" && stamp != "" && img.Labels[labelOverlay] == stamp {
		return img, nil
	}
	report("reading " + string(s.Overlay(version)))
	plan, err := layers.Read(ctx)
	if err != nil {
		return Image{}, err
	}
	base, err := s.obtain(ctx, c.source, report)
	if err != nil {
		return Image{}, err
	}
	if stamp == "" {
		return base, s.unbuild(ctx, name, kind)
	}

	id, err := s.layer(ctx, base, plan, map[string]string{labelKind: kind, labelOverlay: stamp}, report)
	if err != nil {
		return Image{}, fmt.Errorf("cannot build %s: %w", name, err)
	}
	ctx = context.WithoutCancel(ctx)
	defer s.removeOld(ctx, kind) // with this one, if it gets no name
	s.naming.Lock()
	defer s.naming.Unlock()
	if _, err := s.Engine.ImageTag(ctx, client.ImageTagOptions{Source: id, Target: name}); err != nil {
		return Image{}, s.explain(err)
	}
	if err := s.repin(ctx, Image{Ref: name, ID: id}); err != nil {
		return Image{}, err
	}
	s.Log.Info("built an image", "image", name, "id", id, "base", base.Ref)
	return s.inspect(ctx, name)
}

// unbuild forgets a built image. One that is running only loses its name.
func (s *Store) unbuild(ctx context.Context, name, kind string) error {
	img, pin, err := s.look(ctx, name)
	if err != nil {
		return err
	}
	if err := store.Exec(ctx, s.DB, `DELETE FROM image_pins WHERE reference = ?`, name); err != nil {
		return err
	}
	if img.ID != "" && img.ID == pin {
		_, _ = s.Engine.ImageRemove(ctx, name, client.ImageRemoveOptions{Force: true, PruneChildren: true}) // else the next build takes its name
	}
	s.removeOld(ctx, kind)
	return nil
}

// layer makes a nameless image of a base and an overlay.
func (s *Store) layer(ctx context.Context, base Image, plan *overlay.Plan, labels map[string]string, report Report) (id string, err error) {
	b, err := s.openBench(ctx, base, container.Config{})
	if err != nil {
		return "", err
	}
	defer b.close(ctx)
	var reported time.Time
	err = b.put(ctx, func(w *tar.Writer) error {
		return plan.Write(ctx, w, func(done int64) {
			if time.Since(reported) >= reportEvery {
				report(fmt.Sprintf("adding files to %s, %s of %s", base.Ref, size(done), size(plan.Size)))
				reported = time.Now()
			}
		})
	})
	if err != nil {
		return "", err
	}
	if err := b.trust(ctx, plan.Roots); err != nil {
		return "", err
	}
	added, _ := json.Marshal(plan.Summary) // plain fields cannot fail
	labels[labelAdded], labels[labelBase], labels[labelBaseID] = string(added), base.Ref, base.ID
	report("saving the image")
	return b.commit(ctx, "", labels)
}

// trust makes certificates roots of the system.
func (b *bench) trust(ctx context.Context, roots []overlay.Certificate) error {
	if len(roots) == 0 {
		return nil
	}
	files := map[string][]byte{}
	folders := []string{"/" + overlay.Roots}
	switch {
	case b.has(ctx, conscrypt+"/cacerts"):
		folders = append(folders, conscrypt+"/cacerts")
	case b.has(ctx, conscrypt+".apex"), b.has(ctx, conscrypt+".capex"):
		files[mountScript] = []byte(mountCommand)
	}
	for _, folder := range folders {
		for _, root := range roots {
			// Roots of the same hash are numbered from 0, and Android stops at the first gap.
			for n := 0; ; n++ {
				if name := path.Join(folder, fmt.Sprintf("%s.%d", root.Hash, n)); files[name] == nil && !b.has(ctx, name) {
					files[name] = root.PEM
					break
				}
			}
		}
	}
	return b.put(ctx, func(w *tar.Writer) error {
		for name, data := range files {
			if err := writeFile(w, name, 0o644, data); err != nil {
				return err
			}
		}
		return nil
	})
}
