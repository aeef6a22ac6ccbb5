package report

import (
	"cmp"
	"fmt"
	"html/template"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// The limits on what the page shows of one attempt.
const (
	maxSteps    = 300 // the last ones
	maxElements = 300
	maxNearest  = 5
	maxFiles    = 50
	maxIndent   = 12
	// markup is about what the tags around a step or an element weigh.
	markup = 200
)

type attemptView struct {
	Number, Android int
	State           api.CaseState
	Millis          int64
	Open            bool
	Failure         *failureView
	Steps           []stepView
	EarlierSteps    int
	Output          string
	Pictures        []picture
	Files           []string
	Film            *film
	NoFilm          string
}

type failureView struct {
	Kind, Step, Place, Message, Sought, Screen string
	Picture                                    *picture
	Nearest, Elements                          []elementView
	MoreElements                               int
	Stack, Log                                 []line
	// OpenLog is set where the log is the likeliest to hold the cause.
	OpenLog bool
	Painted bool
}

type stepView struct {
	span
	Number, Depth        int
	Summary, Note, Place string
	State                api.StepState
	Millis               int64
}

type elementView struct {
	Class, Text, Desc, Hint, ID, Traits, Bounds string
	Depth                                       int
	// Rank is its place among the nearest, from 1; or 0.
	Rank int
	// Box places it on the screenshot.
	Box template.CSS
}

// line is a line of a stack trace or a log.
type line struct{ Class, Text string }

// attempts shows a case's attempts, as far as the page has room.
func (p *page) attempts(c api.Case) []attemptView {
	var views []attemptView
	opened := false
	for i, a := range c.Attempts {
		if p.room <= 0 {
			p.Abridged = true
			break
		}
		v := attemptView{Number: i + 1, Android: a.Android, State: a.State, Millis: a.Millis, Output: shorten(strings.TrimSpace(a.Output), maxText)}
		p.room -= markup + len(v.Output)
		if a.State == api.CaseFailed {
			f := evidence(a)
			v.Failure = p.failure(c, f)
			if v.NoFilm = shorten(a.NoVideo, maxMessage); a.Video != nil {
				v.Film = p.film(*a.Video)
			}
			v.Open = !opened && (ofTheApp(f.Kind) || i == len(c.Attempts)-1)
			opened = opened || v.Open
		}
		files := slices.Clone(a.Artifacts)
		if a.Run != nil {
			p.steps(&v, c, a.Run)
			for _, step := range a.Run.Steps {
				files = append(files, step.Artifacts...)
			}
		}
		// A test has no screenshot of its failure but its own, as Espresso takes.
		if p.files(&v, files); a.Run == nil && v.Failure != nil && len(v.Pictures) == 1 {
			v.Failure.Picture, v.Pictures = &v.Pictures[0], nil
		}
		views = append(views, v)
	}
	if len(views) == 1 && views[0].Failure == nil && len(views[0].Steps)+len(views[0].Output)+len(views[0].Pictures)+len(views[0].Files) == 0 {
		return nil // the entry's own line says it all
	}
	return views
}

func (p *page) steps(v *attemptView, c api.Case, run *api.RunReport) {
	v.EarlierSteps = max(len(run.Steps)-maxSteps, 0)
	for _, s := range run.Steps[v.EarlierSteps:] {
		step := stepView{
			span: newSpan(s.At, s.Millis, run.Millis), Number: s.Number, Depth: min(s.Depth, maxIndent), State: s.State, Millis: s.Millis,
			Summary: shorten(s.Summary, maxLine), Note: shorten(s.Note, maxLine), Place: path.Base(place(c, s.File, s.Line)),
		}
		p.room -= markup + len(step.Summary) + len(step.Note) + len(step.Place)
		v.Steps = append(v.Steps, step)
	}
}

func (p *page) files(v *attemptView, files []api.Artifact) {
	for i, file := range files {
		if i == maxFiles {
			v.Files = append(v.Files, fmt.Sprintf("and %d more", len(files)-i))
			break
		}
		name := shorten(file.Path, maxLine)
		p.room -= markup + len(name)
		if shown := p.album.add(file); shown != nil {
			v.Pictures = append(v.Pictures, *shown)
		} else {
			v.Files = append(v.Files, fmt.Sprintf("%s (%s)", name, humanize.IBytes(uint64(max(file.Size, 0)))))
		}
	}
}

var kindHeadings = map[api.FailureKind]string{
	api.FailureCrash:  "The app crashed",
	api.FailureANR:    "The app stopped responding (ANR)",
	api.FailureDevice: "The Android failed, which says nothing of the app",
	stopped:           "The run was stopped, which says nothing of the app",
}

func (p *page) failure(c api.Case, f api.RunFailure) *failureView {
	v := &failureView{
		Kind: kindHeadings[f.Kind], Message: f.Message, Sought: shorten(f.Sought, maxLine),
		Stack: stackLines(f.Stack), Log: logLines(f.Logcat), OpenLog: f.Kind != api.FailureTest && f.Stack == "",
	}
	if f.Step > 0 {
		v.Step, v.Place = fmt.Sprintf("Step %d: %s", f.Step, shorten(f.Summary, maxLine)), place(c, f.File, f.Line)
	}
	if f.Screenshot != nil {
		v.Picture, v.Painted = p.album.add(*f.Screenshot), f.Painted
	}
	screen := *cmp.Or(f.Screen, &api.Screen{})
	v.Screen = shorten(strings.Trim(screen.Package+"/"+strings.TrimPrefix(screen.Activity, screen.Package), "/"), maxLine)
	// Bounds are in the display's pixels, as the screenshot was. A tree may know only its window's size.
	if v.Picture != nil {
		screen.Width, screen.Height = v.Picture.Width, v.Picture.Height
	}
	nearest := f.Nearest[:min(len(f.Nearest), maxNearest)]
	for i, e := range nearest {
		e.Depth = 0
		v.Nearest = append(v.Nearest, p.element(e, i+1, screen))
	}
	v.MoreElements = max(len(screen.Elements)-maxElements, 0)
	for _, e := range screen.Elements[:len(screen.Elements)-v.MoreElements] {
		rank := 1 + slices.IndexFunc(nearest, func(near api.Element) bool { return near.N == e.N })
		v.Elements = append(v.Elements, p.element(e, rank, screen))
	}
	p.room -= 5*markup + len(v.Message) + len(v.Step) + len(v.Sought)
	for _, l := range slices.Concat(v.Stack, v.Log) {
		p.room -= markup/8 + len(l.Text)
	}
	return v
}

func (p *page) element(e api.Element, rank int, screen api.Screen) elementView {
	const limit = 120
	b := e.Bounds
	v := elementView{
		Class: shorten(e.Class[strings.LastIndexByte(e.Class, '.')+1:], limit), ID: shorten(uitree.ShortID(e.ID), limit),
		Text: shorten(e.Text, limit), Desc: shorten(e.Desc, limit), Hint: shorten(e.Hint, limit),
		Bounds: fmt.Sprintf("[%d,%d][%d,%d]", b[0], b[1], b[2], b[3]), Depth: min(e.Depth, maxIndent), Rank: rank,
	}
	var traits []string
	for _, trait := range []struct {
		has  bool
		word string
	}{
		{e.Clickable, "clickable"}, {e.Editable, "editable"}, {e.Password, "password"}, {e.Checked, "checked"},
		{e.Checkable && !e.Checked, "unchecked"}, {e.Scrollable, "scrollable"}, {e.Focused, "focused"},
		{e.Selected, "selected"}, {!e.Enabled, "disabled"},
	} {
		if trait.has {
			traits = append(traits, trait.word)
		}
	}
	v.Traits = strings.Join(traits, ", ")
	x, y := newSpan(int64(b[0]), int64(b[2]-b[0]), int64(screen.Width)), newSpan(int64(b[1]), int64(b[3]-b[1]), int64(screen.Height))
	if rank > 0 && x.Width > 0 && y.Width > 0 {
		v.Box = x.Style() + template.CSS(fmt.Sprintf(";top:%.4g%%;height:%.4g%%", y.From, y.Width))
	}
	p.room -= markup + len(v.Class) + len(v.ID) + len(v.Text) + len(v.Desc) + len(v.Hint)
	return v
}

var (
	frameworkFrame = regexp.MustCompile(`^\s+(\.\.\. \d+ |at (android|androidx|com\.android|dalvik|java|jdk|junit|kotlin|kotlinx|org\.junit|org\.hamcrest|sun)\.)`)
	logPriority    = regexp.MustCompile(`^[-\d:. ]*\b([VDIWEF])[ /]`)
)

// stackLines plays down the frames that are not the app's own.
func stackLines(stack string) []line {
	var lines []line
	for text := range strings.Lines(stack) {
		l := line{Text: strings.TrimSuffix(text, "\n")}
		if frameworkFrame.MatchString(text) {
			l.Class = "faint"
		}
		lines = append(lines, l)
	}
	return lines
}

func logLines(log []string) []line {
	classes := map[string]string{"V": "faint", "D": "faint", "W": "warn", "E": "bad", "F": "bad"}
	lines := make([]line, len(log))
	for i, text := range log {
		lines[i].Text = text
		if m := logPriority.FindStringSubmatch(text); m != nil {
			lines[i].Class = classes[m[1]]
		}
	}
	return lines
}
