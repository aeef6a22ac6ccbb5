package image

import (
	"cmp"
	"context"
	"encoding/json"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/moby/api/types/container"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
	"github.com/superfarm/superfarm/internal/runtime/docker/image/overlay"
)

// facts is what was found in an image of Android.
type facts struct {
	PlayServices bool     `json:"play_services"`
	Certificates []string `json:"certificates"`
	CameraHAL    bool     `json:"camera_hal"`
	// Bridge is the library that Android is to load as its native bridge, and
	// Translator the one that this is a link to, or the same.
	Bridge     string `json:"bridge"`
	Translator string `json:"translator"`
	// Configured is set if the image itself tells Android of the bridge.
	Configured bool `json:"configured"`
	// Runs32 is set if the image runs 32-bit programs; ARM32 and ARM64 say what it translates.
	Runs32 bool `json:"runs32"`
	ARM32  bool `json:"arm32"`
	ARM64  bool `json:"arm64"`
}

// describe fills in the Contents and Props of an image that is there.
func (s *Store) describe(ctx context.Context, img Image, version string) (Image, error) {
	if img.ID == "" {
		return img, nil
	}
	f, known := s.recall(img.ID)
	if !known {
		if _, err := s.flights.share(ctx, "read "+img.ID, nil, func(ctx context.Context, _ Report) (Image, error) {
			return img, s.learn(ctx, img)
		}); err != nil {
			return Image{}, err
		}
		f, _ = s.recall(img.ID)
	}
	set, hasSettings := s.Config().Android.Images[version]
	img.Props = f.props(set.ARMTranslation || !hasSettings)
	img.Contents = api.ImageContents{Digest: img.ID, PlayServices: f.PlayServices, ARMTranslator: f.Translator, CACertificates: f.Certificates, CameraHAL: f.CameraHAL}
	return img, nil
}

// factsFile keeps an image's facts from one daemon to the next. It may be deleted.
func (s *Store) factsFile(id string) string {
	return s.Home.Path("run", "images", strings.TrimPrefix(id, "sha256:")+".json")
}

func (s *Store) recall(id string) (facts, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f, known := s.facts[id]
	if !known {
		data, err := os.ReadFile(s.factsFile(id))
		if known = err == nil && json.Unmarshal(data, &f) == nil; known {
			s.facts[id] = f
		}
	}
	return f, known
}

func (s *Store) learn(ctx context.Context, img Image) error {
	b, err := s.openBench(ctx, img, container.Config{})
	if err != nil {
		return err
	}
	defer b.close(ctx)
	f := b.read(ctx, img)
	if b.err != nil {
		return b.err
	}
	s.mu.Lock()
	s.facts[img.ID] = f
	s.mu.Unlock()
	data, _ := json.Marshal(f) // plain fields cannot fail
	file := s.factsFile(img.ID)
	if err := cmp.Or(os.MkdirAll(filepath.Dir(file), 0o700), atomicfile.Write(file, data, 0o600)); err != nil {
		s.Log.Info("cannot keep what an image holds", "error", err)
	}
	return nil
}

// read looks in the usual places: Docker can tell whether a path exists, but
// lists a folder only by sending all that is in it.
func (b *bench) read(ctx context.Context, img Image) facts {
	if !b.has(ctx, "/system") {
		return facts{}
	}
	var added overlay.Summary
	_ = json.Unmarshal([]byte(img.Labels[labelAdded]), &added) // only our own builds have it
	f := facts{Certificates: added.Certificates, CameraHAL: added.CameraHAL}
	f.PlayServices = added.PlayServices || b.find(ctx,
		[]string{"/system/product/priv-app", "/system/priv-app"},
		"GmsCore", "PrebuiltGmsCore", "PrebuiltGmsCorePi", "Phonesky") != ""
	if img.platform != "linux/amd64" {
		return f
	}

	bridges := overlay.Bridges()
	supplied := slices.Contains(bridges, added.Bridge)
	if supplied {
		bridges = []string{added.Bridge}
	}
	library := b.find(ctx, []string{"/system/lib64", "/system/lib"}, bridges...)
	if library == "" {
		return f
	}
	f.Bridge, f.Translator = path.Base(library), path.Base(b.resolve(ctx, library))
	f.Configured = !supplied && f.Bridge == overlay.StockBridge
	f.Runs32 = b.has(ctx, "/system/bin/app_process32")
	f.ARM32 = f.Runs32 && b.has(ctx, "/system/lib/"+f.Bridge)
	f.ARM64 = b.has(ctx, "/system/lib64/"+f.Bridge)
	return f
}

// props returns the properties that make Android use what the image holds.
// redroid's init sets ro.* from its arguments first, so they win over the image's.
func (f facts) props(translate bool) map[string]string {
	props := map[string]string{}
	if f.PlayServices {
		props["ro.setupwizard.mode"] = "DISABLED" // or Google's wizard covers the first boot
	}
	if f.Bridge == "" || translate && f.Configured {
		return props
	}
	abis64, abis32 := []string{"x86_64"}, []string{}
	if f.Runs32 {
		abis32 = append(abis32, "x86")
	}
	props["ro.dalvik.vm.native.bridge"], props["ro.enable.native.bridge.exec"] = "0", "0"
	if translate {
		props["ro.dalvik.vm.native.bridge"], props["ro.enable.native.bridge.exec"] = f.Bridge, "1"
	}
	if translate && f.ARM64 {
		props["ro.dalvik.vm.isa.arm64"], props["ro.enable.native.bridge.exec64"] = "x86_64", "1"
		abis64 = append(abis64, "arm64-v8a")
	}
	if translate && f.ARM32 {
		props["ro.dalvik.vm.isa.arm"] = "x86"
		abis32 = append(abis32, "armeabi-v7a", "armeabi")
	}
	props["ro.product.cpu.abilist"] = strings.Join(slices.Concat(abis64, abis32), ",")
	props["ro.product.cpu.abilist64"] = strings.Join(abis64, ",")
	if f.Runs32 {
		props["ro.product.cpu.abilist32"] = strings.Join(abis32, ",")
	}
	return props
}
