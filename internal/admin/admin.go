// Package admin is the owner's side of a farm: who may use it, its settings,
// and the record of what was done.
package admin

import (
	"log/slog"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/audit"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/event"
)

// Service is the owner's actions.
type Service struct {
	Authority *auth.Authority
	Farm      *farm.Farm
	Config    *config.File
	Audit     *audit.Log
	Log       *slog.Logger
	Events    *event.Hub

	// Started is the settings as they were when the daemon started.
	Started *config.Config
	// Loopback says that the API listens on a loopback address only. It comes
	// from the bound socket, so that no setting can claim it.
	Loopback bool
	// OwnerKeyFile is the private ADB key of the daemon's user; the public one is beside it.
	OwnerKeyFile string
	// Witness is for a door to tell what was done under a lease, whether or not the audit log is on.
	Witness func(caller *auth.Caller, entry api.AuditEntry, input any) (lease string)
}

// AuthRequired reports whether the API asks for a token. Off loopback it always does.
func (s *Service) AuthRequired() bool { return !s.Loopback || s.Config.Current().Server.AuthRequired }

// Settings returns the farm's settings: all, or those that differ from their defaults.
func (s *Service) Settings(caller *auth.Caller, changedOnly bool) (api.ConfigView, error) {
	if err := caller.Require(api.ScopeAdmin, "read the settings"); err != nil {
		return api.ConfigView{}, err
	}
	view := api.ConfigView{Config: s.Config.Values(changedOnly), Notes: s.Config.Notes(), RestartRequired: config.RestartRequired(s.Started, s.Config.Current())}
	if err := s.Config.Problem(); err != nil {
		view.Notes = append(view.Notes, "these are the last good settings, because the file now has a mistake: "+err.Error())
	}
	return view, nil
}

// Schema describes every setting.
func (s *Service) Schema(caller *auth.Caller) (api.SettingList, error) {
	return api.SettingList{Settings: config.Settings()}, caller.Require(api.ScopeRead, "describe the settings")
}

// ChangeSettings applies a merge patch, and returns the keys that it changed.
func (s *Service) ChangeSettings(caller *auth.Caller, patch map[string]any) ([]string, error) {
	if err := caller.Require(api.ScopeAdmin, "change settings"); err != nil {
		return nil, err
	}
	if server, _ := patch["server"].(map[string]any); server["auth_required"] == false && !s.Loopback {
		return nil, api.Errorf(api.CodeRefused, "server.auth_required: the daemon listens on the network, where it always asks for a token")
	}
	defer s.Events.Changed(api.TopicConfig, api.TopicNetwork, api.TopicModels, api.TopicWorkdirs)
	return s.Config.Patch(patch)
}

// Auditing reports whether the audit log is on.
func (s *Service) Auditing() bool { return s.Config.Current().Server.AuditLog }

// Record adds to the audit log what a caller did, or to the anonymous log if
// caller is nil. The door that calls it has asked Auditing.
func (s *Service) Record(caller *auth.Caller, entry api.AuditEntry) {
	entry.Path, entry.Caller = auth.Redact(entry.Path), auth.Redact(entry.Caller)
	write := s.Audit.AppendAnonymous
	if caller != nil {
		write, entry.Actor, entry.Scope = s.Audit.Append, caller.Name(), string(caller.Scope())
	}
	if err := write(entry); err != nil {
		s.Log.Error("cannot write to the audit log", "error", err)
	}
	s.Events.Changed(api.TopicAudit)
}

// AuditEntries returns the newest entries of an audit log.
func (s *Service) AuditEntries(caller *auth.Caller, limit int, anonymous bool) (api.AuditList, error) {
	if err := caller.Require(api.ScopeAdmin, "read the audit log"); err != nil {
		return api.AuditList{}, err
	}
	entries, err := s.Audit.List(limit, anonymous)
	return api.AuditList{Entries: append([]api.AuditEntry{}, entries...)}, err
}

// VerifyAudit checks the audit log's chain.
func (s *Service) VerifyAudit(caller *auth.Caller) (api.AuditVerdict, error) {
	if err := caller.Require(api.ScopeAdmin, "verify the audit log"); err != nil {
		return api.AuditVerdict{}, err
	}
	return s.Audit.Verify()
}
