package maestro

import (
	"regexp"
	"time"

	"github.com/superfarm/superfarm/internal/automation/maestro/selector"
)

// condition holds if all its parts do. The zero value always holds.
type condition struct {
	// foreign is set if it asks for another platform.
	foreign             bool
	script              *string
	visible, notVisible *selector.Selector
}

type (
	assertion struct {
		condition
		timeout late[time.Duration]
	}
	waitForAnimation struct{ timeout late[time.Duration] }
)

var (
	readPlatform = oneOf(map[string]string{"Android": "android", "iOS": "ios", "Web": "web"})
	// otherPlatform knows the scripts that do no more than "platform" does.
	otherPlatform = regexp.MustCompile(`^\s*\$\{\s*maestro\.platform\s*(?:===?\s*["'](?:ios|web)["']|!==?\s*["']android["'])\s*}\s*$`)

	usualWait = late[time.Duration]{"timeout", "17000", millis}
)

// condition reads the option key.
func (o *options) condition(key string) (c condition) {
	n := o.get(key)
	if n == nil {
		return c
	}
	when := o.options(n, key)
	defer when.finish()
	c.foreign = fixedOr(when, "platform", readPlatform, "android") != "android"
	if when.get("true") != nil {
		c.script = new(when.text("true", ""))
		c.foreign = c.foreign || otherPlatform.MatchString(*c.script)
	}
	defer o.under(c)()
	c.visible, c.notVisible = when.selector("visible"), when.selector("notVisible")
	when.text("label", "")
	when.flag("optional")
	return c
}

// under makes what is read next depend on c, until leave is called.
func (p *parser) under(c condition) (leave func()) {
	was := p.foreign
	p.foreign = was || c.foreign
	return func() { p.foreign = was }
}

func readAssertVisible(o *options) action {
	return assertion{condition{visible: o.target().Selector}, usualWait}
}

func readAssertNotVisible(o *options) action {
	return assertion{condition{notVisible: o.target().Selector}, usualWait}
}

func readAssertTrue(o *options) action {
	return assertion{condition{script: new(o.requiredText("condition"))}, usualWait}
}

func readWait(o *options) action {
	if o.get("visible") == nil && o.get("notVisible") == nil {
		o.lack(`"visible" or "notVisible"`)
	}
	return assertion{condition{visible: o.selector("visible"), notVisible: o.selector("notVisible")}, lateOr(o, "timeout", millis, usualWait.text)}
}

func readAnimation(o *options) action {
	return waitForAnimation{lateOr(o, "timeout", millis, "15000")}
}
