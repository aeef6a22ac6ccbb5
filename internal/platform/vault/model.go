package vault

import (
	"errors"
	"io/fs"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

// A profile is what the vault needs to know of a model profile.
type profile struct{ name, key, baseURL, model string }

func (v *Vault) profiles() (all []profile) {
	if v.config == nil {
		return nil
	}
	cfg := v.config()
	if llm := cfg.Automation.LLM; llm.Provider != "none" {
		all = append(all, profile{"automation", llm.APIKeySecret, llm.BaseURL, llm.Model})
	}
	for _, name := range slices.Sorted(maps.Keys(cfg.AI.Models)) {
		m := cfg.AI.Models[name]
		all = append(all, profile{name, m.APIKeySecret, m.BaseURL, m.Model})
	}
	return slices.DeleteFunc(all, func(p profile) bool { return p.key == "" })
}

func (v *Vault) profilesOf(key string) []profile {
	return slices.DeleteFunc(v.profiles(), func(p profile) bool { return p.key != key })
}

// SetModelKey stores a model key, bound to the hosts of the profiles that name
// it now. It is for commands on the farm's machine: no route may reach it.
func (v *Vault) SetModelKey(name, key string) (api.Secret, error) {
	e, err := v.newModelKey(name, key)
	if err != nil {
		return api.Secret{}, err
	}
	err = v.locked(func(all entries) error {
		if err := all.putModelKey(e); err != nil {
			return err
		}
		if v.hasFile(name) && !v.isKeyFile(name) {
			return api.Errorf(api.CodeConflict, "%s is in the way, and holds something other than a key; move it, or name another key in api_key_secret", v.path(name))
		}
		if err := v.write(all); err != nil || !v.hasFile(name) {
			return err
		}
		// A key file would be taken in over the new key.
		if err := os.Remove(v.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return api.Errorf(api.CodeConflict, "the key %s is read from a file that cannot be removed: %w; change the key there", name, err)
		}
		return nil
	})
	if err != nil {
		return api.Secret{}, err
	}
	return v.describe(e), nil
}

// RebindModelKey is SetModelKey with the stored key, which may be the only copy.
func (v *Vault) RebindModelKey(name string) (api.Secret, error) {
	var e *entry
	if _, err := v.modelKey(name); err != nil {
		return api.Secret{}, err
	}
	err := v.change(func(all entries) (err error) {
		old := all[name]
		switch {
		case old == nil:
			return api.Errorf(api.CodeNotFound, "no key named %s is stored, so there is none to keep", name)
		case old.Kind != api.SecretModelKey:
			return notModelKey(name)
		case old.damage != nil:
			return old.damage
		}
		if e, err = v.newModelKey(name, old.value); err != nil {
			return err
		}
		e.Updated, e.Lingers = old.Updated, old.Lingers
		return all.put(e)
	})
	if err != nil {
		return api.Secret{}, err
	}
	return v.describe(e), nil
}

func (v *Vault) newModelKey(name, key string) (*entry, error) {
	var hosts []string
	for _, p := range v.profilesOf(name) {
		u, err := url.Parse(p.baseURL)
		if err != nil {
			return nil, invalid("the profile %s has no sound base_url: %w", p.name, err)
		}
		hosts = append(hosts, u.Scheme+"://"+u.Host)
	}
	e, err := newEntry(name, api.SecretModelKey, api.SecretBindings{Hosts: sortedSet(hosts)})
	if err != nil {
		return nil, err
	} else if len(hosts) == 0 {
		return nil, invalid("no model profile names the key %s, so it has no host to be bound to; set a profile's api_key_secret first", name)
	}
	e.value = strings.TrimSpace(string(textfile.Decode([]byte(key))))
	if v.isOwnKey(e.value) {
		return nil, invalid("the secret %q is not an API key: it holds one of the farm's own keys", name)
	}
	return e, checkKey(name, e.value)
}

func checkKey(name, key string) error {
	if key == "" {
		return invalid("the key %s is empty", name)
	} else if len(key) > api.MaxSecretBytes || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return invalid("the secret %q is not an API key, which is one word of ASCII and at most %d bytes; give the key alone", name, api.MaxSecretBytes)
	}
	return nil
}

func (all entries) putModelKey(e *entry) error {
	if old := all[e.Name]; old != nil && old.Kind != api.SecretModelKey {
		return notModelKey(e.Name)
	}
	return all.put(e)
}

func notModelKey(name string) error {
	return api.Errorf(api.CodeConflict, "%s is an ordinary secret, not a model key; name another in api_key_secret, or remove it with `sf secret rm %[1]s`", name)
}

// serves says why a profile cannot use the entry as its key.
func (e *entry) serves(p profile) error {
	u, err := url.Parse(p.baseURL)
	if err == nil {
		_, err = e.keyFor(u)
	}
	return err
}

func (e *entry) keyFor(u *url.URL) (string, error) {
	switch {
	case e.Kind != api.SecretModelKey:
		return "", notModelKey(e.Name)
	case e.damage != nil:
		return "", e.damage
	case !e.reaches(u):
		return "", api.Errorf(api.CodeForbidden, "the key %s is bound to %s, and is not sent to %s; if the server has moved, run `sf ai models key PROFILE --keep-value` on the farm's machine",
			e.Name, listed(e.Hosts, "no host"), origin(u))
	}
	return e.value, nil
}

// modelKey returns the entry that a profile names, or nil if there is none.
func (v *Vault) modelKey(name string) (*entry, error) {
	if v == nil || name == "" {
		return nil, nil
	}
	if err := CheckName(name); err != nil {
		return nil, invalid("the secret %.70q is not an API key: %w", name, err)
	}
	if err := v.takeIn(name); err != nil {
		return nil, err
	}
	now := v.look()
	return now.entries[name], now.err
}

// CheckModelKey reports whether a key of that name is stored, and says why a
// server at baseURL could not be sent it. To have no key is no error.
func (v *Vault) CheckModelKey(name, baseURL string) (stored bool, err error) {
	e, err := v.modelKey(name)
	if e == nil {
		return false, err
	}
	return e.Kind == api.SecretModelKey, e.serves(profile{baseURL: baseURL})
}

// Transport returns base, or the default transport for nil, with a model key as
// the bearer token of each request. A request to a host that the key is not bound
// to fails with an *api.Error and is not sent, and each redirect is a request.
// While no key of that name is stored, requests go without one.
func (v *Vault) Transport(name string, base http.RoundTripper) http.RoundTripper {
	if base == nil {
		base = http.DefaultTransport
	}
	return keyTransport{v, name, base}
}

type keyTransport struct {
	vault *Vault
	name  string
	base  http.RoundTripper
}

func (t keyTransport) RoundTrip(req *http.Request) (*http.Response, error) {
	e, err := t.vault.modelKey(t.name)
	key := ""
	if e != nil {
		key, err = e.keyFor(req.URL)
	}
	if err != nil {
		if req.Body != nil {
			req.Body.Close()
		}
		return nil, err
	}
	if key != "" {
		req = req.Clone(req.Context())
		// Behind one address, another Host is another server.
		req.Host = ""
		req.Header.Set("Authorization", "Bearer "+key)
	}
	return t.base.RoundTrip(req)
}
