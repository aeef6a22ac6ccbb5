package network

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/network/vpn"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

// Profiles lists the stored profiles.
func (s *Service) Profiles(caller *auth.Caller) (api.ProfileList, error) {
	if err := caller.Require(api.ScopeRead, "list VPN profiles"); err != nil {
		return api.ProfileList{}, err
	}
	entries, err := s.opts.Store.List()
	if err != nil {
		return api.ProfileList{}, err
	}
	used, err := s.usage(caller)
	list := api.ProfileList{Profiles: []api.Profile{}}
	for _, entry := range entries {
		list.Profiles = append(list.Profiles, used.describe(entry))
	}
	return list, err
}

func (u usage) describe(e vpn.Entry) api.Profile {
	p := api.Profile{Name: e.Name, Remotes: []api.Remote{}, DNS: []string{}, Dropped: []string{}, UsedBy: u.profiles.of(vpn.NameKey(e.Name))}
	if e.Err != nil {
		p.Error = e.Err.Error()
		return p
	}
	p.Provider, p.NeedsLogin, p.Dropped = e.Provider, e.NeedsLogin, append(p.Dropped, e.Dropped...)
	for _, r := range e.Remotes {
		p.Remotes = append(p.Remotes, api.Remote{Host: r.Host, Port: int(r.Port), Proto: r.Proto})
	}
	for _, addr := range e.DNS {
		p.DNS = append(p.DNS, addr.String())
	}
	return p
}

// Import stores an uploaded profile, or all those in an uploaded zip. Only a
// lone profile's refusal is an error: in a zip it does not stop the rest.
func (s *Service) Import(ctx context.Context, caller *auth.Caller, file string, body io.Reader, replace bool) (api.ProfileImport, error) {
	if err := caller.Require(api.ScopeAdmin, "import VPN profiles"); err != nil {
		return api.ProfileImport{}, err
	}
	found, err := readUpload(ctx, file, body)
	if err != nil {
		return api.ProfileImport{}, err
	}
	used, err := s.usage(caller)
	if err != nil {
		return api.ProfileImport{}, err
	}
	defer s.opts.Events.Changed(api.TopicNetwork)
	imported, err := s.opts.Store.Import(found, replace)
	if err != nil {
		return api.ProfileImport{}, err
	}
	if len(imported) == 1 && imported[0].Err != nil {
		return api.ProfileImport{}, fmt.Errorf("%.200s: %w", imported[0].File, imported[0].Err)
	}
	answer := api.ProfileImport{Profiles: []api.ImportedProfile{}, Refused: []api.RefusedFile{}, Warnings: s.importWarnings(imported)}
	for _, one := range imported {
		if one.Err != nil {
			answer.Refused = append(answer.Refused, api.RefusedFile{File: one.File, Reason: failure.Describe(one.Err).Message})
			continue
		}
		profile := used.describe(vpn.Entry{Name: one.Name, Profile: one.Profile})
		answer.Profiles = append(answer.Profiles, api.ImportedProfile{Profile: profile, File: one.File, Outcome: one.Outcome})
	}
	return answer, nil
}

func readUpload(ctx context.Context, file string, body io.Reader) ([]vpn.Found, error) {
	// Only a zip is read past the size of a profile.
	data, err := io.ReadAll(io.LimitReader(body, vpn.MaxSize+1))
	switch {
	case err != nil:
		return nil, err
	case vpn.IsZip(data):
		rest, err := textfile.Read(body, "the zip", vpn.MaxUpload-int64(len(data)))
		if errors.Is(err, textfile.ErrTooLarge) {
			return nil, api.Errorf(api.CodeTooLarge, "the zip is too large: the limit is %d MiB", vpn.MaxUpload>>20)
		} else if err != nil {
			return nil, err
		}
		data = append(data, rest...)
	case file == "":
		return nil, api.Errorf(api.CodeValidation, "the profile has no name; give its file's as ?filename=")
	}
	found, err := vpn.ReadUpload(ctx, file, data)
	if err != nil {
		return nil, fmt.Errorf("%.200s: %w", cmp.Or(file, "the upload"), err)
	}
	return found, nil
}

