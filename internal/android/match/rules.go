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

// headline is how far down a screen its title lies, in hundredths.
const headline = 12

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

// screenFits asks the more of the node, the fewer landmarks are left.
func (e *evidence) screenFits() bool {
	s := e.scene
	switch {
	case len(e.want.Inside) == maxLabels && overlap(e.want.Inside, e.got.Inside) == 1 && e.sameSlot():
		return true // it brings its own landmarks
	case s.translated:
		return s.sameLayout || s.ids >= 0.5 || s.labels >= 0.3 ||
			s.ids > 0 && (e.ownID || e.name >= reworded) || s.ids < 0 && e.samePath()
	case s.labels < 0:
		return s.sameLayout || s.ids >= 0.5 || s.ids < 0 && (e.beside() || e.between() || e.sameSlot())
	case s.labels >= 0.6, s.labels >= 0.5 && s.sameTitle && e.name == same:
		return true
	case s.labels >= 0.3 && (e.beside() || e.ownID || e.sameSlot() || e.distinct() || e.row == same || e.captioned()):
		return true
	}
	// A screen of content, such as an article, keeps only its ids and its title.
	if e.ownID && s.ids >= 0.75 || e.distinct() && !e.want.is(isTappable) && e.want.Box[1] < headline && e.sameSlot() {
		return true
	}
	return s.labels > 0 && (e.name == same && e.between() || e.distinct() && e.beside() ||
		e.name >= renumbered && lengthy(e.want.names()[0]) || e.row == same && lengthy(e.want.Row[0]))
}

// kindFits keeps a field, a button and a heading from being taken for each other.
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
	// "Drive" is not "Drive, Copy to clipboard".
	if want.is(isSharedLabel) && e.name == same && !want.labelled() && !slices.Contains(want.Inside, got.names()[0]) && !e.between() {
		return false
	}
	sameUse := want.is(isTappable) == got.is(isTappable)
	switch {
	case want.Class != got.Class || want.labelled() != got.labelled():
		return byLabel && sameUse
	case sameUse || e.captioned():
		return true
	case max(e.name, e.row) >= reworded && (e.beside() || e.ancestry >= 0.8 && e.sameSlot()):
		return true // a chosen tab stops taking taps
	}
	// The page that a button opens is often headed by its name.
	heads := got.Box[1] < headline && e.place < 0.8
	return e.distinct() && (got.is(isTappable) || !want.is(isListed) && e.scene.labels >= 0.3 && !heads)
}

// rowFits keeps one row's button from being taken for the next one's.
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
	case e.labelsCutOff() || e.captioned() && want.Row[0] == want.Before:
		return true
	case want.is(isListed):
		// An amount or a time may head a row, and be edited.
		return e.row == renumbered && !strings.ContainsFunc(want.Row[0], isLetter) && e.name == same && !want.is(isTappable) && e.beside()
	case e.ownID || overlap(want.Row, e.got.Row) > 0.6 && e.sameSlot():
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
	case want.Under == "" || e.under == same || e.ownID || e.captioned() && want.Under == want.Before:
		return true
	case e.scene.translated:
		return e.translatedInPlace()
	case want.is(isListed):
		return e.sliver()
	case want.is(isEditable) && slices.Contains(want.Screen, e.got.Under):
		return false // that is another field's caption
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

// nameFits says how far a label may change: a row's hardly, a control's a little, a value's wholly.
func (e *evidence) nameFits() bool {
	want, got := e.want, e.got
	title := want.is(isTitle)
	switch {
	case e.name == same:
		return true
	case len(want.names()) == 0:
		return e.ownID || e.labelsCutOff() || e.row == same && (len(got.names()) == 0 || e.sameSlot()) || e.sameSlot() ||
			want.is(isContainer) && (overlap(want.Inside, got.Inside) > 0 || e.place > 0.7) || want.is(isEditable) && e.beside()
	case len(got.names()) == 0:
		// A field that is filled in drops its placeholder.
		return e.ownID && !want.is(isListed) || (!title || want.is(isEditable)) && e.sameSlot() && e.between() || e.labelsCutOff()
	case title && e.name == opposed || !e.ownID && e.knownOther(got.names()):
		return false
	case e.scene.translated:
		return e.name >= reworded || e.translatedInPlace() && (!title || e.ownID || !e.dialogButton() && !e.mistranslated())
	case title && want.is(isListed) && len(want.Row) == 0:
		return e.name >= reworded && e.between() && !e.oneOfASeries()
	case e.ownID:
		return true
	case want.is(isContainer):
		return e.sameSlot()
	case title:
		return e.name > overlaps && (e.beside() || e.sameSlot() || e.name == renumbered && lengthy(want.names()[0])) && !e.oneOfASeries() ||
			e.name == overlaps && e.sameSlot() && e.beside()
	case e.name > unrelated:
		return e.row == same || (e.beside() || e.sameSlot()) && !e.oneOfASeries()
	case !want.labelled():
		return e.sameSlot() && (overlap(want.Inside, got.Inside) > 0 || e.beside() || e.between())
	}
	// A value, such as a status, is known only by where it is.
	exactly := e.sameNode || e.samePath() && e.place > 0.8
	return e.captioned() || want.is(isTappable) == got.is(isTappable) && !got.is(isTitle) &&
		(e.sameSlot() && e.between() || exactly && (e.row == same || e.beside() && e.scene.labels >= 0.6))
}
