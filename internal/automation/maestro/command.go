package maestro

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/platform/suggest"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// command is one item of a flow's list.
type command struct {
	action
	name         string
	file         string
	line, column int
	label        string
	optional     bool
}

// action is what a command does.
type action interface {
	play(context.Context, *player) error
}

// syntax says how a command is written.
type syntax struct {
	read func(*options) action
	// bare is set if the name alone will do.
	bare bool
	// short is the key that a single value after the name stands for.
	short   string
	unknown policy
	// refusal says why the command cannot be honoured.
	refusal string
}

const needsCloud = "it asks a model in Maestro's cloud; use assertVisible, assertScreenshot or copyTextFrom"

// syntaxes holds every command of Maestro's. It is filled in init, as commands hold commands.
var syntaxes map[string]syntax

func init() {
	syntaxes = map[string]syntax{
		"launchApp":      {read: readLaunch, bare: true, short: "appId"},
		"stopApp":        {read: func(o *options) action { return stopApp{o.app()} }, bare: true, short: "appId"},
		"killApp":        {read: func(o *options) action { return killApp{o.app()} }, bare: true, short: "appId"},
		"clearState":     {read: func(o *options) action { return clearState{o.app()} }, bare: true, short: "appId"},
		"clearKeychain":  {read: always(clearKeychain{}), bare: true},
		"setPermissions": {read: readSetPermissions},
		"openLink":       {read: readOpenLink, short: "link"},

		"tapOn":              {read: readTap, short: "text"},
		"doubleTapOn":        {read: readTap, short: "text"},
		"longPressOn":        {read: readTap, short: "text"},
		"swipe":              {read: readSwipe, unknown: tolerate},
		"scroll":             {read: readScroll, bare: true},
		"scrollUntilVisible": {read: readScrollUntil},

		"inputText":              {read: func(o *options) action { return inputText{o.requiredText("text")} }, short: "text", unknown: tolerate},
		"inputRandomText":        {read: readRandom("text.text"), bare: true, short: "length"},
		"inputRandomNumber":      {read: readRandom("number.randomNumber"), bare: true, short: "length"},
		"inputRandomEmail":       {read: always(inputRandom{kind: "internet.emailAddress"}), bare: true},
		"inputRandomPersonName":  {read: always(inputRandom{kind: "name.fullName"}), bare: true},
		"inputRandomCityName":    {read: always(inputRandom{kind: "address.cityName"}), bare: true},
		"inputRandomCountryName": {read: always(inputRandom{kind: "address.country"}), bare: true},
		"inputRandomColorName":   {read: always(inputRandom{kind: "color.name"}), bare: true},
		"eraseText":              {read: readErase, bare: true, short: "charactersToErase"},
		"copyTextFrom":           {read: func(o *options) action { return copyText{o.target().Selector} }, short: "text"},
		"setClipboard":           {read: func(o *options) action { return setClipboard{o.requiredText("text")} }, short: "text"},
		"pasteText":              {read: always(pasteText{}), bare: true},
		"pressKey":               {read: readKey, short: "key"},
		"back":                   {read: always(back), bare: true},
		"hideKeyboard":           {read: always(hideKeyboard{}), bare: true},

		"assertVisible":         {read: readAssertVisible, short: "text"},
		"assertNotVisible":      {read: readAssertNotVisible, short: "text"},
		"assertTrue":            {read: readAssertTrue, short: "condition", unknown: tolerate},
		"extendedWaitUntil":     {read: readWait},
		"waitForAnimationToEnd": {read: readAnimation, bare: true},

		"takeScreenshot":   {read: readTakeScreenshot, short: "path"},
		"assertScreenshot": {read: readAssertScreenshot, short: "path"},
		"startRecording":   {read: func(o *options) action { return startRecording{o.requiredText("path")} }, short: "path"},
		"stopRecording":    {read: always(stopRecording{}), bare: true},

		"setLocation":        {read: readLocation},
		"travel":             {read: readTravel},
		"setOrientation":     {read: readOrientation, short: "orientation", unknown: tolerate},
		"setAirplaneMode":    {read: readMode(airplaneMode), short: "value", unknown: tolerate},
		"toggleAirplaneMode": {read: always(toggleMode{airplaneMode}), bare: true},
		"setDarkMode":        {read: readMode(darkMode), short: "value", unknown: tolerate},
		"toggleDarkMode":     {read: always(toggleMode{darkMode}), bare: true},
		"assertDarkMode":     {read: always(assertDark(true)), bare: true},
		"assertLightMode":    {read: always(assertDark(false)), bare: true},
		"addMedia":           {read: readMedia, short: "files"},

		"runFlow":    {read: readRunFlow, short: "file"},
		"repeat":     {read: readRepeat},
		"retry":      {read: readRetry},
		"runScript":  {read: readRunScript, short: "file"},
		"evalScript": {read: func(o *options) action { return evalScript{o.requiredText("script")} }, short: "script", unknown: tolerate},

		"assertWithAI":          {refusal: needsCloud},
		"assertNoDefectsWithAI": {refusal: needsCloud},
		"extractTextWithAI":     {refusal: needsCloud},
	}
}

