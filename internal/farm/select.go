package farm

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/selector"
)

// Chosen is the Androids that a selector picked, as each one's id and uid. Ids
// are used again, so work that comes later must not go by the id alone.
type Chosen map[int]string

// IDs returns the ids in order.
func (c Chosen) IDs() []int { return slices.Sorted(maps.Keys(c)) }

// Selector returns a selector that picks these very Androids, and never a newcomer with one's id.
func (c Chosen) Selector() string {
	parts := make([]string, 0, len(c))
	for _, id := range c.IDs() {
		parts = append(parts, "uid:"+c[id])
	}
	return strings.Join(parts, ",")
}

// has reports whether a, which may be nil, is the very Android that was chosen.
func (c Chosen) has(a *android) bool { return a != nil && c[a.id] == a.record().uid }

// Select returns what a selector picks among the caller's Androids, to act on them
// now. Those that others have leased are passed over, or refused if it names them.
func (f *Farm) Select(caller *auth.Caller, sel string) (Chosen, error) {
	chosen, err := f.Pick(caller, sel)
	if err != nil {
		return nil, err
	}
	parsed, _ := selector.Parse(sel) // Pick has
	var refusal error
	picked := chosen.IDs()
	for _, id := range picked {
		a := f.byID(id)
		if a == nil {
			continue
		}
		if err := a.present().refuse(caller, id); err != nil && parsed.Names(a.candidate()) {
			return nil, err
		} else if err != nil {
			refusal = cmp.Or(refusal, err)
			delete(chosen, id)
		}
	}
	switch {
	case len(chosen) > 0:
		return chosen, nil
	case len(picked) > 1:
		return nil, fmt.Errorf("none of Androids %s is free: %w", selector.Of(picked), refusal)
	}
	return nil, refusal
}

// PassedOver returns the Androids that Select leaves out of what a selector picks.
func (f *Farm) PassedOver(caller *auth.Caller, sel string) []int {
	chosen, _ := f.match(caller, sel) // one that is wrong picks nothing
	return slices.DeleteFunc(chosen.IDs(), func(id int) bool { return f.Admit(caller, []int{id}) == nil })
}

// Pick is Select whoever has the Androids now, for what is to happen later. Picking none is an error.
func (f *Farm) Pick(caller *auth.Caller, sel string) (Chosen, error) {
	if err := caller.Require(api.ScopeOperate, "act on Androids"); err != nil {
		return nil, err
	}
	chosen, err := f.match(caller, sel)
	switch {
	case err != nil || len(chosen) > 0:
		return chosen, err
	case !caller.ReachesAll():
		return nil, api.Errorf(api.CodeForbidden, "the selector %.80q matches none of the Androids that this token reaches; `sf ls` lists them", sel)
	case len(f.all()) == 0:
		return nil, api.Errorf(api.CodeNotFound, "the farm has no Androids; add some with `sf attach` or `sf create --runtime sim`")
	default:
		return nil, api.Errorf(api.CodeNotFound, "the selector %.80q matches no Android; `sf ls` lists them", sel)
	}
}

// Targets is Select for a request that may name its Androids by their ids. It returns those in order.
func (f *Farm) Targets(caller *auth.Caller, target api.InputTarget) ([]int, error) {
	if (len(target.IDs) == 0) == (target.Selector == "") {
		return nil, api.Errorf(api.CodeValidation, "name the Androids by either ids or selector")
	}
	if err := Act.Permit(caller); err != nil {
		return nil, err
	}
	if target.Selector != "" {
		chosen, err := f.Select(caller, target.Selector)
		return chosen.IDs(), err
	}
	ids := slices.Compact(slices.Sorted(slices.Values(target.IDs)))
	for _, id := range ids {
		if _, err := f.find(caller, api.ScopeOperate, "act on an Android", id); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

func (f *Farm) match(caller *auth.Caller, text string) (Chosen, error) {
	sel, err := selector.Parse(text)
	if err != nil {
		return nil, err
	}
	chosen := Chosen{}
	for _, a := range f.all() {
		if candidate := a.candidate(); caller.Reaches(a.id) && sel.Matches(candidate) {
			chosen[a.id] = candidate.UID
		}
	}
	return chosen, nil
}

func (a *android) candidate() selector.Candidate {
	a.mu.Lock()
	defer a.mu.Unlock()
	return selector.Candidate{ID: a.id, UID: a.rec.uid, Running: a.state.Up(), Tags: a.rec.spec.Tags}
}

// BootedOf returns those of some Androids that are booted, the free ones first.
func (f *Farm) BootedOf(caller *auth.Caller, ids []int) []int {
	var free, busy []int
	for _, id := range ids {
		switch in, err := f.Get(caller, id); {
		case err != nil || in.State != api.StateBooted || f.Admit(caller, []int{id}) != nil:
		case in.Busy == "":
			free = append(free, id)
		default:
			busy = append(busy, id)
		}
	}
	return append(free, busy...)
}
