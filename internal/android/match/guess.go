package match

import "slices"

// Doubt checks someone else's guess that an element is the one once called
// name. It returns why that is unsafe, or "". It is far more lenient than Find.
func Doubt(name string, guess Signature) string {
	name = clip(name)
	k := ruler(kin).closest(name, guess.names())
	switch {
	case k == opposed || len(guess.names()) == 0 && kin(name, guess.ID) == opposed:
		return "its label means something else"
	case k == renumbered && guess.is(isListed) || k < reworded && (guess.is(isListed) || guess.is(isSharedID)):
		return "it may be another row of a list"
	case guess.Twin[1] > 1 || guess.is(isListed) && len(guess.Row) > 0 && guess.is(isSharedLabel):
		return "it is one of several lookalikes"
	}
	return ""
}

// Name returns what the element is chiefly called: a label, or else its id.
func (s Signature) Name() string {
	return slices.Concat(s.names(), []string{s.ID})[0]
}

// InRow reports whether only its row tells the element from others like it.
func (s Signature) InRow() bool { return len(s.Row) > 0 && (s.is(isListed) || s.is(isRepeated)) }
