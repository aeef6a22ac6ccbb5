package vault

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"strings"

	"github.com/superfarm/superfarm/internal/platform/textfile"
)

// unsetURL is the base_url of a profile that has not been given one.
const unsetURL = "http://127.0.0.1:11434"

// TakeIn moves into the vault each key file that was put in the secrets folder
// by hand and that a profile names, bound to the hosts of those profiles. A file
// whose profiles have no base_url is left until its key is needed: one may follow.
func (v *Vault) TakeIn() error {
	return v.takeInFor(func(p profile) bool { return p.baseURL != unsetURL })
}

// BindKeyFiles is TakeIn for before the API changes a profile, which must not
// choose a key's host. It leaves a file only if no profile could have used it yet.
func (v *Vault) BindKeyFiles() {
	_ = v.takeInFor(func(p profile) bool { return p.baseURL != unsetURL || p.model != "" }) // one that fails is not used either
}

func (v *Vault) takeInFor(ready func(profile) bool) error {
	var errs []error
	for _, p := range v.profiles() {
		if ready(p) && CheckName(p.key) == nil {
			errs = append(errs, v.takeIn(p.key))
		}
	}
	return errors.Join(errs...)
}

func (v *Vault) hasFile(name string) bool {
	info, err := os.Stat(v.path(name))
	return err == nil && info.Mode().IsRegular()
}

// isKeyFile reports whether a file has one key, or nothing.
func (v *Vault) isKeyFile(name string) bool {
	data, err := textfile.ReadFile(v.path(name), maxMasked)
	key := strings.TrimSpace(string(textfile.Decode(data)))
	return err == nil && (key == "" || checkKey(name, key) == nil)
}

func (v *Vault) takeIn(name string) error {
	if !v.hasFile(name) {
		return nil
	}
	return v.locked(func(all entries) error {
		path := v.path(name)
		data, err := textfile.ReadFile(path, maxMasked)
		// An empty one may be about to be written.
		if errors.Is(err, fs.ErrNotExist) || err == nil && strings.TrimSpace(string(textfile.Decode(data))) == "" {
			return nil
		} else if err != nil {
			return err
		}
		e, err := v.newModelKey(name, string(data))
		if err != nil {
			return err
		}
		// A file that stays must not follow its profile to a new host.
		if old := all[name]; old != nil && old.Lingers && old.value == e.value {
			return nil
		}
		// A link is left, since whatever made it may change the key behind it.
		info, err := os.Lstat(path)
		e.Lingers = err == nil && !info.Mode().IsRegular()
		if err := all.putModelKey(e); err != nil {
			return err
		}
		// Sealed with a new vault key, it would be lost when the old one is put back.
		for _, other := range all {
			if other.damage != nil && !v.hasFile(KeyFile) {
				return other.damage
			}
		}
		if err := v.write(all); err != nil || e.Lingers {
			return err
		}
		// One that was written to meanwhile is for the next time.
		if now, err := textfile.ReadFile(path, maxMasked); err != nil || !bytes.Equal(now, data) || os.Remove(path) == nil {
			return nil //nolint:nilerr // the key is stored
		}
		e.Lingers, e.Sealed = true, nil
		return v.write(all)
	})
}

// isOwnKey reports whether a value is that of one of the farm's own files, of which a key file may be a copy or a link.
func (v *Vault) isOwnKey(value string) bool {
	for name := range v.files() {
		if isFarmsOwn(name) {
			if data, err := textfile.ReadFile(v.path(name), maxMasked); err == nil && strings.TrimSpace(string(textfile.Decode(data))) == value {
				return true
			}
		}
	}
	return false
}
