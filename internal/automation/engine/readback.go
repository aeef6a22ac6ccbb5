package engine

import (
	"context"
	"strings"
	"unicode"

	"github.com/superfarm/superfarm/internal/android/uitree"
)

// readBack checks that a field shows the text that was just typed into it:
// in place of its old text if it was cleared, or else at the end if we placed the cursor.
func (d *Driver) readBack(ctx context.Context, field *uitree.Node, t Typing, atEnd bool) error {
	text, replaced := t.Text, t.Clear
	if field.Password {
		return nil
	}
	if !field.Editable {
		d.Note("not read back: the element is not a text field")
		return nil
	}
	return d.AwaitScreen(ctx, func(tree *uitree.Tree) error {
		after := findAgain(field, tree)
		if after == nil {
			d.Note("not read back: the field has left the screen")
			return nil
		}
		switch compare(field.Text, after.Text, text, replaced) {
		case exact:
		case inserted:
			if atEnd {
				return failf(`the text went into the middle of the field's lines; replace them with "clear: true", or place the cursor and leave out "into"`)
			}
		case reformatted:
			if d.Scrub(text) != text {
				d.Hide(after.Text) // which is how the app will repeat it
			}
			d.Note("the field reformatted the text to %s", d.veil.field(after))
		case concealed:
			d.Note("not read back: the field hides its text")
		case differs:
			// One box of a code takes one character, and passes the focus on.
			if next := focusedField(tree); next != after && spreadOver(after, tree) == text {
				d.Note("the text was spread over several fields")
				return nil
			}
			if t.Lenient {
				d.Warn("%s: the field shows %s, which is not what was typed", d.place(d.current()), d.veil.field(after))
				return nil
			}
			return pendingf("the field shows %s, which is not what was typed; it may limit the length or the characters", d.veil.field(after))
		}
		return nil
	})
}

// verdict is how a field's text compares with what was typed.
type verdict int

const (
	differs verdict = iota
	exact
	inserted // whole, but not at the end
	reformatted
	concealed
)

// compare judges what a field shows after typed was added to before, or replaced it.
func compare(before, after, typed string, replaced bool) verdict {
	switch {
	case after == typed:
		return exact
	case after == before && !replaced:
		return differs
	case !replaced && strings.HasSuffix(after, typed):
		return exact
	case !replaced && strings.Contains(after, typed) && len(after) == len(before)+len(typed):
		return inserted
	case after != "" && strings.Trim(after, "•●*") == "":
		return concealed
	case !keeps(after, typed):
		return differs
	}
	// A field may add a prefix or complete a word, but what is left of the old
	// text shows that it was not cleared.
	head, tail, _ := strings.Cut(essence(after), essence(typed))
	if old := essence(before); replaced && (head != "" && strings.HasPrefix(old, head) || tail != "" && strings.HasSuffix(old, tail)) {
		return differs
	}
	return reformatted
}

// keeps reports whether shown has all of typed, as it would under a mask: the
// letters and digits in a row, in any case, and the other characters in their
// order. Between digits, a mask may put its own separators in place of ours.
func keeps(shown, typed string) bool {
	if !strings.Contains(essence(shown), essence(typed)) {
		return false
	}
	shown, typed = strings.ToLower(shown), strings.ToLower(typed)
	isNumber := !strings.ContainsFunc(typed, unicode.IsLetter)
	for i, c := range typed {
		if isNumber && (strings.ContainsRune(" ()", c) || i > 0 && strings.ContainsRune("-/", c)) {
			continue
		}
		var found bool
		if _, shown, found = strings.Cut(shown, string(c)); !found {
			return false
		}
	}
	return true
}

// essence returns the letters and digits of s, in lower case.
func essence(s string) string {
	return strings.Map(func(c rune) rune {
		if unicode.IsLetter(c) || unicode.IsDigit(c) {
			return unicode.ToLower(c)
		}
		return -1
	}, s)
}

// spreadOver joins the text of a field and of those that follow it on its line.
func spreadOver(first *uitree.Node, tree *uitree.Tree) string {
	var text strings.Builder
	for _, n := range tree.Nodes[first.N:] {
		if isField(n) && n.Bounds.Min.Y == first.Bounds.Min.Y && !isEmpty(n) {
			text.WriteString(n.Text)
		}
	}
	return text.String()
}
