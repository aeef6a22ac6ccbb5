package recorded

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"image"
	"path"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/platform/textfile"
)

// botEvent is a file in a DroidBot recording's events folder.
type botEvent struct {
	From  string `json:"start_state"`
	To    string `json:"stop_state"`
	Event struct {
		Type      string   `json:"event_type"`
		View      *botView `json:"view"`
		X         float64  `json:"x"`
		Y         float64  `json:"y"`
		Text      string   `json:"text"`
		Key       string   `json:"name"`
		Direction string   `json:"direction"`
		Intent    string   `json:"intent"`
	} `json:"event"`
}

// action returns what the event did in the app, or "".
func (e *botEvent) action() action {
	switch e.Event.Type {
	case "click", "touch", "select", "unselect":
		return tap
	case "long_click", "long_touch":
		return longPress
	case "set_text":
		return setText
	case "key":
		if key := action(strings.ToLower(e.Event.Key)); key == back || key == enter {
			return key
		}
	case "scroll":
		if scroll := action(strings.ToLower(e.Event.Direction)); scroll.opposite() != "" {
			return scroll
		}
	}
	return ""
}

// launched returns the component that the event started, or "".
func (e *botEvent) launched() string {
	words := strings.Fields(e.Event.Intent)
	if len(words) < 3 || words[0] != "am" || words[1] != "start" {
		return ""
	}
	return fullComponent(words[len(words)-1])
}

func (e *botEvent) restarts() bool { return e.Event.Type == "kill_app" || e.launched() != "" }

// botFolder is a DroidBot recording as it was read.
type botFolder struct {
	screenList
	hashes [][]string // of each screen's views
	events []botEvent
	goals  []goal
}

func loadDroidBot(r *reader, dir, states string) (*Model, error) {
	var b botFolder
	if err := b.readStates(r, path.Join(dir, states)); err != nil {
		return nil, err
	}
	if err := b.readEvents(r, path.Join(dir, "events")); err != nil {
		return nil, err
	}
	if err := b.readGoals(r, dir); err != nil {
		return nil, err
	}
	app, err := b.identify(r, dir)
	if err != nil {
		return nil, err
	}
	b.nameMissingScreens()
	b.skipPassingScreens()
	rec := &recording{Screens: b.screens, Start: b.start(app.Package)}
	b.addEvents(rec, app.Package)
	b.addGoals(rec)
	inferHints(rec.Screens, rec.Steps)
	return &Model{Info: app, Recording: rec, goals: b.goals}, nil
}

func (r *reader) readJSON(name string, into any) error {
	data, err := r.read(name, maxFileBytes)
	if err != nil {
		return err
	}
	data = textfile.Decode(data)
	if strings.HasSuffix(name, ".js") {
		_, data, _ = bytes.Cut(data, []byte("="))
	}
	if err := json.Unmarshal(data, into); err != nil {
		return fmt.Errorf("%s: not as DroidBot writes it (%w); restore the file or remove it", name, err)
	}
	return nil
}

func (b *botFolder) readStates(r *reader, dir string) error {
	names, err := r.list(dir, "*.json")
	if err != nil {
		return err
	}
	var screens []*screen
	var reach image.Point
	for _, name := range names {
		var state botState
		if err := r.readJSON(name, &state); err != nil {
			return err
		}
		if state.Name == "" {
			return fmt.Errorf(`%s: no "state_str"; restore the file or remove it`, name)
		}
		// DroidBot saves a state even when it could not read the screen.
		if len(state.Views) == 0 || !state.Views[0].shown() || b.index(state.Name) != none {
			continue
		}
		s, hashes := state.screen()
		if corner := s.Views[0].rect().Max; s.Width == 0 || s.Height == 0 {
			s.Width, s.Height = corner.X, corner.Y
			reach = image.Pt(max(reach.X, corner.X), max(reach.Y, corner.Y))
			screens = append(screens, s)
		}
		if err := b.add(s); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		b.hashes = append(b.hashes, hashes)
	}
	for _, s := range screens { // those that did not state their size
		s.Width, s.Height = reach.X, reach.Y
	}
	if len(b.screens) == 0 {
		return fmt.Errorf("%s: no .json file here holds a screen; record the app again", dir)
	}
	return nil
}

