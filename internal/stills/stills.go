// Package stills makes JPEG frames of screens: thumbnails, and live views where
// there is no video.
package stills

import (
	"log/slog"

	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/config"
)

// Options is what a Service needs.
type Options struct {
	Farm   *farm.Farm
	Config func() *config.Config
	Log    *slog.Logger
}

// Service is the frames.
type Service struct{ opts Options }

// New returns a Service. Close it when done.
func New(opts Options) *Service { return &Service{opts: opts} }

// Close ends every capture, and waits for them.
func (s *Service) Close() {}
