package server

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

const (
	sessionCookie = "sf_session"
	csrfCookie    = "sf_csrf"
	csrfHeader    = "X-SF-CSRF"
	// maxSessions is per token, so that one token cannot sign another's holder out.
	maxSessions = 64
)

// session is a browser that has signed in. Sessions are lost at a restart.
type session struct {
	caller  *auth.Caller
	csrf    string
	expires time.Time
	// life ends when the session does, to close its sockets.
	life context.Context
	end  context.CancelFunc
}

type sessions struct {
	mu   sync.Mutex
	byID map[[sha256.Size]byte]*session // by digest, so that no timing depends on an id
}

func (ss *sessions) begin(caller *auth.Caller, lasts time.Duration) (id string, s *session) {
	id, s = rand.Text(), &session{caller: caller, csrf: rand.Text(), expires: time.Now().Add(lasts).UTC()}
	s.life, s.end = context.WithDeadline(context.Background(), s.expires)

	ss.mu.Lock()
	defer ss.mu.Unlock()
	if ss.byID == nil {
		ss.byID = map[[sha256.Size]byte]*session{}
	}
	same := slices.DeleteFunc(slices.Collect(maps.Values(ss.byID)), func(old *session) bool { return old.caller != caller || old.over() })
	if len(same) >= maxSessions {
		slices.MinFunc(same, func(a, b *session) int { return a.expires.Compare(b.expires) }).end()
	}
	maps.DeleteFunc(ss.byID, func(_ [sha256.Size]byte, old *session) bool { return old.over() })
	ss.byID[sha256.Sum256([]byte(id))] = s
	return id, s
}

// of returns the live session that a request's cookie names, or nil.
func (ss *sessions) of(r *http.Request) *session {
	cookie, err := r.Cookie(sessionCookie)
	if err != nil {
		return nil
	}
	ss.mu.Lock()
	defer ss.mu.Unlock()
	if s := ss.byID[sha256.Sum256([]byte(cookie.Value))]; s != nil && !s.over() {
		return s
	}
	return nil
}

func (s *session) over() bool { return s.life.Err() != nil || time.Now().After(s.expires) }

// setCookies sets both cookies for maxAge seconds, or clears them if it is negative.
func (x *exchange) setCookies(id, csrf string, maxAge int) {
	for name, value := range map[string]string{sessionCookie: id, csrfCookie: csrf} {
		http.SetCookie(x.w, &http.Cookie{
			Name: name, Value: value, Path: "/", MaxAge: maxAge,
			HttpOnly: name == sessionCookie, Secure: x.secure, SameSite: http.SameSiteStrictMode,
		})
	}
}

func (s *Server) addAuthRoutes() {
	post(s, route{id: "login", pattern: "POST /api/auth/login", scope: scopePublic, secret: true, summary: "Trade a token for a browser session"},
		func(ctx context.Context, _ *auth.Caller, req api.LoginRequest) (_ api.Session, err error) {
			x := exchangeOf(ctx)
			if x.caller, err = s.checkToken(x, req.Token); err != nil {
				return api.Session{}, err
			}
			lasts := time.Duration(x.cfg.SessionHours) * time.Hour
			id, session := s.sessions.begin(x.caller, lasts)
			x.setCookies(id, session.csrf, int(lasts.Seconds()))
			return api.Session{CSRF: session.csrf, Expires: session.expires}, nil
		})

	handle(s, route{id: "logout", pattern: "POST /api/auth/logout", scope: scopePublic, secret: true, summary: "End the browser session"},
		func(ctx context.Context, _ *auth.Caller, _ *none) (api.Session, error) {
			x := exchangeOf(ctx)
			if session := s.sessions.of(x.r); session != nil {
				x.caller = session.caller
				session.end()
			}
			x.setCookies("", "", -1)
			return api.Session{Expires: time.Now().UTC()}, nil
		})

	handle(s, route{id: "me", pattern: "GET /api/auth/me", scope: scopeAny, summary: "Say what this token was granted"},
		func(_ context.Context, caller *auth.Caller, _ *none) (api.Grant, error) { return caller.Grant(), nil })
}
