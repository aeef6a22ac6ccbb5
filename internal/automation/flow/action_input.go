package flow

import (
	"errors"
	"strings"

	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// Type types text into a field.
type Type struct {
	Text Text
	// Vault names the secret that is typed in place of Text, if the vault has it.
	Vault                string
	Into                 *Element // nil for the field that has the focus
	Clear, Enter, Secret bool
}

func readType(m mapping) Action {
	a := Type{Into: m.element("into"), Clear: m.flag("clear"), Enter: m.flag("enter"), Secret: m.flag("secret")}
	n := m.required("text", `text, as in "type: hello"; text that starts with # must be in quotes`)
	if n == nil {
		return a
	}
	if a.Vault = SecretNamed(n.Value); a.Vault != "" {
		a.Text, m.p.flow.typed = splitText(n.Value, false), append(m.p.flow.typed, m.p.reference(a.Vault, n))
		return a
	}
	a.Text = m.p.text(n, "text")
	m.p.pass(a.Text, true, a.Secret)
	m.p.checkTwice(n, a.Text, CheckTypable)
	return a
}

// CheckTypable is stricter than the device, which takes a line break for Enter:
// one at the end of a value would submit a form that nobody meant to submit.
func CheckTypable(text string) error {
	if strings.ContainsAny(text, "\n\t") {
		return errors.New(`a line break or a tab cannot be typed; use "enter: true" or "key: tab", and start a block of text with |- rather than |`)
	}
	return device.CheckTypable(text)
}

// The text is left out: until the step runs, nobody knows if it is a password.
func (a Type) summary(v Values) string {
	if a.Vault != "" {
		return "type the secret " + a.Vault + " into " + describeField(a.Into, v)
	}
	return "type into " + describeField(a.Into, v)
}

// Clear empties a field.
type Clear struct {
	Field *Element // nil for the field that has the focus
}

func readClear(m mapping) Action {
	if isNothing(m.get("clear")) {
		return Clear{}
	}
	return Clear{m.element("clear")}
}

func (a Clear) summary(v Values) string { return "clear " + describeField(a.Field, v) }

func describeField(e *Element, v Values) string {
	if e == nil {
		return "the focused field"
	}
	return e.Describe(v)
}

// isNothing reports whether an action has no value: it is followed by nothing, {} or true.
func isNothing(n *yamldoc.Node) bool {
	return n.Kind == yamldoc.Null || n.Kind == yamldoc.Map && len(n.Fields) == 0 || !n.Quoted && strings.EqualFold(n.Value, "true")
}

// Key presses a key, by its name or its code.
type Key struct{ Name Text }

func readKey(m mapping) Action {
	n := m.required("name", `a key's name, as in "key: enter"`)
	if n == nil {
		return Key{}
	}
	return Key{m.p.checkedText(n, "key", func(name string) error {
		_, err := device.ParseKey(name)
		return err
	})}
}

func (a Key) summary(v Values) string { return "press " + a.Name.Expand(v) }

// Home goes to the home screen.
type Home struct{}

func readHome(m mapping) Action {
	if n := m.get("home"); !isNothing(n) {
		m.p.problem(n, `home takes no value; write "- home"`)
	}
	return Home{}
}

func (Home) summary(Values) string { return "press home" }

const maxPresses = 5

// Back presses Back a number of times or, with Until, at most that many.
type Back struct {
	Presses int
	Until   Condition // may be nil
}

func readBack(m mapping) Action {
	a := Back{Presses: 1, Until: m.condition("until")}
	if a.Until != nil {
		a.Presses = maxPresses
	}
	a.Presses = m.whole("presses", a.Presses, 1, maxPresses)
	return a
}

func (a Back) summary(v Values) string {
	if a.Until != nil {
		return "press back until " + a.Until.Describe(v)
	}
	return "press back" + strings.Repeat(", back", a.Presses-1)
}
