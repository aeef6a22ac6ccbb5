// Package image gets the images that the farm's containers run: it pulls and
// pins Android's, layers the user's files on them, and builds the sidecar's.
//
// An image is built in a container that is created, written to and committed.
// That needs no builder, of which the Engine API offers only a deprecated one,
// and no shell in the image.
package image

import (
	"context"
	"database/sql"
	"log/slog"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/containerd/errdefs"
	"github.com/distribution/reference"
	"github.com/moby/moby/client"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/engine"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/home"
)

// ours begins the name of each image that is built here. None is ever pulled:
// a stranger may own that name in a registry.
const ours = "superfarm/"

// The labels of a built image. A container inherits its image's, so none of
// them is one by which the farm knows its containers.
const (
	labelFarm    = "io.superfarm.image.farm"    // the farm that built it, which alone removes it
	labelKind    = "io.superfarm.image.kind"    // net, or android-VERSION
	labelBase    = "io.superfarm.image.base"    // the name of the image below
	labelBaseID  = "io.superfarm.image.base-id" // and its id
	labelOverlay = "io.superfarm.image.overlay" // the overlay's stamp
	labelAdded   = "io.superfarm.image.added"   // what the overlay held, as JSON
)

// Options is what a Store needs.
type Options struct {
	Engine *client.Client
	DB     *sql.DB
	Config func() *config.Config
	Home   home.Dir
	Events *event.Hub
	// Farm tells this farm from others on the same engine.
	Farm string
	Log  *slog.Logger
	// Program is the sf that sidecars run. Empty is the running program.
	Program string
}

// Image is an image that the engine has.
type Image struct {
	// Ref is its name, for people. Create containers by ID: a name can move.
	Ref    string
	ID     string
	Size   int64
	Labels map[string]string
	// Entrypoint ends with "sidecar" in the sidecar's image.
	Entrypoint []string
	Contents   api.ImageContents
	// Props are the system properties that Android must be booted with.
	Props map[string]string

	platform string
	runnable bool  // it has a command
	lack     error // why a sidecar's image has no OpenVPN
}

// Report is told how far a pull or a build has got. It may be nil, and must not block.
type Report = func(text string)

// Store hands out images.
type Store struct {
	Options
	flights flights
	// stall is how long a pull may say nothing.
	stall time.Duration
	sweep sync.Once
	prune sync.Once

	// naming makes moving a name and its pin one step for those who compare them.
	naming sync.RWMutex

	mu      sync.Mutex
	program *program
	facts   map[string]facts     // by image id
	lesser  map[string]Image     // the sidecar without OpenVPN, by the setting docker.sidecar_base
	handed  map[string]time.Time // when each image was last handed out, by id
}

// New returns a Store. It asks the engine nothing.
func New(opts Options) *Store {
	return &Store{
		Options: opts, stall: 5 * time.Minute,
		facts: map[string]facts{}, lesser: map[string]Image{}, handed: map[string]time.Time{},
	}
}

// Close ends the pulls and builds that are under way, and waits for them.
func (s *Store) Close() {
	s.flights.close()
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.program != nil {
		s.program.close()
	}
}

func (s *Store) explain(err error) error { return engine.Explain(s.Engine, err) }

// inspect returns the image that has a name or an id. Of an absent one it returns only Ref.
func (s *Store) inspect(ctx context.Context, ref string) (Image, error) {
	found, err := s.Engine.ImageInspect(ctx, ref)
	if errdefs.IsNotFound(err) {
		return Image{Ref: ref}, nil
	} else if err != nil {
		return Image{}, s.explain(err)
	}
	img := Image{Ref: ref, ID: found.ID, Size: found.Size, platform: found.Os + "/" + found.Architecture}
	if ref == found.ID && len(found.RepoTags) > 0 {
		img.Ref = found.RepoTags[0]
	}
	if found.Config != nil {
		img.Labels, img.Entrypoint = found.Config.Labels, found.Config.Entrypoint
		img.runnable = len(found.Config.Entrypoint)+len(found.Config.Cmd) > 0
	}
	return img, nil
}

// runsHere refuses an image that was made for another kind of machine.
func (img Image) runsHere() error {
	if here := "linux/" + runtime.GOARCH; img.platform != here {
		return api.Errorf(api.CodeValidation, "%s is an image for %s, and this machine is %s; name one that was built for %[3]s", img.Ref, img.platform, here)
	}
	return nil
}

// canonical gives all the spellings of an image's name one form, the shortest with a tag.
func canonical(name string) (string, error) {
	ref, err := reference.ParseAnyReference(strings.TrimSpace(name))
	if err != nil {
		return "", api.Errorf(api.CodeValidation, "%.100q is not the name of an image; one looks like redroid/redroid:13.0.0-latest, in lower case", name)
	}
	if named, ok := ref.(reference.Named); ok {
		return reference.FamiliarString(reference.TagNameOnly(named)), nil
	}
	return ref.String(), nil
}

func isID(ref string) bool { return strings.HasPrefix(ref, "sha256:") }
