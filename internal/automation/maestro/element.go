package maestro

import (
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/automation/maestro/selector"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// target is a selector with the options of a tap, which Maestro takes in any selector.
type target struct {
	*selector.Selector
	point  *late[point]
	repeat int
	delay  time.Duration // between repeated taps; negative for the usual
	settle time.Duration
	retry  bool
}

const (
	defaultSettle = 2 * time.Second
	maxSettle     = 30 * time.Second
	maxTaps       = 1000
)

var readTrait = oneOf(map[string]selector.Trait{"text": selector.HasText, "long-text": selector.LongText, "long_text": selector.LongText, "square": selector.Square})

// target reads the options themselves as a selector.
func (o *options) target() target { return o.targetAt(1) }

func (o *options) targetAt(depth int) target {
	s := &selector.Selector{
		Text: o.pattern("text"), ID: o.pattern("id"),
		Width: fixed(o, "width", anyWhole), Height: fixed(o, "height", anyWhole), Tolerance: fixedOr(o, "tolerance", anyWhole, 0),
		Enabled: fixed(o, "enabled", truth), Selected: fixed(o, "selected", truth), Checked: fixed(o, "checked", truth), Focused: fixed(o, "focused", truth),
		Traits: fixedOr(o, "traits", readTraits, nil),
	}
	if o.get("index") != nil {
		s.Index = new(lateOr(o, "index", anyWhole, "").text)
	}
	s.Relate(func(key string) *selector.Selector { return o.element(o.get(key), key, depth+1).Selector })
	for _, item := range o.list("containsDescendants") {
		s.ContainsDescendants = append(s.ContainsDescendants, o.element(item, "containsDescendants", depth+1).Selector)
	}
	if css := o.get("css"); css != nil {
		o.refuse(css, "css", "it selects in a web browser; use text or id")
	}
	t := target{
		Selector: s, repeat: max(fixedOr(o, "repeat", whole(-maxTaps, maxTaps), 1), 1),
		delay: fixedOr(o, "delay", millis, -1), settle: o.settle(), retry: o.flag("retryTapIfNoChange"),
	}
	if o.get("point") != nil {
		t.point = new(lateOr(o, "point", readPoint, ""))
	}
	o.flag("waitUntilVisible") // as every tap does
	o.text("start", "")        // Maestro takes these two, and uses neither
	o.text("end", "")
	return t
}

// element reads a selector that is an option's value. It has no Selector if n is nil.
func (p *parser) element(n *yamldoc.Node, key string, depth int) target {
	switch {
	case n == nil:
		return target{}
	case depth > maxNesting:
		p.problem(n, "selectors are nested too deeply here: the limit is %d levels", maxNesting)
		return target{}
	case n.Kind != yamldoc.Map:
		return target{Selector: &selector.Selector{Text: p.pattern(n, key)}}
	}
	o := p.options(n, key)
	defer o.finish()
	t := o.targetAt(depth)
	o.text("label", "")
	o.flag("optional")
	return t
}

// selector reads the option key as a selector, or returns nil if it is absent.
func (o *options) selector(key string) *selector.Selector {
	return o.element(o.get(key), key, 1).Selector
}

// pattern takes a key without a value for a mistake: it would match anything.
func (o *options) pattern(key string) *string {
	if n := o.raw(key); n != nil {
		return o.parser.pattern(n, key)
	}
	return nil
}

func (p *parser) pattern(n *yamldoc.Node, key string) *string {
	text, _ := p.scalar(n, key)
	if len(text) > selector.MaxPattern {
		p.problem(n, "%s is too long: the limit is %d bytes; match its start, and .* for the rest", key, selector.MaxPattern)
	}
	return &text
}

func readTraits(text string) (traits []selector.Trait, _ error) {
	for word := range strings.FieldsSeq(text) {
		trait, err := readTrait(word)
		if err != nil {
			return nil, err
		}
		traits = append(traits, trait)
	}
	return traits, nil
}

// settle reads how long the screen may take to answer a tap. After a swipe the Driver knows better.
func (o *options) settle() time.Duration {
	return min(max(fixedOr(o, "waitToSettleTimeoutMs", millis, defaultSettle), 0), maxSettle)
}
