package daemon

import (
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/server"
)

// toolAuditor is auditor for the gate. A call under a lease is also a step of its trajectory.
func toolAuditor(s *server.Options) func(*auth.Caller, api.AuditEntry) {
	audit := auditor(s)
	return func(caller *auth.Caller, entry api.AuditEntry) {
		if id := s.Leases.Witness(caller, entry, nil); id != "" && caller.Lease() == "" {
			entry.Detail = strings.TrimSpace(entry.Detail + " (lease " + id + ")")
		}
		audit(caller, entry)
	}
}
