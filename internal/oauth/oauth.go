// Package oauth decides each step of OAuth 2.1 for MCP clients. What it grants is
// an assistant's grant of the farm's Authority. It speaks no HTTP, and fetches nothing.
package oauth

import (
	"crypto/rand"
	"database/sql"
	"encoding/hex"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/admin"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/home"
)

const (
	codeLife   = time.Minute
	accessLife = 8 * time.Hour
	grantDays  = 90
)

// Options is what a Service needs.
type Options struct {
	DB    *sql.DB
	Home  home.Dir
	Admin *admin.Service
}

// Service is the authorization server.
type Service struct {
	Options

	// mu makes each step whole, so that of two uses of a code or a token one comes second.
	mu    sync.Mutex
	codes map[string]*code // by digest
	totp  totpState
}

// New returns a Service.
func New(opts Options) *Service { return &Service{Options: opts, codes: map[string]*code{}} }

func (s *Service) enabled() error {
	if !s.Admin.Config.Current().AI.MCP.Enabled {
		return api.Errorf(api.CodeUnavailable, "MCP is turned off on this farm; its owner can run `sf config set ai.mcp.enabled true`")
	}
	return nil
}

// refuse returns an error that also has one of OAuth's codes.
func refuse(code, format string, args ...any) error {
	return api.Errorf(api.CodeBadRequest, format, args...).With(api.OAuthErrorKey, code)
}

// record audits a step under the name of whom it concerns. Its request had no token.
func (s *Service) record(who *auth.Caller, step string, status int, detail string, androids []int) {
	if s.Admin.Auditing() {
		s.Admin.Record(who, api.AuditEntry{Method: "OAUTH", Path: step, Status: status, Detail: detail, Androids: androids})
	}
}

// newSecret has the shape that auth.Redact hides.
func newSecret() string {
	secret := make([]byte, 32)
	rand.Read(secret)
	return hex.EncodeToString(secret)
}
