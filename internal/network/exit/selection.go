package exit

import (
	"cmp"
	"context"
	"math/rand/v2"
	"slices"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/network/sidecar"
	"github.com/superfarm/superfarm/internal/network/vpn"
)

// chooseVPN gives an Android its profile: if it can, another than leaving.
func (p *Planner) chooseVPN(ctx context.Context, android int, w Want, leaving string) (v *sidecar.VPN, err error) {
	settings := p.Settings().Network.VPN
	pinned := w.Profile
	if settings.Selection == "fixed" {
		if pinned = cmp.Or(pinned, settings.Profile); pinned == "" {
			return nil, api.Errorf(api.CodeValidation, "network.vpn.selection is fixed, so set network.vpn.profile to one that `sf vpn profiles` lists")
		}
	}
	_, err = p.Chosen.Choose(ctx, android, func(previous string, taken map[string]int) (string, error) {
		entry, err := p.Profiles.Get(cmp.Or(pinned, previous))
		keeps := err == nil && leaving == "" && entry.Provider == settings.Provider && (settings.Selection != "unique" || taken[previous] == 0)
		if pinned == "" && !keeps {
			entry, err = p.draw(settings.Provider, settings.Selection, taken, leaving)
		}
		if err == nil {
			v, err = p.vpn(entry, settings.Credentials)
		}
		return entry.Name, err
	})
	return v, err
}

// draw picks among all the profiles of a provider.
func (p *Planner) draw(provider, rule string, taken map[string]int, leaving string) (vpn.Entry, error) {
	all, err := p.Profiles.List()
	if err != nil {
		return vpn.Entry{}, err
	}
	var names []string
	for _, entry := range all {
		if entry.Err == nil && entry.Provider == provider {
			names = append(names, entry.Name)
		}
	}
	if len(names) == 0 {
		return vpn.Entry{}, api.Errorf(api.CodeNotFound, "the farm has no %s profile to give; add some with `sf vpn import`, or change network.vpn.provider", provider)
	}
	name := pick(names, rule, taken, leaving)
	if name == "" {
		return vpn.Entry{}, api.Errorf(api.CodeConflict, "network.vpn.selection is unique, and other Androids have all %d %s profiles; "+
			"add more with `sf vpn import`, or remove an Android", len(names), provider)
	}
	return p.Profiles.Get(name)
}

// pick applies a rule to names, and returns "" if it leaves none. It comes
// back to leaving only if it must, and walks on from there, so that one
// rotation after another visits every profile.
func pick(names []string, rule string, taken map[string]int, leaving string) string {
	at := max(0, slices.Index(names, leaving))
	names = slices.Concat(names[at:], names[:at])
	if rule == "unique" {
		names = slices.DeleteFunc(names, func(name string) bool { return taken[name] > 0 })
	}
	if len(names) > 1 && names[0] == leaving {
		names = names[1:]
	}
	switch {
	case len(names) == 0:
		return ""
	case rule == "random":
		return names[rand.N(len(names))] //nolint:gosec // it spreads load, and hides nothing
	default:
		return slices.MinFunc(names, func(a, b string) int { return taken[a] - taken[b] })
	}
}
