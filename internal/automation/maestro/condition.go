package maestro

import (
	"context"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/maestro/selector"
)

// condition holds if all its parts do. The zero value always holds.
type condition struct {
	// foreign is set if it asks for another platform.
	foreign             bool
	script              *string
	visible, notVisible *selector.Selector
}

type assertion struct {
	condition
	timeout late[time.Duration]
}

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

func (a assertion) play(ctx context.Context, p *player) error {
	e := p.evaluator(ctx)
	timeout := a.timeout.value(e)
	if e.err != nil {
		return e.err
	}
	return p.require(ctx, a.condition, timeout)
}

// holds asks a condition of runFlow, runScript or repeat. A dry run takes all to hold that can.
func (p *player) holds(ctx context.Context, c condition) (bool, error) {
	if c.foreign || p.DryRun() {
		return !c.foreign, nil
	}
	err := p.require(ctx, c, optionalTime)
	if engine.IsAbsent(err) {
		return false, nil
	}
	return err == nil, err
}

// require waits for a condition to hold.
func (p *player) require(ctx context.Context, c condition, timeout time.Duration) error {
	e := p.evaluator(ctx)
	visible, notVisible, value := e.selector(c.visible), e.selector(c.notVisible), "true"
	if c.script != nil {
		value = e.asked(*c.script)
	}
	switch {
	case e.err != nil:
		return e.err
	case isFalse(value):
		return engine.Missf("it is %q", value)
	case visible != nil:
		err := p.watch(ctx, p.left(timeout), func(tree *uitree.Tree) error {
			_, err := mustMatch(visible, tree)
			return err
		})
		if err != nil {
			return err
		}
	}
	if notVisible == nil {
		return nil
	}
	return p.watch(ctx, p.left(timeout), func(tree *uitree.Tree) error {
		n, err := match(notVisible, tree)
		if n != nil {
			return engine.Missf("%s is still on screen", notVisible)
		}
		return err
	})
}

func isFalse(value string) bool {
	value = strings.TrimSpace(value)
	number, err := strconv.ParseFloat(value, 64)
	return value == "" || strings.EqualFold(value, "false") || value == "undefined" || value == "null" || err == nil && number == 0
}
