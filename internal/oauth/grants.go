package oauth

import (
	"context"
	"database/sql"
	"errors"
	"net/http"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/store"
)

// grant is one of the Authority's grants, with what OAuth knows of it.
type grant struct {
	api.OAuthGrant
	holder          *auth.Caller
	family, refresh string // digests
}

// Grants lists what clients were allowed.
func (s *Service) Grants(ctx context.Context, caller *auth.Caller) (list api.OAuthGrantList, _ error) {
	if err := caller.Require(api.ScopeAdmin, "list OAuth grants"); err != nil {
		return list, err
	}
	all, err := s.grantsWhere(ctx, func(grant) bool { return true })
	for _, g := range all {
		list.Grants = append(list.Grants, g.OAuthGrant)
	}
	return list, err
}

// Revoke ends a grant, as revoking the token of that name does.
func (s *Service) Revoke(ctx context.Context, caller *auth.Caller, name string) (api.OAuthGrant, error) {
	list, err := s.Grants(ctx, caller)
	if err != nil {
		return api.OAuthGrant{}, err
	}
	for _, g := range list.Grants {
		if g.Name == name {
			g.Grant, err = s.Admin.RevokeToken(ctx, caller, name)
			return g, err
		}
	}
	return api.OAuthGrant{}, api.Errorf(api.CodeNotFound, "no OAuth grant has that name; `sf mcp grants` lists them")
}

func (s *Service) grantsWhere(ctx context.Context, match func(grant) bool) (found []grant, _ error) {
	var all []grant
	err := store.Each(ctx, s.DB, func(rows *sql.Rows) error {
		var g grant
		err := rows.Scan(&g.Name, &g.ClientID, &g.ClientName, &g.RedirectURI, &g.family, &g.refresh, store.Time{V: &g.Refreshed})
		all = append(all, g)
		return err
	}, `SELECT g.name, c.id, c.name, g.redirect, g.family, g.refresh, g.refreshed FROM oauth_grants g JOIN oauth_clients c ON c.id = g.client ORDER BY g.name`)
	// Only now: the Authority may be holding its lock while it waits for the database.
	for _, g := range all {
		g.holder = s.Admin.Authority.Holder(g.Name, g.Refreshed)
		if g.Grant = g.holder.Grant(); match(g) {
			found = append(found, g)
		}
	}
	return found, err
}

func (s *Service) endWhere(ctx context.Context, why string, match func(grant) bool) error {
	found, err := s.grantsWhere(ctx, match)
	for _, g := range found {
		err = errors.Join(err, s.end(ctx, g, why))
	}
	return err
}

func (s *Service) end(ctx context.Context, g grant, why string) error {
	s.record(g.holder, "revoke", http.StatusOK, why, nil)
	if _, err := s.Admin.RevokeToken(ctx, auth.Daemon(), g.Name); err != nil && api.CodeOf(err) != api.CodeNotFound {
		return err
	}
	return nil
}
