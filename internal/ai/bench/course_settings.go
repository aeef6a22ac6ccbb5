package bench

import (
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/pilot/steer"
	"github.com/superfarm/superfarm/internal/ai/view"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/simdroid/apps"
)

// settingsPath is the pages of the simulated Settings that lead to Date & time.
var settingsPath = [...]string{"System", "Date & time"}

func dateAndTime() *goal {
	return &goal{
		BenchGoal: api.BenchGoal{Name: "settings/date-time", App: "settings", Sentence: "Open the Date & time settings", Steps: len(settingsPath)},
		pkg:       "com.android.settings", success: "text:Set time automatically",
	}
}

// settingsCourse goes by which pages were opened. The last one counts by itself,
// since a search leads there too. A search that only shows the check's text does not.
type settingsCourse struct{ opened int }

func (c *settingsCourse) made() int { return c.opened }

func (c *settingsCourse) hear(tag, message string) {
	if title, ok := strings.CutPrefix(message, apps.SettingsOpened); ok && tag == apps.SettingsTag {
		c.opened = max(c.opened, slices.Index(settingsPath[:], title)+1)
	}
}

func (*settingsCourse) next(l *view.Listing) (steer.Action, int, bool) {
	shows := func(is func(*uitree.Node) bool) bool { return slices.ContainsFunc(l.Tree.Nodes, is) }
	step := 0
	switch {
	case shows(func(n *uitree.Node) bool { return uitree.ShortID(n.ID) == "homepage_title" }):
	case shows(func(n *uitree.Node) bool {
		return n.Text == settingsPath[0] && n.Ancestor(func(a *uitree.Node) bool { return uitree.ShortID(a.ID) == "action_bar" }) != nil
	}):
		step = 1
	default:
		return steer.Action{}, 0, false
	}
	for _, r := range l.Rows {
		if slices.Contains(r.Labels, settingsPath[step]) {
			return steer.Action{Kind: steer.Tap, Row: r}, step, true
		}
	}
	return steer.Action{Kind: steer.Scroll, Direction: "down"}, step, true
}
