package daemon

import (
	"context"
	"path/filepath"
	"time"

	"gopkg.in/natefinch/lumberjack.v2"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/assistant"
	"github.com/superfarm/superfarm/internal/ai/bridge"
	"github.com/superfarm/superfarm/internal/ai/gate"
	"github.com/superfarm/superfarm/internal/ai/models"
	"github.com/superfarm/superfarm/internal/ai/tools"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/llm"
	"github.com/superfarm/superfarm/internal/platform/notify"
	"github.com/superfarm/superfarm/internal/server"
)

// openAI builds the gate, and what uses it, on the services in s, and adds them there.
func (d *daemon) openAI(ctx context.Context, url string, s *server.Options) (closeAI func(), err error) {
	profiles := d.models()
	limits := d.started.Logging
	journal := &lumberjack.Logger{Filename: filepath.Join(d.Home.Logs(), "approvals.jsonl"), MaxSize: limits.MaxMB, MaxBackups: limits.Keep}
	s.Bridge = &bridge.Service{
		Home: d.Home, Config: s.Config, Masker: d.vault.Masker, Tasks: s.Tasks, Workdirs: s.Workdirs, Automation: s.Automation, AuthRequired: s.Admin.AuthRequired,
	}
	s.Gate, err = gate.Open(ctx, gate.Options{
		Tools: tools.All(tools.Deps{
			Config: s.Config, Farm: s.Farm, Tasks: s.Tasks, Control: s.Control, Apps: s.Apps, Automation: s.Automation, Backups: s.Backups, Hosting: s.Hosting,
			Network: s.Network, Teach: s.Teach, Leases: s.Leases, Vault: d.vault, Workdirs: s.Workdirs, Bridge: s.Bridge,
		}),
		Farm: s.Farm, DB: s.DB, Events: s.Events, Config: s.Config, Log: d.log, URL: url,
		Recheck: s.Admin.Authority.Recheck, Journal: journal, Notify: notify.Send,
		Mask:  func(text string) string { return d.vault.Masker().Text(text) },
		Audit: toolAuditor(s), Announce: s.Channels.Announce,
		Ask: func(ctx context.Context, profile, instructions, question string) (string, error) {
			answer, err := profiles.Ask(ctx, profile, llm.Request{Messages: []llm.Message{{Role: llm.System, Content: instructions}, {Role: llm.User, Content: question}}})
			return answer.Content, err
		},
	})
	if err != nil {
		journal.Close()
		return nil, err
	}
	s.Models, s.Bridge.Gate = profiles, s.Gate
	s.Assistant = assistant.Open(assistant.Options{
		Dir: d.Home.Path("automation", "assistant"), Gate: s.Gate, Models: profiles, Vault: d.vault,
		Farm: s.Farm, Hosting: s.Hosting, Tasks: s.Tasks, Events: s.Events, Config: s.Config, Log: d.log,
	})
	return func() {
		s.Gate.Close()
		journal.Close()
	}, nil
}

func (d *daemon) models() *models.Service {
	return &models.Service{Config: d.settings.Current, Vault: d.vault}
}

// taskOwner says as whom an unfinished task goes on. An assistant can have
// started one only through the gate, so it gets again what the gate lent it.
func taskOwner(authority *auth.Authority) func(name string, at time.Time) *auth.Caller {
	return func(name string, at time.Time) *auth.Caller {
		owner := authority.Holder(name, at)
		if owner.Scope() == api.ScopeAssistant {
			return gate.Lent(owner)
		}
		return owner
	}
}
