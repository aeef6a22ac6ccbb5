package recorded

import "strings"

// inferHints decides, for each field, whether its recorded text is its hint or
// what it holds: Android reports an empty field's hint as its text, and most
// recordings do not say which it was.
//
// A text is taken for content if it was typed, if it has a digit or a path in
// it, if it is long or has no small letters, or if the app shows it as a
// label on another screen.
func inferHints(screens []*screen, steps []step) {
	typed := map[string]bool{}
	for _, s := range steps {
		typed[s.Text] = true
	}
	labels := map[string]bool{}
	for _, s := range screens {
		// A label beside a field may be its floating hint.
		inField := map[string]bool{}
		eachField([]*screen{s}, func(n *node) { inField[n.Text] = true })
		for _, n := range s.Views {
			if !inField[n.Text] {
				labels[n.Text] = true
			}
		}
	}
	hints := map[string]string{} // by the field's id
	eachField(screens, func(n *node) {
		content := typed[n.Text] || labels[n.Text] || len(n.Text) > 60 || strings.ContainsAny(n.Text, "0123456789/•") || n.Text == strings.ToUpper(n.Text)
		if n.Hint == "" && !content {
			n.Hint = n.Text
		}
		if n.Hint == n.Text {
			n.Text = ""
		}
		if n.Hint != "" && n.ID != "" {
			hints[n.ID] = n.Hint
		}
	})
	eachField(screens, func(n *node) {
		if n.Hint == "" && n.Text != "" {
			n.Hint = hints[n.ID]
		}
	})
}

func eachField(screens []*screen, do func(*node)) {
	for _, s := range screens {
		for i := range s.Views {
			if s.Views[i].Field {
				do(&s.Views[i])
			}
		}
	}
}
