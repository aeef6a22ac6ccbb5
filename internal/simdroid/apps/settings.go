package apps

import (
	"cmp"
	"strings"

	"github.com/superfarm/superfarm/internal/simdroid/ui"
	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
	"github.com/superfarm/superfarm/internal/simdroid/ui/widget"
)

const (
	settingsPackage = "com.android.settings"
	settingsID      = settingsPackage + ":id/"
	settingsHome    = settingsPackage + ".Settings"
	subSettings     = settingsPackage + ".SubSettings"
	searchActivity  = settingsPackage + ".search.SearchActivity"
)

// shortcuts are the pages that an intent opens directly.
var shortcuts = [...]struct{ action, class, title string }{
	{"android.settings.APPLICATION_SETTINGS", settingsHome + "$ManageApplicationsActivity", "Apps"},
	{"android.settings.DATE_SETTINGS", settingsHome + "$DateTimeSettingsActivity", "Date & time"},
	{"android.settings.DEVICE_INFO_SETTINGS", settingsHome + "$MyDeviceInfoActivity", "About phone"},
	{"android.settings.DISPLAY_SETTINGS", settingsHome + "$DisplaySettingsActivity", "Display"},
}

func settings() ui.App {
	m := ui.Manifest{
		Package: settingsPackage, Label: "Settings", VersionName: "1.0", VersionCode: 1, System: true,
		Launcher: settingsHome, Activities: []string{settingsHome},
		Actions: map[string]string{"android.settings.SETTINGS": settingsHome},
	}
	for _, s := range shortcuts {
		m.Activities, m.Actions[s.action] = append(m.Activities, s.class), s.class
	}
	return stateless(m, func(c *ui.Context, in ui.Intent) ui.Activity {
		top := settingsTree(c)
		for _, s := range shortcuts {
			for _, found := range top.search(s.title) {
				if s.class == in.Activity && found.title == s.title {
					return found.holder().page()
				}
			}
		}
		return top.homepage()
	})
}

// entry is a row in Settings: a page of further rows, a switch, or a fact.
type entry struct {
	icon, title, summary string
	entries              []entry
	toggle               *toggle
}

// toggle is a switch that a system setting backs.
type toggle struct {
	namespace, key string
	on, off        string
	unset          string // the value while there is none
}

func (t *toggle) isOn(c *ui.Context) bool {
	return cmp.Or(c.Setting(t.namespace, t.key), t.unset) == t.on
}

func (t *toggle) flip(c *ui.Context) {
	value := t.on
	if t.isOn(c) {
		value = t.off
	}
	c.PutSetting(t.namespace, t.key, value)
}

func (e entry) list(c *ui.Context, scroll *view.Scroll) *view.View {
	list := widget.List(settingsID+"recycler_view", scroll)
	for _, sub := range e.entries {
		row := widget.Preference(sub.icon, sub.title, sub.summary, nil)
		switch {
		case sub.toggle != nil:
			row.OnClick = func() { sub.toggle.flip(c) }
			row.Children = append(row.Children, widget.Toggle(sub.toggle.isOn(c)))
		case sub.entries != nil:
			row.OnClick = func() { sub.open(c) }
		}
		list.Children = append(list.Children, row)
	}
	return list
}

// Settings logs each page that a tap opens under this tag, as these words and its title.
const (
	SettingsTag    = "SubSettings"
	SettingsOpened = "Launching page "
)

func (e entry) open(c *ui.Context) {
	c.Log('D', SettingsTag, SettingsOpened+e.title)
	c.Push(subSettings, e.page())
}

func (e entry) page() ui.Activity {
	var scroll view.Scroll
	return func(c *ui.Context) ui.Window {
		page := widget.Column(widget.AppBar(settingsID+"action_bar", e.title, c.Finish), e.list(c, &scroll))
		page.ID = settingsID + "content_parent"
		return c.Page(page)
	}
}

func (e entry) homepage() ui.Activity {
	var scroll view.Scroll
	return func(c *ui.Context) ui.Window {
		title := widget.Text(settingsID+"homepage_title", "Settings", view.Style{Size: 32})
		title.Box.Margin.Top = 24
		search := &view.View{
			Class: view.ViewGroup, ID: settingsID + "search_action_bar", Style: view.Style{Look: view.Pill},
			Box:     view.Box{Axis: view.Row, Height: 52, Margin: view.Sides(16, 8), Pad: view.Sides(4, 0)},
			OnClick: func() { e.openSearch(c) },
			Children: []*view.View{
				{Class: view.ImageView, Style: view.Style{Icon: "search"}, Box: view.Box{Width: 48, Height: 48}},
				{Class: view.TextView, ID: settingsID + "search_action_bar_title", Text: "Search settings", Style: view.Style{Size: 18, Muted: true}},
			},
		}
		page := widget.Column(title, search, e.list(c, &scroll))
		page.ID = settingsID + "settings_homepage_container"
		return c.Page(page)
	}
}

func (e entry) openSearch(c *ui.Context) {
	var scroll view.Scroll
	query := &view.Field{Hint: "Search settings", OnChange: func() { scroll = view.Scroll{} }}
	c.Push(searchActivity, func(c *ui.Context) ui.Window {
		input := widget.Input("android:id/search_src_text", query)
		input.Style.Look, input.Box.Grow, input.Box.Margin.Left = view.Pill, true, 4
		results := widget.List(settingsID+"list_results", &scroll)
		if words := strings.TrimSpace(query.Text()); words != "" {
			for _, found := range e.search(words) {
				open := func() { found.holder().open(c) }
				results.Children = append(results.Children, widget.Preference("", found.title, found.parent.title, open))
			}
			if len(results.Children) == 0 {
				results = notice("search", "No results", "Try another word.")
			}
		}
		return c.Page(widget.Column(widget.Row(widget.Up(c.Finish), input), results))
	}).Edit(query)
}

// result is an entry that a search found.
type result struct {
	entry
	parent entry
}

// holder returns the entry if it is a page, or else the page that it is on.
func (r result) holder() entry {
	if r.entries == nil {
		return r.parent
	}
	return r.entry
}

func (e entry) search(words string) []result {
	var found []result
	for _, sub := range e.entries {
		if strings.Contains(strings.ToLower(sub.title), strings.ToLower(words)) {
			found = append(found, result{sub, e})
		}
		found = append(found, sub.search(words)...)
	}
	return found
}
