package daemon

import (
	"context"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/channel"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/task"
	"github.com/superfarm/superfarm/internal/server"
)

// channelSources is what the channels watch and answer, of the services in s.
func channelSources(s *server.Options) channel.Sources {
	return channel.Sources{
		Gate: s.Gate, Audit: auditor(s),
		Androids: func() ([]api.Instance, error) { return s.Farm.List(auth.Daemon(), "all") },
		Tasks: func(ctx context.Context) ([]api.Task, error) {
			return s.Tasks.List(ctx, auth.Daemon(), task.Filter{Active: true})
		},
	}
}

// auditor records what is no request, while the audit log is on.
func auditor(s *server.Options) func(*auth.Caller, api.AuditEntry) {
	return func(caller *auth.Caller, entry api.AuditEntry) {
		if s.Admin.Auditing() {
			s.Admin.Record(caller, entry)
		}
	}
}
