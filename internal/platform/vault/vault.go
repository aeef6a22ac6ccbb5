// Package vault keeps the farm's secrets, each with the hosts and apps that it may go to.
//
// They are in one file of the home's secrets folder, each sealed with its name
// and bindings under a key that lies beside it. So the encryption guards a stray
// copy of that file, and nothing against whoever can read the whole folder.
//
// The daemon and any number of commands may use one vault at once. It checks no
// caller: that is for the service above it.
package vault

import (
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/mask"
	"github.com/superfarm/superfarm/internal/platform/suggest"
)

// Vault is the secrets of one home. It holds no file open.
type Vault struct {
	home   home.Dir
	config func() *config.Config

	mu   sync.Mutex
	last *snapshot
}

// Open returns a home's vault, which is made when a secret is first stored.
// settings gives the model profiles, and may be nil where there are none.
func Open(dir home.Dir, settings func() *config.Config) *Vault {
	return &Vault{home: dir, config: settings}
}

// Masker returns a Masker for every value in the vault and every other file in
// the secrets folder, as they are now. Ask for it anew for each message: that
// costs a look at the folder. A nil Vault has a nil Masker.
func (v *Vault) Masker() *mask.Masker {
	if v == nil {
		return nil
	}
	return v.look().masker
}

// Values is Masker for the ordinary secrets alone: those that a flow could be given. It is nil if there are none.
func (v *Vault) Values() *mask.Masker { return v.look().values }

// List returns the entries by name.
func (v *Vault) List() ([]api.Secret, error) {
	_ = v.TakeIn() // a file that cannot be taken in is reported where it is needed
	now := v.look()
	list := []api.Secret{}
	for _, name := range slices.Sorted(maps.Keys(now.entries)) {
		if !isChannel(name) {
			list = append(list, v.describe(now.entries[name]))
		}
	}
	return list, now.err
}

// Damage says why the vault, or the first of its entries that has a fault, cannot be read.
func (v *Vault) Damage() error {
	now := v.look()
	for _, name := range slices.Sorted(maps.Keys(now.entries)) {
		if err := now.entries[name].damage; err != nil {
			return err
		}
	}
	return now.err
}

func (v *Vault) describe(e *entry) api.Secret {
	s := api.Secret{Name: e.Name, Kind: e.Kind, SecretBindings: e.bindings(), UpdatedAt: e.Updated, Profiles: []string{}}
	for _, p := range v.profilesOf(e.Name) {
		s.Profiles = append(s.Profiles, p.name)
		if err := e.serves(p); err != nil {
			s.Problem = err.Error()
		}
	}
	if e.damage != nil {
		s.Problem = e.damage.Error()
	}
	return s
}

// Secret returns an ordinary secret, for a flow or a tool to use.
func (v *Vault) Secret(name string) (*Secret, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	now := v.look()
	e := now.entries[name]
	switch {
	case now.err != nil:
		return nil, now.err
	case e == nil:
		return nil, notFound(name, now.entries)
	case e.Kind != api.SecretOrdinary:
		return nil, api.Errorf(api.CodeForbidden, "%s is a model key, which goes to its model's server and nowhere else", name)
	case e.damage != nil:
		return nil, e.damage
	}
	return &Secret{e}, nil
}

// Lacks reports whether there is no entry of a name. Of a vault that cannot be read, that is not known.
func (v *Vault) Lacks(name string) bool {
	now := v.look()
	return now.err == nil && now.entries[name] == nil
}

func notFound(name string, among entries) error {
	return api.Errorf(api.CodeNotFound, "there is no secret named %s%s; an admin stores one with `sf secret set %[1]s`", name, suggest.Hint(name, slices.DeleteFunc(slices.Sorted(maps.Keys(among)), isChannel)))
}

// Set stores an ordinary secret. Without a value it keeps the stored one, and can only take bindings away.
func (v *Vault) Set(name string, req api.SecretRequest) (api.Secret, error) {
	e, err := newEntry(name, api.SecretOrdinary, req.SecretBindings)
	if err != nil {
		return api.Secret{}, err
	}
	err = v.change(func(all entries) error {
		old := all[name]
		if v.isModelKey(name, old) {
			return api.Errorf(api.CodeForbidden, "%s is a model key, which never crosses the API; enter it on the farm's machine with `sf ai models key PROFILE`", name)
		}
		switch e.value = req.Value; {
		case req.Value == "" && old == nil:
			return invalid("there is no secret named %s yet, so it needs a value", name)
		case req.Value != "":
			if err := checkValue(req.Value); err != nil {
				return err
			}
		case old.damage != nil:
			return old.damage
		case e.widens(old):
			return api.Errorf(api.CodeValidation, "to let %s go anywhere new, or be read back, give its value again", name)
		default:
			e.value, e.Updated = old.value, old.Updated
		}
		return all.put(e)
	})
	if err != nil {
		return api.Secret{}, err
	}
	return v.describe(e), nil
}

// isModelKey reports whether a name is that of a stored model key, or of one that a profile waits for.
func (v *Vault) isModelKey(name string, stored *entry) bool {
	if stored != nil {
		return stored.Kind == api.SecretModelKey
	}
	return len(v.profilesOf(name)) > 0
}

// Remove deletes an entry of either kind.
func (v *Vault) Remove(name string) (removed api.Secret, err error) {
	if err := CheckName(name); err != nil {
		return removed, err
	}
	_ = v.TakeIn() // or else a key file would bring it back
	err = v.change(func(all entries) error {
		switch e := all[name]; {
		case e == nil:
			return notFound(name, all)
		case e.Lingers && v.hasFile(name):
			return api.Errorf(api.CodeConflict, "the key %s is read from %s; delete that first", name, v.home.Path("secrets", name))
		}
		removed = v.describe(all[name])
		delete(all, name)
		return nil
	})
	return removed, err
}

func newEntry(name string, kind api.SecretKind, b api.SecretBindings) (*entry, error) {
	if err := CheckName(name); err != nil {
		return nil, err
	}
	b, err := CheckBindings(b)
	return &entry{terms: terms{
		Name: name, Kind: kind, Hosts: b.Hosts, Packages: b.Packages, Resolvable: b.Resolvable, Updated: time.Now().UTC().Truncate(time.Second),
	}}, err
}

func (all entries) put(e *entry) error {
	for name := range all {
		// A key file's name has no case on macOS and Windows.
		if name != e.Name && strings.EqualFold(name, e.Name) {
			return api.Errorf(api.CodeConflict, "there is a secret named %s already; names must differ by more than their case", name)
		}
	}
	if all[e.Name] == nil && len(all) >= api.MaxSecrets {
		return api.Errorf(api.CodeTooLarge, "the vault is full at %d secrets; remove one with `sf secret rm NAME`", api.MaxSecrets)
	}
	all[e.Name] = e
	return nil
}
