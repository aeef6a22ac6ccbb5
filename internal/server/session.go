package server

import (
	"context"
	"crypto/sha256"
	"encoding/base32"
	"errors"
	"math"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

const (
	sessionCookie = "sf_session"
	csrfCookie    = "sf_csrf"
	csrfHeader    = "X-SF-CSRF"
)

// session is a browser's session, with the secret that its cookie holds.
type session struct {
	*auth.Session
	secret string
}

// csrf follows from the secret, so it need not be stored, and does not give the secret away.
func (s *session) csrf() string {
	sum := sha256.Sum256([]byte("csrf " + s.secret))
	return base32.StdEncoding.EncodeToString(sum[:20])
}

// portCookie names a copy of the session's cookie that is this port's alone.
// Browsers keep one set of cookies for all ports of a host, so a second farm there replaces the others.
func (x *exchange) portCookie() string {
	return sessionCookie + "_" + (&url.URL{Host: x.r.Host}).Port()
}

// sessionOf returns the live session that one of a request's cookies names, or nil.
func (s *Server) sessionOf(x *exchange) *session {
	for _, name := range []string{x.portCookie(), sessionCookie} {
		if cookie, err := x.r.Cookie(name); err == nil {
			if found := s.Admin.Authority.Session(cookie.Value); found != nil {
				return &session{Session: found, secret: cookie.Value}
			}
		}
	}
	return nil
}

// setCookie sets a cookie for maxAge seconds, or clears it if that is negative.
func (x *exchange) setCookie(name, value string, maxAge int) {
	http.SetCookie(x.w, &http.Cookie{
		Name: name, Value: value, Path: "/", MaxAge: maxAge,
		HttpOnly: name != csrfCookie, Secure: x.secure, SameSite: http.SameSiteStrictMode,
	})
}

func (s *Server) login(x *exchange, req api.LoginRequest) (_ api.Session, err error) {
	until := time.Now().Add(time.Duration(x.cfg.SessionHours) * time.Hour)
	switch {
	case req.Code == "":
		x.caller, err = s.checkToken(x, req.Token)
	case req.Token == "":
		x.caller, until, err = s.Admin.Authority.Redeem(strings.TrimSpace(req.Code), until)
		x.audit.Detail, err = "code", s.countFailure(x, err)
	default:
		err = api.Errorf(api.CodeValidation, "give a token or a code, not both")
	}
	if err != nil {
		return api.Session{}, err
	}
	var begun session
	if begun.secret, begun.Session, err = s.Admin.Authority.SignIn(x.r.Context(), x.caller, until); err != nil {
		return api.Session{}, err
	}
	maxAge := int(math.Ceil(time.Until(until).Minutes())) * 60
	x.setCookie(sessionCookie, begun.secret, maxAge)
	x.setCookie(csrfCookie, begun.csrf(), maxAge)
	x.setCookie(x.portCookie(), begun.secret, maxAge)
	return api.Session{CSRF: begun.csrf(), Expires: begun.Expires}, nil
}

func (s *Server) logout(x *exchange) (err error) {
	// The two cookies may name two sessions, and the second would keep the browser signed in.
	for found := s.sessionOf(x); found != nil; found = s.sessionOf(x) {
		x.caller, err = found.Caller, s.Admin.Authority.SignOut(x.r.Context(), found.Session)
	}
	for _, name := range []string{x.portCookie(), sessionCookie, csrfCookie} {
		x.setCookie(name, "", -1)
	}
	return err
}

func (s *Server) addAuthRoutes() {
	post(s, route{id: "login", pattern: "POST /api/auth/login", scope: scopePublic, secret: true, summary: "Trade a token or a sign-in code for a browser session"},
		func(ctx context.Context, _ *auth.Caller, req api.LoginRequest) (api.Session, error) {
			return s.login(exchangeOf(ctx), req)
		})

	handle(s, route{id: "logout", pattern: "POST /api/auth/logout", scope: scopePublic, secret: true, summary: "End the browser session"},
		func(ctx context.Context, _ *auth.Caller, _ *none) (api.Session, error) {
			return api.Session{Expires: time.Now().UTC()}, s.logout(exchangeOf(ctx))
		})

	handle(s, route{id: "sign-in-code", pattern: "POST /api/auth/code", scope: scopeAny, secret: true, summary: "Make a code that signs one browser in as the caller"},
		func(ctx context.Context, caller *auth.Caller, _ *none) (api.SignInCode, error) {
			if by := exchangeOf(ctx).session; by != nil {
				return s.Admin.Authority.NewCode(caller, by.Session)
			}
			return s.Admin.Authority.NewCode(caller, nil)
		})

	handle(s, route{id: "sign-in-state", pattern: "GET /api/auth/session", scope: scopePublic, summary: "Say whether this browser is signed in"},
		func(ctx context.Context, _ *auth.Caller, _ *none) (state api.SignInState, _ error) {
			x := exchangeOf(ctx)
			switch err := s.authenticate(x); {
			case err == nil:
				state.Grant = new(x.caller.Grant())
			case !errors.Is(err, errNoToken):
				return state, err // a wrong token is refused and counted as anywhere
			}
			if x.session != nil {
				state.CSRF = x.session.csrf()
			}
			return state, nil
		})

	handle(s, route{id: "me", pattern: "GET /api/auth/me", scope: scopeAny, summary: "Say what this token was granted"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.Grant, error) { return caller.Grant(), nil })
}
