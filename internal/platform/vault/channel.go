package vault

import (
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
)

// No secret's name has a slash, so nothing that takes a name can reach a channel's entry.
const (
	channelPrefix                = "channel/"
	channelKind   api.SecretKind = "channel"
)

func isChannel(name string) bool { return strings.HasPrefix(name, channelPrefix) }

// SetChannel stores the credentials of a channel, as a JSON object of strings. They are masked, and never listed or restored.
func (v *Vault) SetChannel(name, credentials string) error {
	return v.change(func(all entries) error {
		return all.put(&entry{terms: terms{Name: channelPrefix + name, Kind: channelKind, Updated: time.Now().UTC().Truncate(time.Second)}, value: credentials})
	})
}

// Channel returns what SetChannel stored.
func (v *Vault) Channel(name string) (string, error) {
	now := v.look()
	switch e := now.entries[channelPrefix+name]; {
	case now.err != nil:
		return "", now.err
	case e == nil:
		return "", api.Errorf(api.CodeUnavailable, "the vault does not have its credentials")
	default:
		return e.value, e.damage
	}
}

// RemoveChannel deletes a channel's credentials, if there are any.
func (v *Vault) RemoveChannel(name string) error {
	return v.change(func(all entries) error {
		delete(all, channelPrefix+name)
		return nil
	})
}
