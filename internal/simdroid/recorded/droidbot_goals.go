package recorded

import (
	"fmt"
	"slices"
)

// goal is a task*.yaml: the pages that one task went through.
type goal []page

// page names the screens of one page, from its top to its bottom.
type page = []string

func (b *botFolder) readGoals(r *reader, dir string) error {
	names, err := r.list(dir, "task*.yaml")
	if err != nil {
		return err
	}
	pages := 0
	for _, name := range names {
		records, err := r.records(name, maxFileBytes)
		if err != nil {
			return err
		}
		var g goal
		for _, record := range records {
			p := page{scalar(record, "state_str")}
			if list := record.Get("state_str"); list != nil && len(list.Items) > 0 {
				p = nil
				for _, item := range list.Items {
					p = append(p, item.Value)
				}
			}
			if pages += len(p); pages > maxSteps {
				return fmt.Errorf("%s: the tasks name more than %d screens; remove some of them", name, maxSteps)
			}
			g = append(g, p)
		}
		b.goals = append(b.goals, g)
	}
	return nil
}

// nameMissingScreens mends events that pass through a screen which was not
// saved, when a goal shows what it saved there under another name.
func (b *botFolder) nameMissingScreens() {
	between := map[[2]string]string{}
	for _, g := range b.goals {
		for i := 2; i < len(g); i++ {
			between[[2]string{g[i-2][0], g[i][0]}] = g[i-1][0]
		}
	}
	for i := 1; i < len(b.events); i++ {
		in, out := &b.events[i-1], &b.events[i]
		if name, ok := between[[2]string{in.From, out.To}]; ok && in.To == out.From && b.index(in.To) == none {
			in.To, out.From = name, name
		}
	}
}

// addScrolls joins the screens of each page that a goal saw scrolled. The
// recorder scrolled without writing events.
func (b *botFolder) addScrolls(rec *recording) {
	leaving := map[int][]int{} // steps by the screen that they start on
	for i, s := range rec.Steps {
		leaving[s.From] = append(leaving[s.From], i)
	}
	for _, g := range b.goals {
		after, previous := none, []int(nil)
		for _, p := range g {
			var screens []int
			for _, name := range p {
				if i := b.index(name); i != none {
					screens = append(screens, i)
				}
			}
			// Find the step that led here, at best in the goal's own run of events.
			led := none
			for _, from := range previous {
				for _, i := range leaving[from] {
					if s := rec.Steps[i]; slices.Contains(screens, s.To) && (led == none || s.After == after) {
						led = i
					}
				}
			}
			after, previous = led, screens
			for i := 1; i < len(screens); i++ {
				rec.add(step{From: screens[i-1], Action: scrollDown, To: screens[i], After: after})
			}
		}
	}
}
