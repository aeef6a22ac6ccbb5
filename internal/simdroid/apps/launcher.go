package apps

import (
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/simdroid/ui"
	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
	"github.com/superfarm/superfarm/internal/simdroid/ui/widget"
)

const launcherPackage = "com.android.launcher3"

func launcher() ui.App {
	const class = launcherPackage + ".uioverrides.QuickstepLauncher"
	m := ui.Manifest{
		Package: launcherPackage, Label: "Quickstep", VersionName: "1.0", VersionCode: 1,
		System: true, Home: true, Launcher: class, Activities: []string{class},
	}
	return stateless(m, func(*ui.Context, ui.Intent) ui.Activity {
		var scroll view.Scroll
		return func(c *ui.Context) ui.Window {
			date := widget.Text(launcherPackage+":id/date", c.Now().Format("Monday, January 2"), view.Style{Size: 26})
			date.Box.Margin = view.Insets{Left: 28, Top: 48, Right: 28, Bottom: 32}
			w := c.Page(widget.Column(date, widget.List(launcherPackage+":id/workspace", &scroll, iconRows(c)...)))
			w.Root.Style.Look = view.Wallpaper
			w.OnBack = func() {}
			return w
		}
	})
}

func iconRows(c *ui.Context) []*view.View {
	apps := slices.DeleteFunc(c.Apps(), func(m ui.Manifest) bool { return m.Home || m.Disabled || m.Launcher == "" })
	slices.SortStableFunc(apps, func(a, b ui.Manifest) int { return strings.Compare(strings.ToLower(a.Label), strings.ToLower(b.Label)) })
	columns := max(3, c.Screen().Dx()/max(1, c.Metrics().Px(104)))
	var rows []*view.View
	for chunk := range slices.Chunk(apps, columns) {
		row := widget.Row()
		for _, m := range chunk {
			row.Children = append(row.Children, &view.View{
				Class: view.TextView, ID: launcherPackage + ":id/icon", Text: m.Label, Desc: m.Label,
				Style: view.Style{Look: view.AppIcon, Size: 14, Centered: true}, Box: view.Box{Grow: true, Height: 112},
				OnClick: func() {
					_ = c.Start(ui.Intent{Action: ui.ActionMain, Categories: []string{ui.CategoryLauncher}, Package: m.Package, Flags: ui.FlagResetTask}) // it has a launcher activity
				},
			})
		}
		for len(row.Children) < columns {
			row.Children = append(row.Children, widget.Spacer())
		}
		rows = append(rows, row)
	}
	return rows
}
