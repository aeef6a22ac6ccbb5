package match

import (
	"slices"
	"strings"
)

// Why a node cannot be the element.
const (
	nothingLikeIt = "nothing on the screen is like it"
	otherScreen   = "this seems to be another screen"
	otherKind     = "what is most like it is another kind of element"
	otherRow      = "what is most like it belongs to another row"
	otherLabel    = "what is most like it has a label that means something else"
	fewerTwins    = "it was one of several lookalikes, and some of them have gone"
)

// objection returns why the node cannot be the element whatever its score, or "".
func (e *evidence) objection() string {
	switch {
	case !e.screenFits():
		return otherScreen
	case !e.kindFits():
		return otherKind
	case !e.rowFits() || !e.headingFits():
		return otherRow
	case !e.nameFits():
		return otherLabel
	case !e.twinsFit():
		return fewerTwins
	}
	return ""
}

// between reports whether both neighbours are as they were, and beside whether one is.
func (e *evidence) between() bool {
	return min(e.before, e.after) >= renumbered && max(e.before, e.after) == same
}
func (e *evidence) beside() bool { return max(e.before, e.after) == same }

// sameSlot reports whether the node is where the element was, in the layout and on the screen.
func (e *evidence) sameSlot() bool {
	return e.sameNode || e.want.Class == e.got.Class && e.ancestry >= 0.8 && (e.order >= 0.8 && e.place > 0.4 || e.place > 0.85)
}

func (e *evidence) screenFits() bool {
	s := e.scene
	switch {
	case len(e.want.Inside) == maxLabels && overlap(e.want.Inside, e.got.Inside) == 1 && e.sameSlot():
		return true // it brings its own landmarks
	case s.translated:
		return s.sameLayout || s.ids >= 0.5 || s.labels >= 0.3 || s.ids < 0 && e.ancestry == 1 && e.order == 1
	case s.labels < 0:
		return s.sameLayout || s.ids >= 0.5 || s.ids < 0 && (e.beside() || e.between() || e.sameSlot())
	case s.labels >= 0.6:
		return true
	case s.labels >= 0.3:
		return e.beside() || e.ownID || e.sameSlot() || e.distinct() || e.name == same && e.row == same
	}
	// A screen of content, such as an article, keeps only its ids.
	return e.ownID && s.ids >= 0.75 || s.labels > 0 && e.name == same && (e.between() || e.distinct() && (e.beside() || len(words(e.want.names()[0])) > 2))
}

// distinct reports whether the node has the element's label, and that is its own and no common one.
func (e *evidence) distinct() bool {
	w := e.want
	return e.name == same && w.Class == e.got.Class && len(w.Row) == 0 && w.Under == "" && w.Twin[1] == 0 && !commonplace(fold(w.names()[0]))
}

func (e *evidence) kindFits() bool {
	want, got := e.want, e.got
	if want.is(isEditable) != got.is(isEditable) || want.is(isPassword) != got.is(isPassword) && !e.ownID {
		return false
	}
	if e.ownID || e.sameNode {
		return true
	}
	// A label outweighs another id or class only if nothing else had it.
	byLabel := e.name == same && !want.is(isSharedLabel)
	if want.ID != "" && got.ID != "" && !e.sameID && !byLabel && (e.name != same || !e.sameSlot() || !e.between()) {
		return false
	}
	if want.is(isSharedLabel) && e.name == same && !want.labelled() && !slices.Contains(want.Inside, got.names()[0]) && !e.between() {
		return false
	}
	if want.Class == got.Class && want.labelled() == got.labelled() {
		// A chosen tab stops taking taps, but the page that a button opens is often headed by its name.
		headline := got.Box[1] < 12 && e.place < 0.8
		return want.is(isTappable) == got.is(isTappable) || e.distinct() && (got.is(isTappable) || !want.is(isListed) && e.scene.labels >= 0.3 && !headline) ||
			max(e.name, e.row) >= reworded && (e.beside() || e.ancestry >= 0.8 && e.sameSlot())
	}
	return byLabel && want.is(isTappable) == got.is(isTappable)
}