func always(a action) func(*options) action { return func(*options) action { return a } }

// oldActions are the commands that may also be written "action: NAME".
var oldActions = map[string]string{
	"back": "back", "hideKeyboard": "hideKeyboard", "scroll": "scroll", "clearKeychain": "clearKeychain", "pasteText": "pasteText",
}

func (p *parser) commands(n *yamldoc.Node, what string) (commands []*command) {
	if n.Kind != yamldoc.List {
		p.problem(n, `%s takes a list of commands, not %s; start each with "- "`, what, n.Kind)
		return nil
	}
	if p.depth++; p.depth > maxNesting {
		p.problem(n, "commands are nested too deeply here: the limit is %d levels; move some to a sub-flow", maxNesting)
	} else {
		for _, item := range n.Items {
			if p.count(item, 1); p.file.size > maxCommands {
				break
			}
			if c := p.command(item); c != nil {
				commands = append(commands, c)
			}
		}
	}
	p.depth--
	return commands
}

func (p *parser) command(n *yamldoc.Node) *command {
	key, value := n, (*yamldoc.Node)(nil)
	if len(n.Fields) > 0 {
		key, value = n.Fields[0].Key, n.Fields[0].Value
	}
	name := key.Value
	switch {
	case key.Kind != yamldoc.Scalar:
		p.problem(n, `this is %s, not a command; write one such as "- tapOn: Save"`, n.Kind)
		return nil
	case len(n.Fields) > 1:
		second := n.Fields[1].Key
		p.problem(second, `%.40q is beside %.40q; indent it further if it is an option, or start it with "- " if it is a command`, second.Value, name)
		return nil
	case name == "hide keyboard":
		name = "hideKeyboard"
	case name == "action" && value != nil:
		if name, value = readNode(p, value, name, oneOf(oldActions)), nil; name == "" {
			return nil
		}
	}
	s, ok := syntaxes[name]
	switch {
	case !ok:
		p.problem(key, "%.40q is not a Maestro command%s", name, commandHint(name))
		return nil
	case s.refusal != "":
		p.refuse(key, name, s.refusal)
		return nil
	case value == nil || value.Kind == yamldoc.Null:
		if !s.bare && s.short != "" {
			p.problem(key, `%s needs its %s, as in "%[1]s: …"; put it in quotes if it starts with #`, name, s.short)
			return nil
		}
		value = &yamldoc.Node{Kind: yamldoc.Map, Line: key.Line, Column: key.Column}
	case value.Kind != yamldoc.Map && s.short != "":
		field := yamldoc.Field{Key: &yamldoc.Node{Value: s.short}, Value: value}
		value = &yamldoc.Node{Kind: yamldoc.Map, Line: value.Line, Column: value.Column, Fields: []yamldoc.Field{field}}
	}
	o := p.options(value, name)
	o.unknown = s.unknown
	defer o.finish()
	c := &command{action: s.read(o), name: name, file: p.file.path, line: key.Line, column: key.Column}
	c.label = o.text("label", "")
	c.optional = o.flag("optional") || optionalWithin(name, value)
	return c
}

func commandHint(name string) string {
	if word, _, ok := strings.Cut(name, ":"); ok && syntaxes[word].read != nil {
		return "; put a space after the colon"
	}
	if name == "openBrowser" {
		return `; write openLink with "browser: true"`
	}
	return cmp.Or(suggest.Hint(name, slices.Sorted(maps.Keys(syntaxes))), "; docs/maestro.md lists them")
}

// optionalWithin reports whether the element that a command is about says
// "optional", which then holds for the command.
func optionalWithin(name string, n *yamldoc.Node) bool {
	var element *yamldoc.Node
	switch name {
	case "swipe":
		element = n.Get("from")
	case "scrollUntilVisible":
		element = n.Get("element")
	case "extendedWaitUntil":
		element = cmp.Or(n.Get("visible"), n.Get("notVisible"))
	}
	if element == nil || element.Get("optional") == nil {
		return false
	}
	optional, _ := element.Get("optional").Bool()
	return optional
}
