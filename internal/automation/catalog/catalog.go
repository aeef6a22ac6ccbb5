// Package catalog keeps what runs draw on: flows, app profiles, values and pools.
package catalog

import (
	"database/sql"

	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
)

// Options is what a Service needs.
type Options struct {
	Home   home.Dir
	DB     *sql.DB
	Farm   *farm.Farm
	Config func() *config.Config
}

// Service answers for them.
type Service struct{ opts Options }

// New returns a Service.
func New(opts Options) *Service { return &Service{opts: opts} }
