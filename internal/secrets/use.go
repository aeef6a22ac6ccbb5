package secrets

import (
	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/mask"
	"github.com/superfarm/superfarm/internal/platform/vault"
)

// For returns a vault as the runs of one caller have it. A nil vault gives nil.
func For(v *vault.Vault, caller *auth.Caller) engine.Vault {
	if v == nil {
		return nil
	}
	return lent{v, caller}
}

type lent struct {
	vault  *vault.Vault
	caller *auth.Caller
}

func (l lent) Secret(name string) (engine.Secret, error) {
	if err := mayUse(l.caller); err != nil {
		return nil, err
	}
	secret, err := l.vault.Secret(name)
	if err != nil {
		return nil, err
	}
	return secret, nil
}

func (l lent) Lacks(name string) bool { return l.vault.Lacks(name) }
func (l lent) Masker() *mask.Masker   { return l.vault.Masker() }
func (l lent) Values() *mask.Masker   { return l.vault.Values() }

// mayUse refuses a guest. Whoever has an Android's shell can take what is typed
// there, and secrets are the whole farm's. An agent has only the gate's tools.
func mayUse(caller *auth.Caller) error {
	if err := caller.Require(api.ScopeOperate, "use a secret"); err != nil {
		return err
	}
	if !caller.ReachesAll() && !caller.IsAgent() {
		return api.Errorf(api.CodeForbidden, "%s is limited to some Androids, so it cannot use the farm's secrets; give the run its own with --secret", caller.Name())
	}
	return nil
}
