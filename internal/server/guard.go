package server

import (
	"context"
	"crypto/subtle"
	"errors"
	"net/http"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

var errNoToken = api.Errorf(api.CodeUnauthorized, "send a token as `Authorization: Bearer TOKEN`; `sf token` prints the owner's")

// guard stands before every route.
func (s *Server) guard(declared route, next http.Handler) http.Handler {
	return http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		x := exchangeOf(r.Context())
		x.r, x.route = r, declared // this r knows the path's parameters
		if err := s.admit(x); err != nil {
			x.fail(err)
			return
		}
		if x.caller != nil {
			// The request, and an upload above all, ends with the grant or the daemon.
			ctx, release := x.caller.Bind(r.Context())
			defer release(nil)
			defer context.AfterFunc(ctx, func() { x.body.abort(context.Cause(ctx)) })()
			x.r = x.r.WithContext(ctx)
		}
		if declared.replayable() && x.r.Header.Get(idempotencyHeader) != "" {
			s.idempotency.serve(x, next)
			return
		}
		next.ServeHTTP(x.w, x.r)
	})
}

func (s *Server) admit(x *exchange) error {
	if err := x.limitBody(); err != nil {
		return err
	}
	if x.route.scope != scopePublic {
		err := s.authenticate(x)
		if errors.Is(err, errNoToken) && x.route.socket && isUpgrade(x.r) {
			return nil // its first message must hold the token
		}
		if err != nil {
			return err
		}
		if err := x.authorize(); err != nil {
			return err
		}
	}
	return x.bufferJSON()
}

func (x *exchange) authorize() error {
	if err := x.route.admitHolder(x.caller); err != nil || x.route.scope == scopeAny {
		return err
	}
	return x.caller.Require(x.route.scope, x.route.purpose())
}

// authenticate finds the caller: by bearer token, else by session cookie.
func (s *Server) authenticate(x *exchange) (err error) {
	if header := x.r.Header.Get("Authorization"); header != "" {
		scheme, token, _ := strings.Cut(header, " ")
		if !strings.EqualFold(scheme, "Bearer") {
			return api.Errorf(api.CodeUnauthorized, "%s", errNoToken.Message)
		}
		x.caller, err = s.checkToken(x, token)
		return err
	}
	if session := s.sessionOf(x); session != nil {
		x.caller, x.session = session.Caller, session
		if x.changes() && subtle.ConstantTimeCompare([]byte(x.r.Header.Get(csrfHeader)), []byte(session.csrf())) != 1 {
			return api.Errorf(api.CodeCSRF, "with a session, a change needs the header %s, holding the cookie %s, or the csrf of GET /api/auth/session", csrfHeader, csrfCookie)
		}
		return nil
	}
	if !s.Admin.AuthRequired() {
		x.caller = auth.Admin(auth.AnonymousName)
		return nil
	}
	return errNoToken
}

func (s *Server) checkToken(x *exchange, token string) (*auth.Caller, error) {
	caller, err := s.Admin.Authority.Authenticate(strings.TrimSpace(token))
	if err != nil && api.CodeOf(err) != api.CodeUnauthorized { // the right token of a lease that is over, or not yet granted
		return nil, err
	}
	return caller, s.countFailure(x, err)
}

// countFailure counts wrong tokens and codes by address. A right one is always
// accepted, so nobody can lock the owner out.
func (s *Server) countFailure(x *exchange, err error) error {
	if limit := x.cfg.LoginAttemptsPerMinute; err != nil && s.failures.add(x.address, limit) > limit {
		return api.Errorf(api.CodeRateLimited, "too many wrong tokens from this address; the right one is still accepted")
	}
	return err
}
