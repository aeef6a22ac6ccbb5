package maestro

import (
	"context"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/tweak"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/platform/yamldoc"
)

type (
	launchApp struct {
		app         string
		clear, stop bool
		permissions permissions
		arguments   []tweak.Extra
	}
	stopApp        struct{ app string }
	killApp        struct{ app string }
	clearState     struct{ app string }
	clearKeychain  struct{}
	setPermissions struct {
		app         string
		permissions permissions
	}
)

// app reads the app that a command is for, which by default is its file's.
func (o *options) app() string { return o.text("appId", o.file.appID) }

// appOrURL is app for the commands that take either word.
func (o *options) appOrURL() string { return o.text("appId", o.text("url", o.file.appID)) }

func readLaunch(o *options) action {
	a := launchApp{app: o.appOrURL(), clear: o.flag("clearState"), stop: fixedOr(o, "stopApp", truth, true), permissions: o.permissions()}
	if o.get("permissions") == nil {
		a.permissions = allowAll
	}
	o.flag("clearKeychain")
	if arguments := o.get("arguments"); arguments != nil {
		if arguments.Kind != yamldoc.Map {
			o.problem(arguments, `arguments takes lines of "name: value", not %s`, arguments.Kind)
		}
		for _, f := range arguments.Fields {
			a.arguments = append(a.arguments, tweak.Extra{Name: f.Key.Value, Value: o.typed(f.Value)})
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
	return setPermissions{o.appOrURL(), o.permissions()}
}

// app evaluates the name of an app.
func (p *player) app(ctx context.Context, written string) (string, error) {
	e := p.evaluator(ctx)
	app := e.text(written)
	switch {
	case e.err != nil:
		return "", e.err
	case app == "undefined" && isScripted(written):
		return "", engine.Faultyf("the appId %s has no value; give it one with --var NAME=VALUE", written)
	}
	return app, device.CheckPackage(app)
}

func (a launchApp) play(ctx context.Context, p *player) error {
	app, err := p.app(ctx, a.app)
	if err != nil {
		return err
	}
	e := p.evaluator(ctx)
	extras := slices.Clone(a.arguments)
	for i, extra := range extras {
		extras[i].Name = e.text(extra.Name)
		if text, ok := extra.Value.(string); ok {
			extras[i].Value = e.private(text)
		}
	}
	if err = e.err; err == nil && (a.stop || a.clear) {
		err = p.StopApp(ctx, app)
	}
	if err == nil && a.clear {
		err = p.clear(ctx, app)
	}
	if err == nil {
		err = p.setPermissions(ctx, app, a.permissions)
	}
	if err != nil {
		return err
	}
	return p.LaunchBy(ctx, app, func() error { return tweak.Launch(ctx, p.Device, app, extras) })
}

func (p *player) clear(ctx context.Context, app string) error {
	return p.Command(ctx, func() error { return p.Device.ClearData(ctx, app) })
}

// unlessMissing passes over an app that is not installed.
func (p *player) unlessMissing(err error) error {
	if engine.IsAbsent(err) {
		p.Note("%v", err)
		return nil
	}
	return err
}

func (a clearState) play(ctx context.Context, p *player) error {
	app, err := p.app(ctx, a.app)
	if err == nil {
		err = p.StopApp(ctx, app)
	}
	if err == nil {
		err = p.clear(ctx, app)
	}
	if err == nil {
		err = p.setPermissions(ctx, app, unsetAll)
	}
	return p.unlessMissing(err)
}

func (a stopApp) play(ctx context.Context, p *player) error {
	app, err := p.app(ctx, a.app)
	if err != nil {
		return err
	}
	return p.unlessMissing(p.StopApp(ctx, app))
}

func (a killApp) play(ctx context.Context, p *player) error {
	app, err := p.app(ctx, a.app)
	if err == nil {
		err = p.Rest(ctx) // an app that is still leaving the screen would be spared
	}
	if err != nil {
		return err
	}
	return p.Command(ctx, func() error { return tweak.Kill(ctx, p.Device, app) })
}

func (clearKeychain) play(_ context.Context, p *player) error {
	p.Note("Android has no keychain, so this does nothing, as in Maestro")
	return nil
}

func (a setPermissions) play(ctx context.Context, p *player) error {
	app, err := p.app(ctx, a.app)
	if err != nil {
		return err
	}
	return p.setPermissions(ctx, app, a.permissions)
}
