package cli

import (
	"context"
	"fmt"
	"image"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/android/match"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// likeness is the question of `sf screen --like`.
type likeness struct {
	arg       string // OLD:N
	threshold float64
	file      string
	n         int
}

func (l *likeness) parse(newFile string) error {
	colon := strings.LastIndex(l.arg, ":") // the path may have colons of its own
	n, err := strconv.Atoi(l.arg[colon+1:])
	switch {
	case colon < 1 || err != nil || n < 0:
		return usagef("--like takes a dump and the number that `sf screen --file DUMP` gives an element, such as old.xml:12")
	case l.arg[:colon] == stdio && newFile == stdio:
		return usagef("only one of --file and --like can read stdin")
	case !(l.threshold >= 0):
		return usagef("--threshold must be 0 or more")
	}
	l.file, l.n = l.arg[:colon], n
	return nil
}

// screenLike lists the element that the matcher takes for one of an older screen.
func (a *app) screenLike(ctx context.Context, args []string, file string, like likeness) error {
	old, err := a.readDump(ctx, like.file)
	if err != nil {
		return err
	}
	if like.n >= len(old.Nodes) {
		return fmt.Errorf("%s has no element %d: its numbers run from 0 to %d", inputName(like.file), like.n, len(old.Nodes)-1)
	}
	var tree *uitree.Tree
	var live api.Screen
	if file != "" {
		tree, err = a.readDump(ctx, file)
	} else if err = a.connect(); err == nil {
		live, err = a.farm.Screen(ctx, atoi(args[0]), client.ScreenOptions{All: true})
		tree = treeOf(live)
	}
	if err != nil {
		return err
	}

	result := match.Find(match.Describe(old, old.Nodes[like.n]), tree, like.threshold)
	var found []*uitree.Node
	if result.Node != nil {
		found = append(found, result.Node)
	}
	screen := tree.Listing(found)
	screen.Activity = live.Activity
	if err = a.answer(screen, func() { a.Out.Print(elementLines(a.Out, screen.Elements, "")...) }); err != nil || result.Node != nil {
		return err
	}
	if len(result.Tied) == 0 {
		return fmt.Errorf("element %d is gone: %s", like.n, result.Reason)
	}
	numbers := make([]string, len(result.Tied))
	for i, n := range result.Tied {
		numbers[i] = strconv.Itoa(n.N)
	}
	return fmt.Errorf("elements %s tie for element %d, so none is taken", strings.Join(numbers, ", "), like.n)
}

// treeOf rebuilds the tree that a listing of every node was made from.
func treeOf(screen api.Screen) *uitree.Tree {
	tree := &uitree.Tree{Rotation: screen.Rotation, Display: image.Pt(screen.Width, screen.Height)}
	var open []*uitree.Node
	for i, e := range screen.Elements {
		n := &uitree.Node{
			N: i, Class: e.Class, Package: e.Package, ID: e.ID, Text: e.Text, Desc: e.Desc, Hint: e.Hint,
			Bounds:    image.Rectangle{Min: image.Pt(e.Bounds[0], e.Bounds[1]), Max: image.Pt(e.Bounds[2], e.Bounds[3])},
			Clickable: e.Clickable, LongClickable: e.LongClickable, Checkable: e.Checkable, Checked: e.Checked,
			Editable: e.Editable, Password: e.Password, Scrollable: e.Scrollable,
			Enabled: e.Enabled, Focused: e.Focused, Selected: e.Selected,
		}
		if open = open[:max(0, min(e.Depth, len(open)))]; len(open) == 0 {
			tree.Roots = append(tree.Roots, n)
		} else {
			n.Parent = open[len(open)-1]
			n.Parent.Children = append(n.Parent.Children, n)
		}
		open, tree.Nodes = append(open, n), append(tree.Nodes, n)
	}
	return tree
}
