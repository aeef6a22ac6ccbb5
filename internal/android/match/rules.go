package match

import "slices"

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
		return e.translatedScreenFits()
	case s.labels < 0:
		return s.sameLayout || s.ids >= 0.5 || s.ids < 0 && (e.beside() || e.sameSlot())
	case s.labels >= 0.6, s.labels >= 0.5 && s.sameTitle && e.name == same:
		return true
	}
	return s.labels >= 0.3 && e.likely() || s.labels > 0 && e.unmistakable() || e.frames()
}

func (e *evidence) translatedScreenFits() bool {
	s := e.scene
	if s.sameLayout || s.ids >= 0.5 || s.labels >= 0.3 {
		return true
	}
	return s.ids > 0 && (e.ownID || e.name >= reworded) || s.ids < 0 && e.samePath()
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
	if want.is(isSharedLabel) && e.name == same && e.namesake() {
		return false
	}
	// A flow finds an element without an id by its label, whatever its class. If
	// it comes to the matcher, the class is all that is left of it.
	if want.ID == "" && want.Class != got.Class {
		return false
	}
	if want.Class != got.Class || want.labelled() != got.labelled() {
		return byLabel && want.is(isTappable) == got.is(isTappable)
	}
	return e.useFits()
}

// namesake reports whether the node is just another thing with the element's label.
func (e *evidence) namesake() bool {
	// "Drive" is not "Drive, Copy to clipboard".
	if !e.want.labelled() && !slices.Contains(e.want.Inside, e.got.names()[0]) && !e.between() {
		return true
	}
	return !e.sameID && !e.placed() // nor is a page's title the tab of that name
}

// useFits says when an element may have begun or ceased to take taps.
func (e *evidence) useFits() bool {
	want, got := e.want, e.got
	switch {
	case want.is(isTappable) == got.is(isTappable) || e.captioned():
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
		return !want.bare() || len(e.got.Row) == 0 || e.sameNode || e.place > 0.95
	case e.row == same:
		return true
	case e.scene.translated:
		return e.row != opposed && (e.row > unrelated || !e.knownOther(e.got.Row)) && e.translatedInPlace()
	case e.labelsCutOff() || e.captioned() && want.Row[0] == want.Before:
		return true
	case want.is(isListed):
		return e.amountEdited()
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
		return e.namelessFits()
	case len(got.names()) == 0:
		return e.lostNameFits()
	case title && e.name == opposed || !e.ownID && e.knownOther(got.names()):
		return false
	case e.scene.translated:
		return e.translationFits()
	case title && want.is(isListed) && len(want.Row) == 0:
		return e.name >= reworded && e.between() && !e.oneOfASeries()
	case e.ownID:
		return true
	case want.is(isContainer):
		return e.sameSlot()
	case title:
		return e.newTitleFits()
	}
	return e.newValueFits()
}

func (e *evidence) namelessFits() bool {
	want := e.want
	switch {
	case e.ownID || e.sameSlot() || e.labelsCutOff() || e.row == same && len(e.got.names()) == 0:
		return true
	case want.is(isContainer):
		return overlap(want.Inside, e.got.Inside) > 0 || e.place > 0.7
	}
	return want.is(isEditable) && e.beside()
}

func (e *evidence) lostNameFits() bool {
	want := e.want
	optional := !want.is(isTitle) || want.is(isEditable) // a field that is filled in drops its placeholder
	return e.ownID && !want.is(isListed) || optional && e.sameSlot() && e.between() || e.labelsCutOff()
}

func (e *evidence) translationFits() bool {
	if e.name >= reworded {
		return true
	}
	return e.translatedInPlace() && (!e.want.is(isTitle) || e.ownID || !e.dialogButton() && !e.mistranslated())
}

// newTitleFits is for a control that has no id of its own to vouch for a new label.
func (e *evidence) newTitleFits() bool {
	if e.name <= overlaps {
		return e.name == overlaps && e.sameSlot() && e.beside()
	}
	return (e.beside() || e.sameSlot() || e.name == renumbered && lengthy(e.want.names()[0])) && !e.oneOfASeries()
}

// newValueFits is for a text such as a status, which may be known only by where it is.
func (e *evidence) newValueFits() bool {
	want, got := e.want, e.got
	switch {
	case e.name > unrelated:
		return e.row == same || (e.beside() || e.sameSlot()) && !e.oneOfASeries()
	case !want.labelled():
		return e.sameSlot() && (overlap(want.Inside, got.Inside) > 0 || e.between())
	case e.captioned():
		return true
	case want.is(isTappable) != got.is(isTappable) || got.is(isTitle):
		return false
	}
	// What comes before a value says what it is of. After another heading it is another page's.
	exactly := e.sameNode || e.samePath() && e.place > 0.8
	return e.sameSlot() && e.between() || exactly && (e.row == same || e.before > unrelated && e.beside() && e.scene.labels >= 0.6)
}
