package flow

import "github.com/superfarm/superfarm/internal/android/device"

// Launch opens an app.
type Launch struct {
	Package  Text
	Activity Text // empty for the one that the launcher opens
	// Fresh stops the app first. Its data is kept.
	Fresh bool
	Wait  Condition // may be nil
}

func readLaunch(m mapping) Action {
	a := Launch{Package: m.packageName(), Fresh: m.flag("fresh"), Wait: m.condition("wait")}
	if n := m.get("activity"); n != nil {
		a.Activity = m.p.text(n, "activity")
	}
	return a
}

func (a Launch) summary(v Values) string { return "launch " + a.Package.Expand(v) }

// StopApp force-stops an app.
type StopApp struct{ Package Text }

func readStopApp(m mapping) Action { return StopApp{m.packageName()} }

func (a StopApp) summary(v Values) string { return "stop " + a.Package.Expand(v) }

// packageName reads an action's package, which defaults to the flow's.
func (m mapping) packageName() Text {
	if n := m.get("package"); n != nil {
		return m.p.checkedText(n, "package", device.CheckPackage)
	}
	if !m.p.hasPackage {
		m.required("package", `a package; give one here, or as "package:" at the top of the flow`)
	}
	return m.p.flow.Package
}