// importWarnings says what would otherwise be found out only at a start.
func (s *Service) importWarnings(imported []vpn.Imported) []string {
	warnings, needsLogin := []string{}, false
	for _, one := range imported {
		if one.Err != nil {
			continue
		}
		needsLogin = needsLogin || one.Profile.NeedsLogin
		if w := one.Profile.WireGuard; w != nil && !slices.ContainsFunc(w.Peers, vpn.Peer.CarriesAll) {
			warnings = append(warnings, one.Name+" carries only the networks in its AllowedIPs; an Android on it reaches nothing else")
		}
	}
	name := s.settings().VPN.Credentials
	if _, err := s.opts.Store.Login(name); needsLogin && err != nil {
		warnings = append(warnings, fmt.Sprintf("a user name and a password are needed, and %v", err))
	}
	return warnings
}

// RemoveProfile deletes a profile. Tunnels that are up go on with their copy.
func (s *Service) RemoveProfile(caller *auth.Caller, name string, force bool) (api.Profile, error) {
	if err := caller.Require(api.ScopeAdmin, "remove a VPN profile"); err != nil {
		return api.Profile{}, err
	}
	s.defining.Lock()
	defer s.defining.Unlock()
	entry, err := s.opts.Store.Get(name)
	if err != nil && entry.Err == nil { // one that cannot be used can be removed
		return api.Profile{}, err
	}
	used, err := s.usage(caller)
	profile := used.describe(entry)
	if err := cmp.Or(err, refuseInUse("the VPN profile "+entry.Name+" is", profile.UsedBy, force)); err != nil {
		return api.Profile{}, err
	}
	defer s.opts.Events.Changed(api.TopicNetwork)
	return profile, s.opts.Store.Remove(entry.Name)
}

// Credentials lists the names of the stored credentials.
func (s *Service) Credentials(caller *auth.Caller) (api.CredentialsList, error) {
	if err := caller.Require(api.ScopeAdmin, "list credentials"); err != nil {
		return api.CredentialsList{}, err
	}
	names, err := s.opts.Store.Logins()
	if err != nil {
		return api.CredentialsList{}, err
	}
	used, err := s.usage(caller)
	list := api.CredentialsList{Credentials: []api.Credentials{}, Default: s.settings().VPN.Credentials}
	for _, name := range names {
		list.Credentials = append(list.Credentials, api.Credentials{Name: name, UsedBy: used.credentials.of(name)})
	}
	return list, err
}

// SetCredentials stores a user name and a password.
func (s *Service) SetCredentials(caller *auth.Caller, name string, req api.CredentialsRequest) (api.Credentials, error) {
	if err := caller.Require(api.ScopeAdmin, "store credentials"); err != nil {
		return api.Credentials{}, err
	}
	defer s.opts.Events.Changed(api.TopicNetwork)
	if err := s.opts.Store.SetLogin(name, sidecar.Login{Username: req.Username, Password: req.Password}); err != nil {
		return api.Credentials{}, err
	}
	used, err := s.usage(caller)
	return api.Credentials{Name: name, UsedBy: used.credentials.of(name)}, err
}

// RemoveCredentials deletes credentials.
func (s *Service) RemoveCredentials(caller *auth.Caller, name string, force bool) (api.Credentials, error) {
	if err := caller.Require(api.ScopeAdmin, "remove credentials"); err != nil {
		return api.Credentials{}, err
	}
	if _, err := s.opts.Store.Login(name); api.CodeOf(err) == api.CodeNotFound {
		return api.Credentials{}, api.Errorf(api.CodeNotFound, "there are no credentials named %s; `sf vpn credentials` lists them", name)
	}
	used, err := s.usage(caller)
	removed := api.Credentials{Name: name, UsedBy: used.credentials.of(name)}
	if err := cmp.Or(err, refuseInUse("the credentials "+name+" are", removed.UsedBy, force)); err != nil {
		return api.Credentials{}, err
	}
	defer s.opts.Events.Changed(api.TopicNetwork)
	return removed, s.opts.Store.RemoveLogin(name)
}
