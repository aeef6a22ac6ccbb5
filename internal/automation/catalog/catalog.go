// Package catalog keeps what runs draw on. Flows and app profiles are files in
// the farm home, which people may also edit; values and pools are in the database.
//
// The methods that take no caller serve a run that has been checked already.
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
type Service struct {
	opts            Options
	flows, profiles *folder
}

// New returns a Service.
func New(opts Options) *Service {
	return &Service{opts: opts, flows: flowFolder(opts.Home), profiles: profileFolder(opts.Home)}
}
