package maestro

import (
	"strings"

	"github.com/superfarm/superfarm/internal/automation/maestro/selector"
)

// description is what the Driver and the report need to know of an action.
type description struct {
	// detail follows the command's name. It holds no text that is to be typed or stored.
	detail  string
	element *selector.Selector
	group   bool // it holds commands
	check   bool // it is an assertion
	passive bool // it cannot itself change the screen
}

func describe(a action) description {
	switch a := a.(type) {
	case tap:
		if a.byPoint() {
			return description{detail: a.point.text}
		}
		return description{detail: a.String(), element: a.Selector}
	case scrollUntil:
		return description{detail: a.element.String(), element: a.element}
	case copyText:
		return description{detail: a.from.String(), element: a.from, passive: true}
	case assertion:
		return description{detail: a.subject(), element: a.visible, check: true, passive: true}
	case assertScreenshot:
		return description{detail: a.path, check: true, passive: true}
	case assertDark:
		return description{check: true, passive: true}
	case runFlow:
		return description{detail: a.source + a.when.clause("when"), group: true, passive: true}
	case repeat:
		times := a.times.text + " times"
		if a.times.text == forEver {
			times = ""
		}
		return description{detail: times + a.while.clause("while"), group: true, passive: true}
	case retry:
		return description{detail: a.source, group: true, passive: true}
	case takeScreenshot:
		return description{detail: a.path, passive: true}
	case startRecording, stopRecording, setClipboard, setPermissions, clearKeychain:
		return description{passive: true}
	case launchApp:
		return description{detail: a.app}
	case openLink:
		return description{detail: a.link}
	case runScript:
		return description{detail: a.path + a.when.clause("when")}
	case pressKey:
		return description{detail: a.key.String()}
	}
	return description{}
}

// subject names what an assertion is about.
func (c condition) subject() string {
	switch {
	case c.script != nil:
		return *c.script
	case c.visible != nil:
		return c.visible.String()
	}
	return c.notVisible.String()
}

// clause words a condition, with a space before it, or returns "" if there is none.
func (c condition) clause(word string) string {
	var parts []string
	if c.script != nil {
		parts = append(parts, *c.script)
	} else if c.foreign {
		parts = append(parts, "not on Android")
	}
	if c.visible != nil {
		parts = append(parts, c.visible.String()+" is visible")
	}
	if c.notVisible != nil {
		parts = append(parts, c.notVisible.String()+" is not visible")
	}
	if parts == nil {
		return ""
	}
	return " " + word + " " + strings.Join(parts, " and ")
}
