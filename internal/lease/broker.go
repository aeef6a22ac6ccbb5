package lease

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/store"
)

const maxSessions = 1000

var sessionName = regexp.MustCompile(`^[A-Za-z0-9][\w-]{0,39}$`)

// A session is an app that the owner has signed in to, and lends.
type session struct {
	api.AppSession
	UID string `json:"uid"`
}

func key(name string) string { return strings.ToLower(name) }

// lentTo reports whether a caller may lease it. A later token of the same name is another.
func (one *session) lentTo(c *auth.Caller) bool {
	return isAdmin(c) || c.Has(api.ScopeOperate) && !c.Since().After(one.Created) && slices.Contains(one.Tokens, c.Name())
}

// session needs s.mu.
func (s *Service) session(caller *auth.Caller, name string) (*session, error) {
	if one := s.sessions[key(name)]; one != nil && one.lentTo(caller) {
		return one, nil
	}
	return nil, api.Errorf(api.CodeNotFound, "no session named %.40q is lent to this token; `sf broker ls` lists those that are", name)
}

// brokered reports whether an Android has a session. It needs s.mu.
func (s *Service) brokered(uid string) bool {
	for _, one := range s.sessions {
		if one.UID == uid {
			return true
		}
	}
	return false
}

// SessionOf returns the Android and the app of a session that Vet has accepted.
func (s *Service) SessionOf(name string) (_ farm.Chosen, pkg string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if one := s.sessions[key(name)]; one != nil {
		return farm.Chosen{one.Android: one.UID}, one.Package
	}
	return nil, ""
}

// Sessions lists those that the caller may lease.
func (s *Service) Sessions(caller *auth.Caller) (api.AppSessionList, error) {
	list := api.AppSessionList{Sessions: []api.AppSession{}}
	if err := caller.Require(api.ScopeRead, "list sessions"); err != nil {
		return list, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(s.sessions)) {
		if one := s.sessions[name]; one.lentTo(caller) {
			view := one.AppSession
			if !isAdmin(caller) {
				view.Tokens = []string{caller.Name()}
			}
			list.Sessions = append(list.Sessions, view)
		}
	}
	return list, nil
}

// Lend offers an app as it is on one Android. From then on only admins use that Android directly.
func (s *Service) Lend(ctx context.Context, caller *auth.Caller, req api.AppSessionRequest) (api.AppSession, error) {
	if err := caller.Require(api.ScopeAdmin, "lend an app"); err != nil {
		return api.AppSession{}, err
	}
	if !sessionName.MatchString(req.Name) {
		return api.AppSession{}, invalid("name: give up to 40 letters, digits, dashes or underscores, starting with a letter or digit")
	}
	one := &session{AppSession: api.AppSession{Name: req.Name, Android: req.Android, Package: req.Package, Tokens: []string{}, Created: store.Now()}}
	for _, name := range req.Tokens {
		token := s.opts.Holder(strings.TrimSpace(name), one.Created)
		if token.Err() != nil || token.Lease() != "" || token.Scope() == api.ScopeRead {
			return api.AppSession{}, invalid("tokens: %.64q is no token that could ask for a lease; `sf token ls` lists them", auth.Redact(name))
		}
		if !slices.Contains(one.Tokens, token.Name()) {
			one.Tokens = append(one.Tokens, token.Name())
		}
	}
	err := s.opts.Farm.With(ctx, caller, req.Android, farm.Act, func(ctx context.Context, h *farm.Handle) error {
		one.UID = h.Instance().UID
		_, err := h.Device().Launcher(ctx, req.Package)
		return err
	})
	if err != nil {
		return api.AppSession{}, err
	}

	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.sessions[key(one.Name)] != nil:
		return api.AppSession{}, api.Errorf(api.CodeConflict, "there is a session named %s already; choose another name, or remove it with `sf broker rm %[1]s`", one.Name)
	case len(s.sessions) >= maxSessions:
		return api.AppSession{}, api.Errorf(api.CodeTooLarge, "a farm lends %d apps at most; remove one with `sf broker rm NAME`", maxSessions)
	case s.holdings[one.UID] != nil:
		return api.AppSession{}, api.Errorf(api.CodeBusy, "Android %d is leased or set aside; `sf lease ls` says which", one.Android)
	}
	if err := store.Exec(ctx, s.opts.DB, `INSERT INTO app_sessions (name, record) VALUES (?, ?)`, one.Name, store.JSON{V: one}); err != nil {
		return api.AppSession{}, err
	}
	s.sessions[key(one.Name)] = one
	s.let(one.Android, one.UID)
	s.opts.Events.Changed(api.TopicLeases)
	return one.AppSession, nil
}

