package image_test

import (
	"archive/tar"
	"bytes"
	"crypto/rand"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/moby/moby/client"
	"go.uber.org/goleak"

	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/store"
	"github.com/superfarm/superfarm/internal/runtime/docker/image"
	"github.com/superfarm/superfarm/lab"
	"github.com/superfarm/superfarm/lab/dockerlab"
)

func TestMain(m *testing.M) {
	lab.Enclose()
	// The shared engine and registry end with the enclosure.
	goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("os/exec.(*Cmd).Wait"))
}

// rig is a farm's Store on the shared engine. Its tests are not parallel: they
// count all that the engine holds, and fill its disk.
type rig struct {
	*image.Store
	t        *testing.T
	engine   *dockerlab.Engine
	registry *registry
	settings *config.Config
	// name is a tag in the registry that is this test's own, and the base of Android 13.
	name string
}

func start(t *testing.T) *rig {
	t.Helper()
	r := &rig{t: t, engine: dockerlab.Shared(t), registry: sharedRegistry(t, dockerlab.Shared(t)), settings: config.Default()}
	farm, dir := strings.ToLower(rand.Text()), t.TempDir()
	r.name = r.registry.address + "/" + farm + ":13"
	for version := range r.settings.Android.Images {
		r.settings.Android.Images[version] = config.Image{Base: r.registry.address + "/" + farm + ":" + version, ARMTranslation: true}
	}
	r.settings.Docker.SidecarBase = r.name
	db := dt.Must(store.Open(t.Context(), filepath.Join(dir, "db")))(t)
	t.Cleanup(func() { db.Close() })
	r.Store = image.New(image.Options{
		Engine: r.engine.Client, DB: db, Config: func() *config.Config { return r.settings },
		Home: home.Dir(dir), Farm: farm, Log: slog.New(slog.DiscardHandler), Program: r.program(),
	})
	t.Cleanup(func() { r.Close() })
	return r
}

// program returns a new release of a dynamic program that prints its arguments.
func (r *rig) program() string {
	echo := dt.Must(os.ReadFile(lab.Program(r.t, "echo")))(r.t)
	return lab.WriteFile(r.t, r.t.TempDir(), "sf", string(echo)+rand.Text())
}

// restart does what a new daemon does.
func (r *rig) restart() {
	r.Close()
	r.Store = image.New(r.Options)
}

func (r *rig) android() (image.Image, error) { return r.Android(r.t.Context(), "13", "", nil) }
func (r *rig) build() (image.Image, error)   { return r.Build(r.t.Context(), "13", nil) }

func (r *rig) docker(args ...string) string {
	r.t.Helper()
	return r.engine.Docker(r.t, args...)
}

func (r *rig) has(ref string) bool {
	_, err := r.engine.ImageInspect(r.t.Context(), ref)
	return err == nil
}

// inventory lists all that a pull or a build could leave behind.
func (r *rig) inventory() []string {
	r.t.Helper()
	var all []string
	for _, img := range dt.Must(r.engine.ImageList(r.t.Context(), client.ImageListOptions{All: true}))(r.t).Items {
		all = append(append(all, img.ID), img.RepoTags...)
	}
	for _, c := range dt.Must(r.engine.ContainerList(r.t.Context(), client.ContainerListOptions{All: true}))(r.t).Items {
		all = append(all, c.Names...)
	}
	for _, v := range dt.Must(r.engine.VolumeList(r.t.Context(), client.VolumeListOptions{}))(r.t).Items {
		all = append(all, v.Name)
	}
	var pins string
	lab.Check(r.t, r.DB.QueryRow(`SELECT coalesce(group_concat(reference || digest), '') FROM image_pins`).Scan(&pins))
	slices.Sort(all)
	return append(all, pins)
}

// leavesNothing does something that must not change the inventory.
func (r *rig) leavesNothing(do func()) {
	r.t.Helper()
	before := r.inventory()
	do()
	if after := r.inventory(); !slices.Equal(before, after) {
		r.t.Errorf("there was\n%s\nand there is\n%s", strings.Join(before, "\n"), strings.Join(after, "\n"))
	}
}

// files are the texts of files by their paths. A text that begins with "-> " is a link.
type files map[string]string

func (fs files) tar() []byte {
	var b bytes.Buffer
	w := tar.NewWriter(&b)
	for name, text := range fs {
		h := &tar.Header{Name: name, Mode: 0o755, Size: int64(len(text))}
		if to, ok := strings.CutPrefix(text, "-> "); ok {
			h.Typeflag, h.Linkname, h.Size, text = tar.TypeSymlink, to, 0, ""
		}
		_ = w.WriteHeader(h) // a buffer cannot fail
		_, _ = w.Write([]byte(text))
	}
	w.Close()
	return b.Bytes()
}

func (r *rig) add(name string, data []byte) {
	r.t.Helper()
	lab.Check(r.t, r.Overlay("13").Add(r.t.Context(), name, bytes.NewReader(data)))
}

// export returns the files and links of an image, as Docker shows them to a container.
func (r *rig) export(id string) files {
	r.t.Helper()
	container := r.docker("create", "--entrypoint", "/none", id)
	defer r.docker("rm", "--volumes", container)
	all := files{}
	for archive := tar.NewReader(bytes.NewReader(dt.Must(r.engine.Command("export", container).Output())(r.t))); ; {
		h, err := archive.Next()
		if err != nil {
			return all
		}
		var text bytes.Buffer
		dt.Must(text.ReadFrom(archive))(r.t)
		if all[h.Name] = text.String(); h.Typeflag == tar.TypeSymlink {
			all[h.Name] = "-> " + h.Linkname
		}
	}
}

// authority returns a new root from the real openssl, and its name for it on Android.
func authority(t *testing.T, name string) (pem, hash string) {
	t.Helper()
	pem = string(dt.Must(exec.Command(lab.Program(t, "openssl"), "req", "-x509", "-newkey", "ed25519", "-nodes", "-keyout", os.DevNull, "-subj", "/CN="+name).Output())(t))
	cmd := exec.Command("openssl", "x509", "-noout", "-subject_hash_old")
	cmd.Stdin = strings.NewReader(pem)
	return pem, strings.TrimSpace(string(dt.Must(cmd.Output())(t)))
}

func holds(t *testing.T, text string, words ...string) {
	t.Helper()
	for _, word := range words {
		if !strings.Contains(strings.Join(strings.Fields(text), " "), word) {
			t.Errorf("%q is not in:\n%s", word, text)
		}
	}
}
