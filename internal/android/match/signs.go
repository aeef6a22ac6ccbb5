package match

import (
	"slices"
	"strings"
)

// The signs that the rules are made of.

// between reports whether both neighbours are as they were, and beside whether one is.
func (e *evidence) between() bool {
	return min(e.before, e.after) >= renumbered && max(e.before, e.after) == same
}
func (e *evidence) beside() bool { return max(e.before, e.after) == same }

// sameSlot reports whether the node is where the element was, in the layout and on the screen.
func (e *evidence) sameSlot() bool {
	return e.sameNode || e.want.Class == e.got.Class && e.ancestry >= 0.8 && (e.order >= 0.8 && e.place > 0.4 || e.place > 0.85)
}

// placed reports whether anything about where the node lies is as it was.
func (e *evidence) placed() bool {
	return e.beside() || e.sameSlot() || e.row == same || e.under == same
}

func (e *evidence) samePath() bool { return e.ancestry == 1 && e.order == 1 }

// distinct reports whether the node has the element's label, and that is its own and no common one.
func (e *evidence) distinct() bool {
	w := e.want
	return e.name == same && w.Class == e.got.Class && len(w.Row) == 0 && w.Under == "" && w.Twin[1] == 0 && !commonplace(fold(w.names()[0]))
}

// captioned reports whether both are plain values that follow the same caption.
func (e *evidence) captioned() bool {
	want, got := e.want, e.got
	value := func(s *Signature) bool { return s.Text != "" && !lengthy(s.Text) && !s.is(isTitle) }
	return (e.before == same || e.before == reworded) && value(want) && value(got) && !want.is(isListed) &&
		want.Class == got.Class && e.size > 0.4 && e.scene.labels >= 0.3
}

// sliver reports whether the element showed too little of itself to have a
// label, and the node is in the very same place after the same one.
func (e *evidence) sliver() bool {
	return e.want.is(isCut) && len(e.want.names()) == 0 && e.sameSlot() && e.place > 0.9 &&
		(e.before == same || e.want.Twin[1] > 1 && e.want.Twin == e.got.Twin && e.want.Box == e.got.Box)
}

// labelsCutOff reports whether the node is in the element's place, with its
// labels scrolled out of view. In a list it could be the next row moving in,
// unless the element was at the edge as well.
func (e *evidence) labelsCutOff() bool {
	got := e.got
	return got.is(isCut) && len(got.names()) == 0 && len(got.Row) == 0 && e.want.Class == got.Class && e.ancestry == 1 &&
		e.place > 0.4 && (e.want.is(isCut) || !e.want.is(isListed)) && e.beside()
}

// translatedInPlace reports whether a label that we cannot read is where the
// element's was. A list may have scrolled, so there the whole layout must be
// the same, and the title translated too: else only its rows are in another language.
func (e *evidence) translatedInPlace() bool {
	if e.want.is(isListed) {
		return e.sameNode && e.place > 0.6 && !e.scene.sameTitle
	}
	return e.ownID || e.sameSlot()
}

// mistranslated reports whether the lexicon knows that one label is not the other's translation.
func (e *evidence) mistranslated() bool {
	old, now := e.want.names()[0], e.got.names()[0]
	return e.want.Language == "en" && mistranslates(now, old) || e.scene.language == "en" && mistranslates(old, now)
}

// dialogButton reports whether the element is a button that every dialog has, under any label.
func (e *evidence) dialogButton() bool {
	return e.want.ID != "" && stockID(e.want.ID) && e.want.Class == "Button"
}

// knownOther reports whether the first of some labels was something else's on the recorded screen.
func (e *evidence) knownOther(labels []string) bool {
	if len(labels) == 0 || slices.Contains(e.want.names(), labels[0]) {
		return false
	}
	return labels[0] == e.want.Before || labels[0] == e.want.After ||
		(e.want.is(isTitle) || e.scene.translated) && slices.Contains(e.want.Screen, labels[0])
}

// oneOfASeries reports whether the element was Item 7 among Item 6 and Item 8, where the number is the name.
func (e *evidence) oneOfASeries() bool {
	name := e.want.names()[0]
	return e.name == renumbered && slices.ContainsFunc(slices.Concat(e.want.Screen, []string{e.want.Before, e.want.After}),
		func(other string) bool { return kin(name, other) == renumbered })
}

// likely reports whether any one thing speaks for the node.
func (e *evidence) likely() bool {
	return e.beside() || e.ownID || e.sameSlot() || e.distinct() || e.row == same || e.captioned()
}

// unmistakable reports whether the node has labels that would hardly meet on another screen.
func (e *evidence) unmistakable() bool {
	return e.name == same && e.between() || e.distinct() && e.beside() ||
		e.name >= renumbered && lengthy(e.want.names()[0]) || e.row == same && lengthy(e.want.Row[0])
}

// frames reports whether the node is a part of what a screen of content, such
// as an article, keeps when all else changes: its ids, and its title.
func (e *evidence) frames() bool {
	return e.ownID && e.scene.ids >= 0.75 || e.distinct() && !e.want.is(isTappable) && e.want.Box[1] < headline && e.sameSlot()
}

// amountEdited reports whether a text's row is headed by a bare amount or time, and only that has changed.
func (e *evidence) amountEdited() bool {
	return e.row == renumbered && !strings.ContainsFunc(e.want.Row[0], isLetter) && e.name == same && !e.want.is(isTappable) && e.beside()
}