// Withdraw stops lending an app, and revokes the leases on it. The app stays signed in.
func (s *Service) Withdraw(caller *auth.Caller, name string) (api.AppSession, error) {
	if err := caller.Require(api.ScopeAdmin, "stop lending an app"); err != nil {
		return api.AppSession{}, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	one, err := s.session(caller, name)
	if err != nil {
		return api.AppSession{}, err
	}
	return one.AppSession, s.withdraw(one)
}

// withdraw needs s.mu.
func (s *Service) withdraw(one *session) error {
	if err := store.Exec(s.life, s.opts.DB, `DELETE FROM app_sessions WHERE name = ?`, one.Name); err != nil {
		return err
	}
	delete(s.sessions, key(one.Name))
	for _, l := range s.where(func(l *lease) bool { return l.Session == one.Name }) {
		s.lapse(l)
	}
	if s.holdings[one.UID] == nil {
		s.let(one.Android, one.UID)
	}
	s.opts.Events.Changed(api.TopicLeases)
	return nil
}

// askingForAHuman fits the usual words of such a check, in English.
var askingForAHuman = regexp.MustCompile(`(?i)captcha|not a robot|(you are|you['’]re|are you) (a )?(human|real person)`)

// humanCheck says what on an app's screen only its owner should deal with. Of words, it also returns the label that has them.
func humanCheck(tree *uitree.Tree, pkg, excused string) (what, label string) {
	for _, n := range tree.Nodes {
		switch label := n.Text + " " + n.Desc + " " + n.ID; {
		case n.Package != pkg || !n.Visible():
		case n.Password:
			return "the app asks for a password", ""
		case !n.Editable && label != excused && askingForAHuman.MatchString(label):
			return "the app seems to ask for proof of a human", label
		}
	}
	return "", ""
}

func (l *lease) waitsForOwner() error {
	return api.Errorf(api.CodeNeedsAttention, "the lease %s waits for the farm's owner: %s; `sf lease show %[1]s --wait` returns when it goes on", l.ID, l.Reason)
}

// summon hands a lease's Androids to the admins until one resumes it. It needs s.mu.
func (s *Service) summon(l *lease, reason string) {
	if l.State == api.LeaseActive {
		s.turn(l, api.LeaseAttention, reason)
		s.opts.Log.Warn("a lease needs attention", "lease", l.ID, "reason", reason)
	}
}

// turn moves a lease between its two states that hold. It needs s.mu.
func (s *Service) turn(l *lease, state api.LeaseState, reason string) {
	l.State, l.Reason = state, reason
	for _, h := range s.held(l) {
		s.let(h.ID, h.UID)
	}
	s.keep(l)
	s.announce(l)
}

// Summon is a holder's call for the farm's owner.
func (s *Service) Summon(caller *auth.Caller, id string, req api.AttentionRequest) (api.Lease, error) {
	l, _, err := s.working(caller, id, 0)
	if err != nil {
		return api.Lease{}, err
	}
	reason := "its holder says " + s.quote(req.Reason)
	s.note(l, api.Step{Road: ownRoad, What: "attention", Input: api.AttentionRequest{Reason: reason}}, nil)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.summon(l, reason)
	return s.view(l, nil), nil
}

// Resume hands a lease's Androids back to its holder.
func (s *Service) Resume(caller *auth.Caller, id string) (api.Lease, error) {
	if err := caller.Require(api.ScopeAdmin, "resume a lease"); err != nil {
		return api.Lease{}, err
	}
	return s.change(caller, id, func(l *lease) error {
		if l.State != api.LeaseAttention {
			return api.Errorf(api.CodeConflict, "the lease %s is %s, and needs no attention", l.ID, l.State)
		}
		l.excused = l.suspect
		s.turn(l, api.LeaseActive, "")
		return nil
	})
}
