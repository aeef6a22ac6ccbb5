package apps

import (
	"github.com/superfarm/superfarm/internal/simdroid/ui"
	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
	"github.com/superfarm/superfarm/internal/simdroid/ui/widget"
)

const browserPackage = "dev.superfarm.browser"

// browser takes web links and shows their address. It loads nothing.
func browser() ui.App {
	const class = browserPackage + ".BrowserActivity"
	m := ui.Manifest{
		Package: browserPackage, Label: "Browser", VersionName: "1.0", VersionCode: 1, System: true,
		Launcher: class, Activities: []string{class},
		Actions: map[string]string{ui.ActionView: class}, Schemes: []string{"http", "https"}, SingleTask: true,
	}
	return stateless(m, func(_ *ui.Context, in ui.Intent) ui.Activity {
		address := &view.Field{Hint: "Web address"}
		address.SetText(in.Data)
		return func(c *ui.Context) ui.Window {
			bar := widget.Input(browserPackage+":id/url_bar", address)
			bar.Style.Look = view.Pill
			return c.Page(widget.Column(bar, notice("web", "No page is loaded", "A simulated Android has no network, so this browser only shows the address.")))
		}
	})
}
