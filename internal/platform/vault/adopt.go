package vault

import (
	"maps"
	"slices"

	"github.com/superfarm/superfarm/api"
)

// Adoption is what became of one entry of another vault.
type Adoption struct {
	Name string
	// Had says that this vault has one of that name, which is kept.
	Had bool
	Err error
}

// Adopt takes the entries of another vault, such as a backup's, with their
// bindings, and seals them with its own key. Each passes the checks that a new one does.
func (v *Vault) Adopt(other *Vault) (outcomes []Adoption, err error) {
	theirs, err := other.read()
	if err != nil || len(theirs) == 0 {
		return nil, err
	}
	err = v.change(func(all entries) error {
		for _, name := range slices.DeleteFunc(slices.Sorted(maps.Keys(theirs)), isChannel) {
			outcome := Adoption{Name: name, Had: all[name] != nil && all[name].damage == nil}
			if !outcome.Had {
				outcome.Err = all.adopt(theirs[name])
			}
			outcomes = append(outcomes, outcome)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return outcomes, nil
}

func (all entries) adopt(theirs *entry) error {
	if theirs.damage != nil {
		return invalid("it cannot be opened with the key that came with it")
	}
	e, err := newEntry(theirs.Name, theirs.Kind, theirs.bindings())
	if err != nil {
		return err
	}
	switch e.value, e.Updated = theirs.value, theirs.Updated; e.Kind {
	case api.SecretOrdinary:
		err = checkValue(e.value)
	case api.SecretModelKey:
		err = checkKey(e.Name, e.value)
	default:
		err = invalid("it is of a kind that this sf does not know")
	}
	if err != nil {
		return err
	}
	return all.put(e)
}

// Has reports whether there is an entry of a name.
func (v *Vault) Has(name string) bool { return v.look().entries[name] != nil }
