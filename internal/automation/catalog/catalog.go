// Package catalog keeps what runs draw on. Flows and app profiles are files in
// the farm home, which people may also edit; values and pools are in the database.
//
// The methods that take no caller serve a run that has been checked already.
package catalog

import (
	"database/sql"
	"sync/atomic"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/home"
)

// Options is what a Service needs.
type Options struct {
	Home   home.Dir
	DB     *sql.DB
	Farm   *farm.Farm
	Config func() *config.Config
	Events *event.Hub
}

// Service answers for them.
type Service struct {
	opts            Options
	flows, profiles *folder
	// parsed holds the profiles that a run last read, by their text. Each Android
	// of a run reads them anew for each flow.
	parsed atomic.Pointer[map[string]*flow.Profile]
}

// New returns a Service.
func New(opts Options) *Service {
	s := &Service{opts: opts, flows: flowFolder(opts.Home), profiles: profileFolder(opts.Home)}
	s.flows.changed = func() { opts.Events.Changed(api.TopicFlows) }
	s.profiles.changed = func() { opts.Events.Changed(api.TopicProfiles) }
	s.parsed.Store(new(map[string]*flow.Profile))
	return s
}
