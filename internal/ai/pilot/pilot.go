// Package pilot lets a model work a goal out in an app, and keeps the runs that
// are proved as recordings, of which a program needs no model.
//
// A session is a task of such runs. Another service that holds an Android makes
// its own with [Service.Prepare] and [Flight.Run], and these leave nothing behind.
package pilot

import (
	"log/slog"
	"path/filepath"
	"sync"

	"github.com/superfarm/superfarm/internal/ai/models"
	"github.com/superfarm/superfarm/internal/ai/pilot/atlas"
	"github.com/superfarm/superfarm/internal/automation/teach"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/task"
	"github.com/superfarm/superfarm/internal/platform/vault"
)

// Options is what a Service needs.
type Options struct {
	// Dir has the sessions and the maps.
	Dir    string
	Teach  *teach.Service
	Models *models.Service
	Vault  *vault.Vault
	Farm   *farm.Farm
	Tasks  *task.Manager
	Events *event.Hub
	Config func() *config.Config
	Log    *slog.Logger
}

// Service is the Pilot.
type Service struct {
	opts Options
	maps atlas.Store

	mu       sync.Mutex
	sessions map[string]*session
}

// Open reads the stored sessions. Give the tasks Revive, recover them, and then call Recovered.
func Open(opts Options) *Service {
	s := &Service{opts: opts, maps: atlas.Store{Dir: filepath.Join(opts.Dir, "maps")}, sessions: map[string]*session{}}
	s.load()
	return s
}
