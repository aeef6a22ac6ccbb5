package recorded

import (
	"cmp"
	"encoding/xml"
	"errors"
	"fmt"
	"image"
	"io"
	"path"
	"strings"

	"github.com/superfarm/superfarm/internal/platform/yamldoc"
	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
)

// autoDroidLog is the one file of an AutoDroid-V2 exploration. Its screens are
// nested tags with no bounds, no package and no activity.
const autoDroidLog = "log.yaml"

func loadAutoDroid(r *reader, dir string) (*Model, error) {
	name, pkg := path.Join(dir, autoDroidLog), inventPackage(dir)
	_, records, err := r.records(name, maxLogBytes)
	if err != nil {
		return nil, err
	}
	if len(records) == 0 {
		return nil, fmt.Errorf("%s: no records; explore the app again", name)
	}
	var list screenList
	rec := &recording{}
	pending, after := step{}, none
	for _, record := range records {
		// A screen's tags are numbered anew on each visit, so each record is read.
		s, ids, err := parseTags(scalar(record, "State"), pkg)
		if err == nil {
			if s.Name = cmp.Or(scalar(record, "state_str"), scalar(record, "State")); list.index(s.Name) == none {
				err = list.add(s)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("%s:%d: in this record's State, %w; restore the file or remove the record", name, record.Line, err)
		}
		here := list.index(s.Name)
		if pending.Action != "" {
			pending.To = here
			after = rec.add(pending)
		}
		pending = step{From: here, Action: autoDroidAction(record), Text: scalar(record, "Input"), After: after}
		if i, ok := ids[scalar(record, "Choice")]; ok {
			pending.View = list.screens[here].twin(s, i)
		} else if pending.Action == tap || pending.Action == longPress || pending.Action == setText {
			pending.Action = ""
		}
		if pending.View == none {
			pending.Action = ""
		}
	}
	rec.Screens = list.screens
	inferHints(rec.Screens, rec.Steps)
	return &Model{Info: newInfo(pkg), Recording: rec}, nil
}

func autoDroidAction(record *yamldoc.Node) action {
	switch scalar(record, "Action") {
	case "click":
		return tap
	case "long_press":
		return longPress
	case "input_text":
		return setText
	case "navigate_back":
		return back
	case "scroll":
		if scroll := action(scalar(record.Get("ActionDetails"), "direction")); scroll.opposite() != "" {
			return scroll
		}
	}
	return ""
}

// parseTags lays out a State, and returns each tag's view by the tag's id.
func parseTags(state, pkg string) (*screen, map[string]int, error) {
	tags := xml.NewDecoder(strings.NewReader(state))
	tags.Strict = false
	root := &view.View{Class: view.FrameLayout, Package: pkg}
	open, ids, count := []*view.View{root}, map[string]int{}, 0
	for {
		token, err := tags.Token()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, nil, err
		}
		parent := open[len(open)-1]
		switch t := token.(type) {
		case xml.StartElement:
			if count++; count > maxViews || len(open) > maxDepth {
				return nil, nil, fmt.Errorf("there are more than %d tags, or they nest more than %d deep", maxViews, maxDepth)
			}
			v, id := tagView(t, pkg)
			ids[id] = count
			parent.Children, open = append(parent.Children, v), append(open, v)
		case xml.EndElement:
			open = open[:len(open)-1]
		case xml.CharData:
			parent.Text += strings.TrimSpace(string(t))
		}
	}
	if count == 0 {
		return nil, nil, errors.New("there are no tags")
	}
	return arrange(root), ids, nil
}

func tagView(t xml.StartElement, pkg string) (v *view.View, id string) {
	v = &view.View{Class: "android.widget." + t.Name.Local}
	switch t.Name.Local {
	case "p":
		v.Class = view.TextView
	case "button":
		v.Class, v.Flags = view.TextView, view.Clickable
	case "checkbox":
		v.Class, v.Flags = view.CheckBox, view.Clickable|view.Checkable
	case "input":
		v.Class = view.EditText
	case "scrollbar":
		v.Class, v.Flags = view.ScrollView, view.Scrollable
	case "RecyclerView":
		v.Class = view.RecyclerView
	case "View", "ViewGroup":
		v.Class = "android.view." + t.Name.Local
	}
	for _, a := range t.Attr {
		switch a.Name.Local {
		case "id":
			id = a.Value
		case "resource_id":
			v.ID = pkg + ":id/" + a.Value
		case "alt":
			v.Desc = a.Value
		case "status":
			v.Flags |= view.Selected.If(!v.Is(view.Checkable)) | view.Checked.If(v.Is(view.Checkable))
		}
	}
	return v, id
}

// arrange gives a tree bounds on a phone's screen: bars and list rows run
// across, the rest runs down, and what is too long is squeezed to fit.
func arrange(root *view.View) *screen {
	const width, height, statusBar = 1080, 2280, 24
	metrics := view.Metrics{DPI: 420, FontScale: 1}
	assignBoxes(root, root)
	root.Box.Pad = view.Sides(8, statusBar)
	needed := max(height, metrics.Height(root, width))
	metrics.Layout(root, image.Rect(0, 0, width, needed))

	s := &screen{Width: width, Height: height}
	var add func(v *view.View, parent int)
	add = func(v *view.View, parent int) {
		r := v.Bounds
		r.Min.Y, r.Max.Y = r.Min.Y*height/needed, r.Max.Y*height/needed
		s.Views = append(s.Views, node{
			Parent: parent, Class: v.Class, Package: v.Package, ID: v.ID, Text: v.Text, Desc: v.Desc,
			Field: v.Class == view.EditText, Flags: v.Flags, Bounds: corners(r),
		})
		self := len(s.Views) - 1
		for _, child := range v.Children {
			add(child, self)
		}
	}
	add(root, 0)
	return s
}

// assignBoxes reports whether v has text in it.
func assignBoxes(v, parent *view.View) (hasText bool) {
	bar := strings.HasSuffix(v.ID, "toolbar") || strings.HasSuffix(v.ID, "action_bar")
	if bar || isList(parent) && len(v.Children) <= 4 && parent.Class != view.ScrollView || parent.Kind() == "HorizontalScrollView" || v.Kind() == "LinearLayoutCompat" {
		v.Box.Axis, v.Box.Pad = view.Row, view.Sides(0, 8)
	}
	if len(v.Children) == 0 {
		switch {
		case v.Class == view.EditText || v.Is(view.Checkable):
			v.Box.Height = 48
		case v.Text != "":
			v.Box.Margin = view.Sides(8, 3)
		case v.Desc != "" || v.Is(view.Clickable):
			v.Box.Width, v.Box.Height = 44, 44
		default:
			v.Box.Width, v.Box.Height = 8, 4
		}
	}
	hasText = v.Text != "" || v.Class == view.EditText
	for _, child := range v.Children {
		hasText = assignBoxes(child, v) || hasText
	}
	v.Box.Grow = hasText && parent.Box.Axis == view.Row
	return hasText
}
