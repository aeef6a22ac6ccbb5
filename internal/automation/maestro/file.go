package maestro

import (
	"errors"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

// file is one flow: a header, and the commands after it.
type file struct {
	path, name, appID string
	tags              []string
	properties        map[string]string
	env               []entry

	onStart, commands, onComplete []*command

	size   int // of all its commands, with those of its sub-flows
	height int // of the longest chain of sub-flows below it
}

// entry is one line of a mapping whose keys are the user's.
type entry struct{ name, value string }

const example = `a Maestro flow is "appId: com.example.app", a line of ---, and then commands such as "- launchApp"`

func (l *loader) parse(r reading, data []byte) *file {
	f := &file{path: r.path, name: stem(r.path)}
	l.open = append(l.open, r.path)
	defer func() { l.open, l.parsed[r] = l.open[:len(l.open)-1], f }()
	p := &parser{loader: l, file: f, foreign: r.foreign}
	documents, ok := p.documents(data)
	for _, d := range yamldoc.Doubts(&yamldoc.Node{Kind: yamldoc.List, Items: documents}) {
		p.warn(&yamldoc.Node{Line: d.Line, Column: d.Column}, "%s", d.Message) // Maestro takes it as it is
	}
	switch {
	case !ok:
	case len(documents) == 0:
		p.problem(&yamldoc.Node{Line: 1, Column: 1}, "the flow is empty; %s", example)
	case documents[0].Kind != yamldoc.Map:
		p.problem(documents[0], "the header is missing; %s", example)
	case len(documents) == 1:
		p.problem(documents[0], "no commands follow this header; %s", example)
	default:
		p.header(documents[0])
		f.commands = p.commands(documents[1], "the part after ---")
		if len(documents) > 2 {
			p.problem(documents[2], "this would never run, as a second --- ends the flow; remove that line, or all from it on")
		}
	}
	return f
}

func (p *parser) documents(data []byte) ([]*yamldoc.Node, bool) {
	// The depth leaves room for commands and selectors both at their limit.
	documents, err := yamldoc.ParseForeign(data, yamldoc.Limits{Bytes: MaxBytes, Depth: 6 * maxNesting})
	if e, ok := errors.AsType[*yamldoc.Error](err); ok {
		p.problems = append(p.problems, api.Problem{File: p.file.path, Line: e.Line, Column: e.Column, Message: e.Message})
	}
	return documents, err == nil
}

func (p *parser) header(n *yamldoc.Node) {
	f, o := p.file, p.options(n, "the header")
	o.unknown = tolerateNew
	defer o.finish()
	if name := o.get("name"); name != nil {
		f.name, _ = p.scalar(name, "name")
	}
	switch url := o.get("url"); {
	case url == nil:
		f.appID = o.requiredText("appId")
	case len(p.open) == 1:
		p.problem(url, `a flow with "url" is for a web browser, which the farm does not have; for an app, write "appId"`)
		fallthrough
	default:
		f.appID = o.text("appId", url.Value)
	}
	f.tags = o.texts("tags")
	f.env = o.entries("env")
	for _, e := range o.entries("properties") {
		if f.properties == nil {
			f.properties = map[string]string{}
		}
		f.properties[e.name] = e.value
	}
	if engine := o.get("jsEngine"); engine != nil && engine.Value == "rhino" {
		p.refuse(engine, "jsEngine: rhino", "Maestro has removed that engine too; delete this line")
	}
	if source := o.get("androidWebViewHierarchy"); source != nil && source.Value == "devtools" {
		p.warn(source, "web views are read as Android describes them, not through DevTools, so some of their elements may not be found")
	}
	if hook := o.get("onFlowStart"); hook != nil {
		f.onStart = p.commands(hook, "onFlowStart")
	}
	if hook := o.get("onFlowComplete"); hook != nil {
		f.onComplete = p.commands(hook, "onFlowComplete")
	}
}
