package vault

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
	"github.com/superfarm/superfarm/internal/platform/filelock"
	"github.com/superfarm/superfarm/internal/platform/textfile"
)

// The vault's files in the secrets folder.
const (
	File    = "vault.json"
	KeyFile = "vault.key"
)

const (
	format   = 1
	keyBytes = 32
	maxFile  = 16 << 20
)

// terms is all of an entry but its value. Its JSON is authenticated with the
// value, so a field that is added must be left out while it is zero.
type terms struct {
	Name       string         `json:"name"`
	Kind       api.SecretKind `json:"kind"`
	Hosts      []string       `json:"hosts,omitempty"`
	Packages   []string       `json:"packages,omitempty"`
	Resolvable bool           `json:"resolvable,omitempty"`
	Updated    time.Time      `json:"updated"`
	// Lingers says that the key file from which it was taken could not be removed.
	Lingers bool `json:"lingers,omitempty"`
}

func (t *terms) bindings() api.SecretBindings {
	return api.SecretBindings{Hosts: sortedSet(t.Hosts), Packages: sortedSet(t.Packages), Resolvable: t.Resolvable}
}

func (t *terms) authenticated() []byte {
	data, _ := json.Marshal(t) // its time was made here, or read from JSON
	return data
}

// An entry does not change once it is sealed.
type entry struct {
	terms
	// Sealed is a nonce and the value in AES-256-GCM. It is nil until the entry is written.
	Sealed []byte `json:"sealed"`

	value  string
	damage error // why there is no value
}

type entries map[string]*entry

type document struct {
	Format  int      `json:"format"`
	Secrets []*entry `json:"secrets"`
}

func (v *Vault) path(name string) string { return v.home.Path("secrets", name) }

// read opens every entry. One that cannot be opened is kept, with its damage.
func (v *Vault) read() (entries, error) {
	all := entries{}
	data, err := textfile.ReadFile(v.path(File), maxFile)
	if errors.Is(err, fs.ErrNotExist) {
		return all, nil
	}
	var doc document
	if err == nil && (json.Unmarshal(textfile.Decode(data), &doc) != nil || doc.Format < format || slices.Contains(doc.Secrets, nil)) {
		err = errors.New("it is damaged")
	}
	if err != nil {
		return all, api.Errorf(api.CodeUnavailable, "cannot read the vault %s: %w; restore the file, or delete it and set each secret again", v.path(File), err)
	} else if doc.Format > format {
		return all, api.Errorf(api.CodeUnavailable, "the vault %s was written by a newer sf; use that one", v.path(File))
	}
	key, keyErr := v.key(func() ([]byte, error) { return nil, fs.ErrNotExist })
	for _, e := range doc.Secrets {
		all[e.Name] = e
		if keyErr != nil {
			e.damage = keyErr
		} else if value, err := key.Open(nil, nil, e.Sealed, e.authenticated()); err != nil {
			e.damage = api.Errorf(api.CodeUnavailable, "the secret %.70s cannot be opened: it was altered in %s, or sealed with another %s; set it again", e.Name, File, KeyFile)
		} else {
			e.value = string(value)
		}
	}
	return all, nil
}

// key returns the vault's cipher. If there is no key, it stores what create returns.
func (v *Vault) key(create func() ([]byte, error)) (cipher.AEAD, error) {
	text, err := v.home.Secret(KeyFile, create)
	if err != nil {
		return nil, api.Errorf(api.CodeUnavailable, "cannot read the vault's key %s: %w; restore the file, or set each secret again", v.path(KeyFile), err)
	}
	key, err := hex.DecodeString(string(bytes.TrimSpace(textfile.Decode(text))))
	if err != nil || len(key) != keyBytes {
		return nil, api.Errorf(api.CodeUnavailable, "the vault's key %s is damaged; restore the file, or delete it and set each secret again", v.path(KeyFile))
	}
	block, err := aes.NewCipher(key)
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func newKey() ([]byte, error) {
	key := make([]byte, keyBytes)
	_, err := rand.Read(key)
	return append(hex.AppendEncode(nil, key), '\n'), err
}

// change edits the entries while no other process does.
func (v *Vault) change(edit func(entries) error) error {
	return v.locked(func(all entries) error {
		if err := edit(all); err != nil {
			return err
		}
		return v.write(all)
	})
}

func (v *Vault) locked(use func(entries) error) error {
	if err := v.home.Create(); err != nil {
		return err
	}
	unlock, err := filelock.Lock(v.home.Path("run", "vault.lock"))
	if err != nil {
		return err
	}
	defer unlock()
	all, err := v.read()
	if err != nil {
		return err
	}
	return use(all)
}

// write returns once the entries would outlast a power cut.
func (v *Vault) write(all entries) error {
	doc := document{Format: format, Secrets: []*entry{}}
	for _, name := range slices.Sorted(maps.Keys(all)) {
		e := all[name]
		if e.Sealed == nil && e.damage == nil {
			key, err := v.key(newKey)
			if err != nil {
				return err
			}
			v.syncFolder() // a new key must not be lost while what it sealed is kept
			e.Sealed = key.Seal(nil, nil, []byte(e.value), e.authenticated())
		}
		doc.Secrets = append(doc.Secrets, e)
	}
	data, err := json.MarshalIndent(doc, "", "  ")
	if err == nil {
		err = atomicfile.Write(v.path(File), append(data, '\n'), 0o600)
	}
	if err != nil {
		return fmt.Errorf("cannot store the vault: %w", err)
	}
	v.syncFolder()
	return nil
}

// syncFolder makes renames last, on the systems that can be asked to.
func (v *Vault) syncFolder() {
	if folder, err := os.Open(v.home.Secrets()); err == nil {
		_ = folder.Sync()
		folder.Close()
	}
}
