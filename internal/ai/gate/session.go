package gate

import (
	"maps"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// The limits of one token. None is shared, so one agent cannot shut another out.
const (
	maxSessions = 64
	maxPending  = 16
	maxRunning  = 32
	// maxEnded is how many results a session keeps for its handles and retries.
	maxEnded = 64
	// sessionLife is how long an unused session is kept, and how long any standing grant lasts.
	sessionLife = 8 * time.Hour
)

// identity tells a token from an earlier one of the same name.
type identity struct {
	name  string
	since int64
}

func identify(caller *auth.Caller) identity {
	return identity{caller.Name(), caller.Since().UnixMilli()}
}

// agent is all that the gate holds for one token.
type agent struct {
	caller    *auth.Caller
	sessions  map[string]*session
	preparing int
}

// session is one conversation of an agent's.
type session struct {
	agent  *agent
	name   string
	used   time.Time
	ended  bool
	memory tool.Session
	calls  []*call // oldest first
	grants []*grant
}

// count returns how many of an agent's calls are in a state.
func (a *agent) count(state api.CallState) (n int) {
	for _, s := range a.sessions {
		n += s.count(state)
	}
	return n
}

func (s *session) count(state api.CallState) (n int) {
	for _, c := range s.calls {
		if c.state == state {
			n++
		}
	}
	return n
}

func (s *session) idle() bool { return s.count(api.CallPending)+s.count(api.CallRunning) == 0 }

// enter returns a caller's session, which it begins if need be. It needs g.mu.
func (g *Gate) enter(caller *auth.Caller, name string) (*session, *refusal) {
	g.sweep()
	a := g.agents[identify(caller)]
	if a == nil {
		a = &agent{caller: caller, sessions: map[string]*session{}}
		g.agents[identify(caller)] = a
	}
	s := a.sessions[name]
	if s == nil {
		if len(a.sessions) >= maxSessions {
			idle := slices.DeleteFunc(slices.Collect(maps.Values(a.sessions)), func(s *session) bool { return !s.idle() })
			if len(idle) == 0 {
				return nil, refuse(whyLimit, "This token has %d sessions at work, which is the limit. Wait for one to finish.", maxSessions)
			}
			g.end(slices.MinFunc(idle, func(x, y *session) int { return x.used.Compare(y.used) }), "")
		}
		s = &session{agent: a, name: name}
		a.sessions[name] = s
	}
	s.used = time.Now()
	return s, nil
}

// sweep forgets the agents whose tokens have ended, old sessions and lapsed grants. It needs g.mu.
func (g *Gate) sweep() {
	for id, a := range g.agents {
		gone := a.caller.Err() != nil
		for _, s := range a.sessions {
			s.grants = slices.DeleteFunc(s.grants, (*grant).lapsed)
			if gone || time.Since(s.used) > sessionLife && s.idle() && len(s.grants) == 0 {
				g.end(s, "")
			}
		}
		if gone {
			delete(g.agents, id)
		}
	}
}

// end closes a session. What runs already goes on. It needs g.mu.
func (g *Gate) end(s *session, by string) (ended api.SessionEnded) {
	ended = api.SessionEnded{Withdrawn: s.count(api.CallPending), Revoked: len(s.grants)}
	for _, c := range slices.Clone(s.calls) {
		g.expire(c, by, "the agent's session ended")
	}
	if len(s.grants) > 0 {
		g.opts.Events.Changed(api.TopicApprovals)
	}
	s.ended, s.grants = true, nil
	delete(s.agent.sessions, s.name)
	return ended
}

// EndSession ends a session with its pending requests, standing grants, handles
// and listings. An admin ends that of every token which has one of the name.
func (g *Gate) EndSession(caller *auth.Caller, name string) (all api.SessionEnded, _ error) {
	err := g.eachSession(caller, func(s *session) {
		if s.name == name {
			ended := g.end(s, caller.Name())
			all.Withdrawn += ended.Withdrawn
			all.Revoked += ended.Revoked
		}
	})
	return all, err
}

// keep adds a call, and forgets the oldest result past the limit: first one that the agent has had.
func (s *session) keep(c *call) {
	s.calls = append(s.calls, c)
	if len(s.calls)-s.count(api.CallPending)-s.count(api.CallRunning) <= maxEnded {
		return
	}
	oldest := slices.IndexFunc(s.calls, func(c *call) bool { return c.ended() && !c.joinable() })
	if oldest < 0 {
		oldest = slices.IndexFunc(s.calls, (*call).ended)
	}
	s.calls = slices.Delete(s.calls, oldest, oldest+1)
}

// lookup returns the newest call of a caller's session that fits, or nil. It needs g.mu.
func (g *Gate) lookup(caller *auth.Caller, session string, is func(*call) bool) *call {
	if a := g.agents[identify(caller)]; a != nil && a.sessions[session] != nil {
		for _, c := range slices.Backward(a.sessions[session].calls) {
			if is(c) {
				return c
			}
		}
	}
	return nil
}
