package repair

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/automation/train"
)

func summaries(steps []flow.Step) (all []string) {
	for _, s := range steps {
		all = append(all, s.Summary(nil))
	}
	return all
}

func signed(words string) api.RecordedStep {
	s := action(words)
	s.Element, _ = json.Marshal(map[string]string{"text": strings.Trim(s.Selector, `"`), "cls": "android.widget.Button"})
	return s
}

// However a flow is laid out, a change does what it says and keeps every comment.
func TestChangeOfAnyLayout(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		indent := rapid.SampledFrom([]string{"", "  ", "    "}).Draw(t, "indent")
		var comments []string
		comment := func(format string) string {
			if !rapid.Bool().Draw(t, "comment") {
				return ""
			}
			comments = append(comments, fmt.Sprintf("# remark %d.", len(comments)))
			return fmt.Sprintf(format, comments[len(comments)-1])
		}
		lines := []string{"steps:" + comment(" %s") + "\n" + indent + "- home\n"}
		n := rapid.IntRange(1, 5).Draw(t, "steps")
		for i := range n {
			form := rapid.SampledFrom([]string{
				"- tap: B%d~", `- tap: "B%d # no comment"~`, "- tap: Don't %d~", "- tap: 'it''s # %d'~", "-~\n  tap: B%d", "- {tap: B%d}~",
				"- tap:~\n    text: B%d\n\n    like: old~", "- tap: {text: B%d,~\n    like: old}", "- timeout: 3\n  tap: >-\n    B%d",
			}).Draw(t, "form")
			lines = append(lines, comment("\n"+indent+"%s\n"))
			for line := range strings.Lines(fmt.Sprintf(form, i) + "\n") {
				if code, remarked := strings.CutSuffix(line, "~\n"); remarked {
					line = code + comment(" %s") + "\n"
				}
				lines = append(lines, indent+line)
			}
		}
		steps := strings.Join(lines, "") + indent + "- assert: End\n" + comment("%s\n")
		sections := []string{steps, "", rapid.SampledFrom([]string{"", "variables:\n", "variables: {a: b}\n", "variables:\n    a: b\n"}).Draw(t, "variables")}
		if strings.Contains(steps, "like") || rapid.Bool().Draw(t, "signatures") {
			sections[1] = "recorded:\n   old:" + comment(" %s") + "\n      text: Old\n"
		}
		text := strings.Join(rapid.Permutation(sections).Draw(t, "order"), "")
		if rapid.Bool().Draw(t, "no last line break") {
			text = strings.TrimSuffix(text, "\n")
		}
		old, err := load(text)
		if err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
		d, err := read(text)
		if err != nil {
			t.Fatalf("%v\n%s", err, text)
		}

		at := rapid.IntRange(1, n+1).Draw(t, "at")
		resume, k := rapid.IntRange(at, n+1).Draw(t, "resume"), rapid.IntRange(0, 2).Draw(t, "actions")
		actions := []api.RecordedStep{action("type city id:city"), signed("tap Old")}[:k]
		c := newChange(old.Steps, at, resume, actions)
		changed := d.changed(c, train.Excerpt(shopApp, actions, false, d.signatures()))
		now, err := load(changed)
		if err != nil {
			t.Fatalf("%v\n%s", err, changed)
		}
		before := summaries(old.Steps)
		want := slices.Concat(before[:at], []string{`type "{city}" into id "city"`, `tap "Old"`}[:k], before[resume:])
		got := summaries(now.Steps)
		if k > 0 {
			got[at] = want[at] // its wording is not at issue
		}
		if diff := cmp.Diff(want, got); diff != "" || now.Takes("city") != (k > 0) {
			t.Fatalf("%s\n%s", changed, diff)
		}
		for _, comment := range comments {
			if strings.Count(changed, comment) != 1 {
				t.Fatalf("%q is not once in:\n%s", comment, changed)
			}
		}
		used := func(text string) bool {
			return strings.Contains(strings.ReplaceAll(text, "like: old-2", ""), "like: old")
		}
		if strings.Contains(changed, "   old:") != (sections[1] != "" && (used(changed) || !used(text))) {
			t.Fatalf("a signature is left over, or has gone:\n%s", changed)
		}
	})
}

func TestDescriptionFollowsTheFlow(t *testing.T) {
	scroll := api.RecordedStep{TaughtStep: api.TaughtStep{Kind: api.TaughtSwipe, Scroll: "down", To: [2]int{0, 9}, Screen: [2]int{10, 10}, Package: shopApp}, Lists: []string{"list"}}
	far := action("tap Far")
	far.Lists = scroll.Lists
	p, err := train.Train(api.Dataset{Slug: "order", Package: shopApp}, []api.Recording{{
		RecordingInfo: api.RecordingInfo{ID: "r1", State: api.RecordingDone},
		Steps:         []api.RecordedStep{scroll, far, scroll, far, action("tap Last")},
	}})
	if err != nil {
		t.Fatal(err)
	}
	f, err := load(p.Flow)
	if err != nil || len(f.Steps) != 6 {
		t.Fatalf("%v\n%s", err, p.Flow)
	}
	actions := []api.RecordedStep{scroll, action("tap Near")}
	c := newChange(f.Steps, 3, 5, actions)
	var got []string
	for _, s := range c.described(f.Steps, p.Steps, train.Excerpt(shopApp, actions, false, nil).Steps) {
		got = append(got, fmt.Sprint(s.ID, " ", s.Intent, " ", s.SeenIn))
	}
	want := []string{"1 launch com.example.shop []", `2 tap "Far" [r1]`, "3 swipe down []", `4 tap "Near" []`, `5 tap "Last" [r1]`}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if steps := c.described(f.Steps, p.Steps[1:], nil); steps != nil {
		t.Errorf("steps that are not the flow's became %v", steps)
	}
	// Scrolls ahead of a step that scrolls by itself are left out first.
	if ways := changes(f.Steps, 1, 1, []api.RecordedStep{action("tap Close"), scroll}); len(ways) != 2 || len(ways[0].actions) != 1 {
		t.Errorf("got %+v", ways)
	}
}

func FuzzChange(f *testing.F) {
	f.Add(order, 1, 2)
	f.Add("recorded:\n a: {text: A}\nsteps:\n- home\n- tap: {like: a} # c\n- assert: B\n...\n", 1, 1)
	f.Fuzz(func(t *testing.T, text string, at, count int) {
		old, err := load(text)
		if err != nil || strings.ContainsAny(text, "\r\x00\ufeff") || at < 1 || count < 0 || at >= len(old.Steps) || count >= len(old.Steps)-at {
			return
		}
		d, err := read(text)
		if err != nil {
			return
		}
		actions := []api.RecordedStep{signed("tap New")}
		c := newChange(old.Steps, at, at+count, actions)
		if now, err := load(d.changed(c, train.Excerpt(shopApp, actions, false, d.signatures()))); err == nil && len(now.Steps) != len(old.Steps)+1-len(c.removed) {
			t.Errorf("%d steps became %d", len(old.Steps), len(now.Steps))
		}
	})
}