func (b *botFolder) readEvents(r *reader, dir string) error {
	names, err := r.list(dir, "*.json") // named by their time
	if err != nil {
		return err
	}
	b.events = make([]botEvent, len(names))
	for i, name := range names {
		if err := r.readJSON(name, &b.events[i]); err != nil {
			return err
		}
	}
	return nil
}

// identify names the app: as utg.js does, or as it was launched, or else by the
// package that most screens belong to.
func (b *botFolder) identify(r *reader, dir string) (info, error) {
	var utg struct {
		Package  string `json:"app_package"`
		Activity string `json:"app_main_activity"`
	}
	if name := path.Join(dir, "utg.js"); r.has(name) {
		if err := r.readJSON(name, &utg); err != nil {
			return info{}, err
		}
	}
	var launches, packages []string
	for _, e := range b.events {
		if component := e.launched(); component != "" {
			launches = append(launches, component)
		}
	}
	for _, s := range b.screens {
		packages = append(packages, s.pkg())
	}
	pkg, class, _ := strings.Cut(cmp.Or(fullComponent(utg.Package+"/"+utg.Activity), commonest(launches), commonest(packages)), "/")
	if !isPackage(pkg) {
		pkg = inventPackage(dir)
	}
	app := newInfo(pkg)
	app.Launcher = cmp.Or(class, app.Launcher)
	return app, nil
}

// commonest returns the value that occurs most, or the zero value.
func commonest[T comparable](values []T) (best T) {
	counts, most := map[T]int{}, 0
	for _, v := range values {
		if counts[v]++; counts[v] > most {
			best, most = v, counts[v]
		}
	}
	return best
}

// skipPassingScreens redirects an event that ended on a screen which was never
// saved, or which went away by itself, to where the recording went on.
func (b *botFolder) skipPassingScreens() {
	lasting := map[string]bool{}
	for _, e := range b.events {
		lasting[e.From] = lasting[e.From] || e.action() != ""
	}
	for _, g := range b.goals {
		for _, name := range slices.Concat(g.pages...) {
			lasting[name] = true
		}
	}
	for i := len(b.events) - 2; i >= 0; i-- {
		e, next := &b.events[i], &b.events[i+1]
		if next.restarts() || lasting[e.To] && b.index(e.To) != none {
			continue
		}
		then := next.From
		if next.Event.Type == "" { // the recorder only waited
			then = next.To
		}
		if b.index(then) != none {
			e.To = then
		}
	}
}

// start returns the screen that launching most often led to.
func (b *botFolder) start(pkg string) int {
	var launched, others []int
	for _, e := range b.events {
		if to := b.index(e.To); to != none && e.launched() != "" && e.To != e.From {
			launched = append(launched, to)
		} else if from := b.index(e.From); from != none && b.screens[from].pkg() == pkg {
			others = append(others, from)
		}
	}
	switch {
	case len(launched) > 0:
		return commonest(launched)
	case len(others) > 0:
		return others[0]
	}
	return max(0, slices.IndexFunc(b.screens, func(s *screen) bool { return s.pkg() == pkg }))
}

func (b *botFolder) addEvents(rec *recording, pkg string) {
	// Launches start from the recorder's home screen. To go there is to leave the app.
	home := map[int]bool{}
	for _, e := range b.events {
		if from := b.index(e.From); from != none && e.launched() != "" && from != rec.Start && b.screens[from].pkg() != pkg {
			home[from] = true
		}
	}
	after := none
	for _, e := range b.events {
		if e.restarts() {
			after = none
		}
		s := step{From: b.index(e.From), Action: e.action(), To: b.index(e.To), After: after}
		// A Back that changed nothing put the keyboard away.
		if s.Action == "" || s.From == none || s.To == none || s.Action == back && s.From == s.To {
			continue
		}
		if s.touches() {
			if s.View = b.target(s.From, &e); s.View == none {
				continue
			}
			s.Text = e.Event.Text
		}
		if home[s.To] {
			s.To = none
		}
		after = rec.add(s)
	}
}

func (b *botFolder) target(from int, e *botEvent) int {
	if e.Event.View == nil {
		return b.screens[from].viewAt(image.Pt(int(e.Event.X), int(e.Event.Y)))
	}
	return locate(b.screens[from], b.hashes[from], e.Event.View)
}
