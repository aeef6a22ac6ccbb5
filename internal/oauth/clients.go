package oauth

import (
	"cmp"
	"context"
	"crypto/rand"
	"database/sql"
	"errors"
	"net/url"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/store"
)

const (
	// maxStrangers is how many clients are kept that the owner never allowed. One more ends the oldest.
	maxStrangers     = 100
	maxRedirects     = 8
	maxRedirectBytes = 300
	maxNameRunes     = 80
)

// browserSchemes are those that a browser handles itself, so that no app can own one.
var browserSchemes = []string{"about", "blob", "data", "file", "filesystem", "ftp", "javascript", "vbscript", "view-source", "ws", "wss"}

// Register takes in a client. Anybody may register one, and it gets nothing by that.
func (s *Service) Register(ctx context.Context, req api.OAuthRegistration) (api.OAuthClient, error) {
	if err := cmp.Or(s.enabled(), checkRegistration(req)); err != nil {
		return api.OAuthClient{}, err
	}
	req.Name = cmp.Or(strings.TrimSpace(req.Name), "Unnamed client")
	made := api.OAuthClient{ID: rand.Text(), OAuthRegistration: req}
	return made, store.Tx(ctx, s.DB, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, `DELETE FROM oauth_clients WHERE rowid IN
			(SELECT rowid FROM oauth_clients WHERE NOT allowed ORDER BY rowid DESC LIMIT -1 OFFSET ?)`, maxStrangers-1)
		if err == nil {
			_, err = tx.ExecContext(ctx, `INSERT INTO oauth_clients (id, name, redirects, allowed) VALUES (?, ?, ?, 0)`, made.ID, made.Name, store.JSON{V: made.RedirectURIs})
		}
		return err
	})
}

func checkRegistration(req api.OAuthRegistration) error {
	if utf8.RuneCountInString(req.Name) > maxNameRunes || strings.ContainsFunc(req.Name, func(r rune) bool { return !unicode.IsGraphic(r) }) {
		return refuse("invalid_client_metadata", "client_name: use one line of up to %d visible characters", maxNameRunes)
	}
	if n := len(req.RedirectURIs); n == 0 || n > maxRedirects {
		return refuse("invalid_redirect_uri", "redirect_uris: give 1 to %d", maxRedirects)
	}
	for _, uri := range req.RedirectURIs {
		if _, err := parseRedirect(uri); err != nil {
			return refuse("invalid_redirect_uri", "redirect_uris: %v", err)
		}
	}
	return nil
}

// parseRedirect accepts https, http on loopback, and an app's own scheme.
func parseRedirect(uri string) (*url.URL, error) {
	// A browser reads a backslash as a slash, and so would find another host than we do.
	if len(uri) > maxRedirectBytes || strings.ContainsFunc(uri, func(r rune) bool { return r <= ' ' || r > '~' || r == '\\' || r == '#' }) {
		return nil, errors.New("a URI is up to 300 characters of ASCII, with no space, backslash or fragment")
	}
	u, err := url.Parse(uri)
	switch {
	case err != nil || u.Scheme == "" || u.Opaque != "" || u.User != nil || u.Scheme == "https" && u.Hostname() == "":
		return nil, errors.New("a URI must be absolute, and name no user")
	case u.Scheme == "http" && !onLoopback(u), slices.Contains(browserSchemes, u.Scheme):
		return nil, errors.New("use https, http on 127.0.0.1, [::1] or localhost, or the app's own scheme")
	}
	return u, nil
}

func onLoopback(u *url.URL) bool {
	return u.Scheme == "http" && slices.Contains([]string{"127.0.0.1", "::1", "localhost"}, u.Hostname())
}

// redirectMatches compares exactly, but for a loopback port: an app takes whichever is free.
func redirectMatches(registered, asked string) bool {
	return withoutLoopbackPort(registered) == withoutLoopbackPort(asked)
}

func withoutLoopbackPort(uri string) string {
	u, err := parseRedirect(uri)
	if err != nil || !onLoopback(u) || u.Port() == "" {
		return uri
	}
	return strings.Replace(uri, u.Host, strings.TrimSuffix(u.Host, ":"+u.Port()), 1)
}

func (s *Service) client(ctx context.Context, id string) (c api.OAuthClient, err error) {
	err = s.DB.QueryRowContext(ctx, `SELECT id, name, redirects FROM oauth_clients WHERE id = ?`, id).Scan(&c.ID, &c.Name, store.JSON{V: &c.RedirectURIs})
	if errors.Is(err, sql.ErrNoRows) {
		err = refuse("invalid_client", "this farm does not know that client; clear the client's sign-in for this server, so that it registers again")
	}
	return c, err
}
