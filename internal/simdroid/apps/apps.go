// Package apps holds the apps that every simulated Android ships with.
package apps

import (
	"cmp"

	"github.com/superfarm/superfarm/internal/simdroid/ui"
	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
	"github.com/superfarm/superfarm/internal/simdroid/ui/widget"
)

// Builtin returns the home screen, Settings, Notes and the browser.
func Builtin() []ui.App { return []ui.App{launcher(), settings(), notes(), browser()} }

type app struct {
	manifest   ui.Manifest
	newProcess func() ui.Process
}

func (a app) Manifest() ui.Manifest  { return a.manifest }
func (a app) NewProcess() ui.Process { return a.newProcess() }

// stateless returns an app whose activities share nothing.
func stateless(m ui.Manifest, create ui.Process) ui.App {
	return app{m, func() ui.Process { return create }}
}

// Placeholder stands in for a real APK, whose code a simulated Android cannot
// run. Each of its activities says so.
func Placeholder(m ui.Manifest) ui.App {
	m.Label = cmp.Or(m.Label, m.Package)
	return stateless(m, func(*ui.Context, ui.Intent) ui.Activity {
		return func(c *ui.Context) ui.Window {
			return c.Page(widget.Column(
				widget.AppBar("", m.Label, nil),
				notice("info", "This app's code does not run here",
					m.Package+" is installed, but a simulated Android cannot run an APK. "+
						"Use a real Android, or play back a recording with sf sim add."),
			))
		}
	})
}

// notice fills a page that has nothing else to show.
func notice(icon, title, detail string) *view.View {
	v := widget.Column(
		widget.Spacer(),
		&view.View{Class: view.ImageView, Style: view.Style{Icon: icon, Size: 56}, Box: view.Box{Width: 64, Height: 64, Gravity: view.Center}},
		widget.Text("android:id/empty", title, view.Style{Size: 20, Centered: true}),
		widget.Text("android:id/message", detail, view.Style{Size: 15, Muted: true, Centered: true}),
		widget.Spacer(),
	)
	v.Box.Grow, v.Box.Pad = true, view.Insets{Left: 24, Right: 24, Bottom: 48}
	return v
}