func (e *evidence) rowFits() bool {
	want := e.want
	switch {
	case len(want.Row) == 0:
		// What had nothing to know it by is not something that has.
		bare := len(want.names()) == 0 && want.ID == "" && want.Under == "" && !want.is(isContainer)
		return !bare || len(e.got.Row) == 0 || e.sameNode || e.place > 0.95
	case e.row == same:
		return true
	case e.scene.translated:
		return e.row != opposed && (e.row > unrelated || !e.knownOther(e.got.Row)) && e.translatedInPlace()
	case e.labelsCutOff():
		return true
	case want.is(isListed):
		// An amount or a time may head a row, and be edited.
		return e.row == renumbered && !strings.ContainsFunc(want.Row[0], isLetter) && e.name == same && !want.is(isTappable) && e.beside()
	case e.ownID || e.got.Under == want.Row[0] || overlap(want.Row, e.got.Row) > 0.6 && e.sameSlot():
		return true
	case want.is(isRepeated):
		return e.row > unrelated && e.sameSlot() && e.between()
	}
	return e.row != opposed && e.sameSlot() && (e.row > unrelated || e.between())
}

// headingFits lets a heading change, which is weaker evidence than a row, if all else stays.
func (e *evidence) headingFits() bool {
	want := e.want
	switch {
	case want.Under == "" || e.under == same || e.ownID || slices.Contains(e.got.Row, want.Under):
		return true
	case e.scene.translated:
		return e.translatedInPlace()
	case want.is(isListed):
		return e.sliver()
	}
	return e.sameSlot() && (e.sameNode || e.beside()) && e.got.Under != want.After
}

// twinsFit reports whether the node is not merely a lookalike that the element left behind.
func (e *evidence) twinsFit() bool {
	if e.want.Twin[1] <= max(e.got.Twin[1], 1) || e.want.is(isContainer) {
		return true
	}
	return e.name == same && e.between() || e.sliver()
}

// sliver reports whether the element showed too little of itself to have a
// label, and the node is in the very same place after the same one.
func (e *evidence) sliver() bool {
	return e.want.is(isCut) && len(e.want.names()) == 0 && e.sameSlot() && e.before == same && e.place > 0.9
}

// labelsCutOff reports whether the node is in the element's place, with its
// labels scrolled out of view. In a list it could be the next row moving in,
// unless the element was at the edge as well.
func (e *evidence) labelsCutOff() bool {
	got := e.got
	return got.is(isCut) && len(got.names()) == 0 && len(got.Row) == 0 && e.want.Class == got.Class && e.ancestry == 1 &&
		e.place > 0.4 && (e.want.is(isCut) || !e.want.is(isListed)) && e.beside()
}

func (e *evidence) nameFits() bool {
	want, got := e.want, e.got
	title := want.is(isTitle)
	switch {
	case e.name == same:
		return true
	case len(want.names()) == 0:
		return e.ownID || e.row == same && (len(got.names()) == 0 || e.sameSlot()) || e.sameSlot() ||
			want.is(isContainer) && (overlap(want.Inside, got.Inside) > 0 || e.place > 0.7) || want.is(isEditable) && e.beside()
	case len(got.names()) == 0:
		// A field that is filled in drops its placeholder.
		return e.ownID && !want.is(isListed) || (!title || want.is(isEditable)) && e.sameSlot() && e.between() || e.labelsCutOff()
	case title && e.name == opposed || !e.ownID && e.knownOther(got.names()):
		return false
	case e.scene.translated:
		return e.name >= reworded || e.translatedInPlace() && (!title || !e.dialogButton())
	case title && want.is(isListed) && len(want.Row) == 0:
		return e.name >= reworded && e.between() && !e.oneOfASeries()
	case e.ownID:
		return true
	case want.is(isContainer):
		return e.sameSlot()
	case title:
		return e.name > overlaps && (e.beside() || e.sameSlot()) && !e.oneOfASeries() || e.name == overlaps && e.sameSlot() && e.beside()
	case e.name > unrelated:
		return e.row == same || (e.beside() || e.sameSlot()) && !e.oneOfASeries()
	case !want.labelled():
		return e.sameSlot() && (overlap(want.Inside, got.Inside) > 0 || e.beside() || e.between())
	}
	// A value, such as a status, is known only by where it is.
	exactly := e.sameNode || e.ancestry == 1 && e.order == 1 && e.place > 0.8
	return want.is(isTappable) == got.is(isTappable) &&
		(e.sameSlot() && e.between() || exactly && (e.row == same || e.beside() && e.scene.labels >= 0.6))
}

// translatedInPlace reports whether a label that we cannot read is where the
// element's was. A list may have scrolled, so there the whole layout must be the same.
func (e *evidence) translatedInPlace() bool {
	if e.want.is(isListed) {
		return e.sameNode && e.place > 0.6
	}
	return e.ownID || e.sameSlot()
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
