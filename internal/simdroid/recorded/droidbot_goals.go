package recorded

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// goal is a task*.yaml: the pages that one task went through.
type goal struct {
	name, sentence string
	pages          []page
	acts           []act // one for each page
}

// act is what a task's file says was done on a page.
type act struct {
	element, input string
	// recorded says that an event leads on to the next page, as it was written and not as it is mended.
	recorded bool
}

// page names the screens of one page, from its top to its bottom.
type page = []string

const maxPage = 100

func (b *botFolder) readGoals(r *reader, dir string) error {
	names, err := r.list(dir, "task*.yaml")
	if err != nil {
		return err
	}
	pages, joined := 0, map[[2]string]bool{}
	for _, e := range b.events {
		joined[[2]string{e.From, e.To}] = true
	}
	for _, name := range names {
		root, records, err := r.records(name, maxFileBytes)
		if err != nil {
			return err
		}
		g := goal{name: strings.TrimSuffix(path.Base(name), path.Ext(name)), sentence: scalar(root, "task_name")}
		for _, record := range records {
			p := page{scalar(record, "state_str")}
			if list := record.Get("state_str"); list != nil && len(list.Items) > 0 {
				p = nil
				for _, item := range list.Items {
					p = append(p, item.Value)
				}
			}
			if pages += len(p); pages > maxSteps || len(p) > maxPage {
				return fmt.Errorf("%s: tasks may name %d screens in all and %d on one page; remove this one", name, maxSteps, maxPage)
			}
			_, chosen, _ := strings.Cut(scalar(record, "State"), " id="+scalar(record, "Choice"))
			chosen, _, _ = strings.Cut(chosen, "</")
			if last := len(g.pages) - 1; last >= 0 {
				g.acts[last].recorded = slices.ContainsFunc(g.pages[last], func(from string) bool {
					return slices.ContainsFunc(p, func(to string) bool { return joined[[2]string{from, to}] })
				})
			}
			g.pages, g.acts = append(g.pages, p), append(g.acts, act{element: chosen, input: scalar(record, "Input")})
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
		for i := 2; i < len(g.pages); i++ {
			between[[2]string{g.pages[i-2][0], g.pages[i][0]}] = g.pages[i-1][0]
		}
	}
	for i := 1; i < len(b.events); i++ {
		in, out := &b.events[i-1], &b.events[i]
		if name, ok := between[[2]string{in.From, out.To}]; ok && in.To == out.From && b.index(in.To) == none {
			in.To, out.From = name, name
		}
	}
}

// addGoals adds each goal as one more run through the app. A goal may be pieced
// together from several runs of events, and it alone tells which screens are
// one page: the recorder scrolled without writing events.
func (b *botFolder) addGoals(rec *recording) {
	joining := map[[2]int]step{}
	for _, s := range rec.Steps {
		if key := [2]int{s.From, s.To}; joining[key].Action == "" || joining[key].Action == back {
			joining[key] = s
		}
	}
	for _, g := range b.goals {
		after, previous := none, []int(nil)
		for _, p := range g.pages {
			var screens []int
			for _, name := range p {
				if i := b.index(name); i != none {
					screens = append(screens, i)
				}
			}
			if s, ok := join(joining, previous, screens); ok {
				s.After = after
				after = rec.add(s)
			}
			for i := 1; i < len(screens); i++ {
				rec.add(step{From: screens[i-1], Action: scrollDown, To: screens[i], After: after})
			}
			previous = screens
		}
	}
}

// join returns a step that leads from one page to the next. Back, which cancels,
// is the last choice.
func join(joining map[[2]int]step, page, next []int) (best step, found bool) {
	for _, from := range page {
		for _, to := range next {
			if s, ok := joining[[2]int{from, to}]; ok && from != to && (!found || best.Action == back) {
				best, found = s, true
			}
		}
	}
	return best, found
}
