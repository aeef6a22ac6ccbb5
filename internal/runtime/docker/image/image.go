// Package image gets the images that the farm's containers run: it pulls and
// pins Android's, layers the user's files on them, and builds the sidecar's.
package image

import (
	"context"
	"database/sql"
	"errors"
	"log/slog"

	"github.com/moby/moby/client"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
)

// Options is what a Store needs.
type Options struct {
	Engine *client.Client
	DB     *sql.DB
	Config func() *config.Config
	Home   home.Dir
	// Farm is the value of this farm's label io.superfarm.farm.
	Farm string
	Log  *slog.Logger
}

// Image is an image that the engine has.
type Image struct {
	// Ref is its name, for people. Create containers by ID: a name can move.
	Ref    string
	ID     string
	Labels map[string]string
	// Entrypoint ends with "sidecar" in the sidecar's image.
	Entrypoint []string
	Contents   api.ImageContents
	// Props are the system properties that Android must be booted with.
	Props map[string]string
	// Warning says what a sidecar's image lacks, and why.
	Warning string
}

// Report is told how far a pull or a build has got. It may be nil.
type Report = func(text string)

// Store hands out images.
type Store struct{ Options }

// New returns a Store. It asks the engine nothing.
func New(opts Options) *Store { return &Store{Options: opts} }

// Close ends the pulls and builds that are under way, and waits for them.
func (s *Store) Close() {}

// Android returns the image of a version of Android, or the one that override names.
func (s *Store) Android(context.Context, string, string, Report) (Image, error) {
	return Image{}, errors.ErrUnsupported
}

// Peek is Android with no pull and no pinning. Of an absent image it returns only Ref.
func (s *Store) Peek(context.Context, string, string) (Image, error) {
	return Image{}, errors.ErrUnsupported
}

// Describe returns the image of Android that has an id.
func (s *Store) Describe(context.Context, string) (Image, error) {
	return Image{}, errors.ErrUnsupported
}

// Sidecar returns the sidecar's image: without OpenVPN, and with a Warning, if that cannot be had.
func (s *Store) Sidecar(context.Context, Report) (Image, error) {
	return Image{}, errors.ErrUnsupported
}

// SidecarWithOpenVPN is Sidecar for one that must have OpenVPN.
func (s *Store) SidecarWithOpenVPN(context.Context, Report) (Image, error) {
	return Image{}, errors.ErrUnsupported
}
