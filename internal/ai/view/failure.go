package view

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
)

// How much of a failure's evidence a model gets.
const (
	evidenceRows  = 120
	evidenceLog   = 30
	evidenceStack = 4000
)

func elementsOf(f *api.RunFailure) []api.Element { return cmp.Or(f.Screen, &api.Screen{}).Elements }

// withheld returns an element's labels as a model may see them.
func (p Policy) withheld(e api.Element) (text, desc string) {
	n := &uitree.Node{Class: e.Class, ID: e.ID, Text: e.Text, Desc: e.Desc, Hint: e.Hint, Editable: e.Editable, Password: e.Password, Clickable: e.Clickable, Checkable: e.Checkable}
	safe := p.Withhold(&uitree.Tree{Roots: []*uitree.Node{n}, Nodes: []*uitree.Node{n}}).Nodes[0]
	return safe.Text, safe.Desc
}

// WithoutFields takes out of a run's message what it quotes of the screen that a model may not see.
func (p Policy) WithoutFields(message string, f *api.RunFailure) string {
	if f == nil {
		return message
	}
	for _, e := range slices.Concat(f.Nearest, elementsOf(f)) {
		text, desc := p.withheld(e)
		for _, label := range [][2]string{{e.Text, text}, {e.Desc, desc}} {
			if label[0] != label[1] && label[0] != "" {
				message = replaceQuoted(message, label[0])
			}
		}
	}
	return message
}

// Evidence words a failure for a model that is to mend the flow.
func (p Policy) Evidence(f *api.RunFailure) string {
	var b strings.Builder
	fmt.Fprintf(&b, "Step %d, at line %d of %s: %s\n%s\n", f.Step, f.Line, cmp.Or(f.File, "the flow"), f.Summary, f.Message)
	text := p.WithoutFields(b.String(), f)
	b.Reset()
	list := func(heading string, elements []api.Element) {
		if len(elements) > 0 {
			fmt.Fprintf(&b, "\n%s:\n", heading)
		}
		for _, e := range elements[:min(len(elements), evidenceRows)] {
			text, desc := p.withheld(e)
			b.WriteString(e.Class[strings.LastIndexByte(e.Class, '.')+1:])
			for _, part := range [][2]string{{"id", e.ID}, {"text", text}, {"desc", desc}} {
				if part[1] != "" {
					fmt.Fprintf(&b, " %s=%.200q", part[0], part[1])
				}
			}
			b.WriteString("\n")
		}
	}
	list("The elements most like the one sought", f.Nearest)
	list("On screen", elementsOf(f))
	if f.Stack != "" {
		fmt.Fprintf(&b, "\nThe app's %s:\n%s\n", f.Kind, excerpt.Cut(f.Stack, evidenceStack))
	}
	if len(f.Logcat) > 0 {
		fmt.Fprintf(&b, "\nThe end of the log:\n%s\n", strings.Join(f.Logcat[max(0, len(f.Logcat)-evidenceLog):], "\n"))
	}
	return strings.TrimSpace(text + b.String())
}

// replaceQuoted withholds each quotation in a message that is the text, or its start.
func replaceQuoted(message, text string) string {
	var out strings.Builder
	for {
		i := strings.IndexByte(message, '"')
		if i < 0 {
			return out.String() + message
		}
		out.WriteString(message[:i])
		quoted, err := strconv.QuotedPrefix(message[i:])
		if err != nil { // the message was cut short inside it
			return out.String() + `"…`
		}
		message = message[i+len(quoted):]
		if said, _ := strconv.Unquote(quoted); said != "" && strings.HasPrefix(text, strings.TrimSuffix(said, "…")) {
			quoted = strconv.Quote(Withheld)
		}
		out.WriteString(quoted)
	}
}
