package maestro

import (
	"math"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

type (
	launchApp struct {
		app         string
		clear, stop bool
		permissions []entry
		arguments   []argument
	}
	stopApp        struct{ app string }
	killApp        struct{ app string }
	clearState     struct{ app string }
	clearKeychain  struct{}
	setPermissions struct {
		app         string
		permissions []entry
	}
	openLink struct {
		link                string
		browser, autoVerify bool
	}
)

// argument is an extra of the launch's intent: a string, bool, int32, int64 or float64.
type argument struct {
	name  string
	value any
}

// app reads the app that a command is for, which by default is its file's.
func (o *options) app() string { return o.text("appId", o.file.appID) }

// appOrURL is app for the commands that take either word.
func (o *options) appOrURL() string { return o.text("appId", o.text("url", o.file.appID)) }

func readLaunch(o *options) action {
	a := launchApp{app: o.appOrURL(), clear: o.flag("clearState"), stop: fixedOr(o, "stopApp", truth, true), permissions: o.entries("permissions")}
	if o.get("permissions") == nil {
		a.permissions = []entry{{"all", "allow"}}
	}
	o.flag("clearKeychain")
	if arguments := o.get("arguments"); arguments != nil {
		if arguments.Kind != yamldoc.Map {
			o.problem(arguments, `arguments takes lines of "name: value", not %s`, arguments.Kind)
		}
		for _, f := range arguments.Fields {
			a.arguments = append(a.arguments, argument{f.Key.Value, o.typed(f.Value)})
		}
	}
	return a
}

// typed gives a value the type that YAML does. A list or a mapping becomes text, as Java prints it.
func (p *parser) typed(n *yamldoc.Node) any {
	if n.Kind == yamldoc.List || n.Kind == yamldoc.Map {
		return javaText(n)
	}
	text, _ := p.scalar(n, "an argument")
	if n.Quoted {
		return text
	}
	if lower := strings.ToLower(text); lower == "true" || lower == "false" {
		return lower == "true"
	}
	if value, err := strconv.ParseInt(text, 10, 64); err == nil {
		if value < math.MinInt32 || value > math.MaxInt32 {
			return value
		}
		return int32(value)
	}
	if value, ok := n.Float(); ok && strings.ContainsAny(text, ".eE") {
		return value
	}
	return text
}

func javaText(n *yamldoc.Node) string {
	var parts []string
	switch n.Kind {
	case yamldoc.List:
		for _, item := range n.Items {
			parts = append(parts, javaText(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case yamldoc.Map:
		for _, f := range n.Fields {
			parts = append(parts, f.Key.Value+"="+javaText(f.Value))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return n.Value
}

func readSetPermissions(o *options) action {
	o.required("permissions")
	return setPermissions{o.appOrURL(), o.entries("permissions")}
}

func readOpenLink(o *options) action {
	return openLink{o.requiredText("link"), o.flag("browser"), o.flag("autoVerify")}
}
