package gate

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/store"
)

const (
	maxPackage  = 255
	maxPackages = 32
)

// grant is an approval that lasts, for one session. It is kept in memory only.
type grant struct {
	api.StandingGrant
	chosen farm.Chosen
}

// lasting reports whether an approval that lasts may cover a step at all.
func lasting(s step) bool { return s.tool.Class != api.ToolDestructive && !s.Admin }

func (g *grant) lapsed() bool { return !time.Now().Before(g.Expires) }

func (g *grant) covers(s step) bool {
	if g.lapsed() || !lasting(s) || !g.reaches(s.Androids) {
		return false
	}
	if g.Kind == api.GrantRemembered {
		return g.Tool == s.tool.Name && g.Workdir == s.Workdir
	}
	return g.holds(s.Packages)
}

// reaches goes by uid, so an Android that takes over an id is not covered.
func (g *grant) reaches(androids farm.Chosen) bool {
	for id, uid := range androids {
		if granted, ok := g.chosen[id]; !ok || granted != uid {
			return false
		}
	}
	return (len(androids) == 0) == (len(g.chosen) == 0)
}

func (g *grant) holds(packages []string) bool {
	return len(packages) > 0 && !slices.ContainsFunc(packages, func(pkg string) bool { return !slices.Contains(g.Packages, pkg) })
}

// standing returns what an answer grants beyond its one call, or nil. It needs g.mu.
func (g *Gate) standing(c *call, by *auth.Caller, req api.ApproveRequest) (*grant, error) {
	made := &grant{chosen: c.steps[0].Androids, StandingGrant: api.StandingGrant{
		ID: c.card.ID, Token: c.card.Token, Caller: c.card.Caller, Session: c.card.Session, By: by.Name(), Created: store.Now(),
	}}
	switch {
	case req.Remember && req.Grant != nil:
		return nil, api.Errorf(api.CodeValidation, "give remember or grant, not both")
	case req.Remember && !c.card.CanRemember:
		return nil, api.Errorf(api.CodeValidation, "%s cannot be remembered: plans, destructive calls and those with an admin's rights are approved one by one", c.card.ID)
	case req.Remember:
		made.Kind, made.Tool, made.Workdir, made.Expires = api.GrantRemembered, c.tool.Name, c.card.Workdir, made.Created.Add(sessionLife)
	case req.Grant == nil:
		return nil, nil
	case !c.card.CanGrant:
		return nil, api.Errorf(api.CodeValidation, "%s is not input within an app, so input cannot be granted with it; approve it on its own", c.card.ID)
	default:
		if err := g.fillInput(made, c, *req.Grant); err != nil {
			return nil, err
		}
	}
	made.Androids = g.named(made.chosen)
	return made, nil
}

func (g *Gate) fillInput(made *grant, c *call, req api.InputGrantRequest) (err error) {
	if !(req.Seconds >= 1 && req.Seconds <= sessionLife.Seconds()) {
		return api.Errorf(api.CodeValidation, "grant.seconds: input is granted for 1 second to %.0f hours", sessionLife.Hours())
	}
	made.Kind, made.Expires = api.GrantInput, made.Created.Add(time.Duration(req.Seconds*float64(time.Second)))
	if made.Packages = slices.Compact(slices.Sorted(slices.Values(req.Packages))); len(made.Packages) == 0 {
		made.Packages = packagesOf(c.steps)
	}
	if len(made.Packages) > maxPackages {
		return api.Errorf(api.CodeValidation, "grant.packages: the limit is %d apps", maxPackages)
	}
	for _, pkg := range made.Packages {
		if device.CheckPackage(pkg) != nil {
			return api.Errorf(api.CodeValidation, "grant.packages: %.60q is not the name of a package, such as com.android.settings; there are no wildcards", pkg)
		}
	}
	if len(req.Androids) == 0 {
		return nil
	}
	ids := make([]string, len(req.Androids))
	for i, id := range req.Androids {
		ids[i] = strconv.Itoa(id)
	}
	made.chosen, err = g.opts.Farm.Select(Lent(c.caller), strings.Join(ids, ","))
	for _, id := range req.Androids {
		if _, found := made.chosen[id]; !found {
			return api.Errorf(api.CodeValidation, "grant.androids: the token %s reaches no Android %d", c.card.Token, id)
		}
	}
	return err
}

// Grants lists the standing grants: the caller's own or, for an admin, all.
func (g *Gate) Grants(caller *auth.Caller) (api.StandingGrantList, error) {
	list := api.StandingGrantList{Grants: []api.StandingGrant{}}
	err := g.eachSession(caller, func(s *session) {
		for _, standing := range s.grants {
			list.Grants = append(list.Grants, standing.StandingGrant)
		}
	})
	slices.SortFunc(list.Grants, func(x, y api.StandingGrant) int { return x.Created.Compare(y.Created) })
	return list, err
}

// Revoke ends a standing grant.
func (g *Gate) Revoke(caller *auth.Caller, id string) (revoked api.StandingGrant, _ error) {
	err := g.eachSession(caller, func(s *session) {
		if i := slices.IndexFunc(s.grants, func(standing *grant) bool { return standing.ID == id }); i >= 0 {
			revoked = s.grants[i].StandingGrant
			s.grants = slices.Delete(s.grants, i, i+1)
			g.opts.Events.Changed(api.TopicApprovals)
		}
	})
	if err == nil && revoked.ID == "" {
		err = api.Errorf(api.CodeNotFound, "there is no standing grant %.40q; it may have run out, and `sf approvals grants` lists those that stand", id)
	}
	return revoked, err
}

// eachSession calls do, under g.mu, with the caller's sessions or, for an admin, with all.
func (g *Gate) eachSession(caller *auth.Caller, do func(*session)) error {
	if err := caller.Err(); err != nil {
		return err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.sweep()
	for id, a := range g.agents {
		if id == identify(caller) || caller.Has(api.ScopeAdmin) {
			for _, s := range a.sessions {
				do(s)
			}
		}
	}
	return nil
}
