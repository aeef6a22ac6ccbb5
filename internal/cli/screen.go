package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/ai/view"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/match"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/cli/term"
)

func (a *app) screenCommand() *cobra.Command {
	var (
		file    string
		options client.ScreenOptions
		like    likeness
		asModel bool
	)
	cmd := &cobra.Command{
		Use:   "screen [ID]",
		Short: "List what is on an Android's screen",
		Long: `It lists what a person could read or act on, in the terms that flows use. With
--file it reads a dump saved from uiautomator, and needs no daemon.

--find takes an element as a flow writes it: exact text, or a value after id:,
text:, desc: or regex:. It exits with 1 if nothing matches.

--like lists the element that the matcher takes for element N of an older dump.
It exits with 1 if that element is gone, or if several tie.

--as-model prints the listing as an AI agent gets it: shorter, and without what
fields hold.`,
		Example: `sf screen 1
sf screen 1 --find 'desc:New note'
sf screen --file window_dump.xml --all
sf screen --file new.xml --like old.xml:12`,
		PreRunE: func(cmd *cobra.Command, args []string) error {
			if (len(args) == 0) == (file == "") {
				return usagef("give either the ID of an Android or --file")
			}
			switch flags := cmd.Flags(); {
			case asModel && (flags.Changed("like") || flags.Changed("find") || options.All || options.Selectors):
				return usagef("--as-model goes with none of --find, --like, --all and --selectors")
			case flags.Changed("like") && flags.Changed("find"):
				return usagef("give either --find or --like")
			case flags.Changed("like"):
				return like.parse(file)
			case flags.Changed("threshold"):
				return usagef("--threshold goes with --like")
			case flags.Changed("find"):
				_, err := element.Parse(options.Find)
				return prefixed("--find", err)
			}
			return nil
		},
		RunE: offline(func(ctx context.Context, args []string) (err error) {
			if like.arg != "" {
				return a.screenLike(ctx, args, file, like)
			}
			if asModel {
				return a.screenAsModel(ctx, args, file)
			}
			var screen api.Screen
			if file != "" {
				screen, err = a.savedScreen(ctx, file, options)
			} else if err = a.connect(); err == nil {
				screen, err = a.farm.Screen(ctx, atoi(args[0]), options)
			}
			if err != nil {
				return err
			}
			if options.Find == "" {
				return a.answer(screen, func() {
					a.Out.Print(a.Out.Paint(term.Bold, screenTitle(screen)))
					a.Out.Print(elementLines(a.Out, screen.Elements, "")...)
				})
			}
			err = a.answer(screen, func() { a.Out.Print(elementLines(a.Out, screen.Elements, "")...) })
			if err == nil && len(screen.Elements) == 0 {
				return fmt.Errorf("nothing on the screen matches %q; leave out --find to see what is there", options.Find)
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&options.Find, "find", "", "list only what matches this `ELEMENT`")
	cmd.Flags().StringVar(&like.arg, "like", "", "list only what the matcher takes for element N of a dump, given as `DUMP:N`")
	cmd.Flags().Float64Var(&like.threshold, "threshold", match.DefaultThreshold, "the least `SCORE` that --like takes, as automation.match_threshold")
	cmd.Flags().BoolVar(&options.All, "all", false, "list every node, those for layout too")
	cmd.Flags().BoolVar(&options.Selectors, "selectors", false, "add what a flow writes to mean each element alone")
	cmd.Flags().BoolVar(&asModel, "as-model", false, "print what the tool read_screen gives a model")
	cmd.Flags().StringVar(&file, "file", "", "read this `DUMP`, or stdin for -")
	return cmd
}

func (a *app) screenAsModel(ctx context.Context, args []string, file string) error {
	result := api.CallResult{State: api.CallDone, Tool: "read_screen"}
	if file != "" {
		tree, err := a.readDump(ctx, file)
		if err != nil {
			return err
		}
		result.Text = view.Policy{}.List(tree).Text(view.DefaultRows)
	} else {
		err := a.connect()
		if err == nil {
			result, err = a.farm.CallTool(ctx, api.CallRequest{Tool: result.Tool, Arguments: fmt.Appendf(nil, `{"id":%d}`, atoi(args[0])), Caller: "sf screen"})
		}
		if err != nil {
			return err
		}
	}
	if result.State != api.CallDone {
		return errors.New(result.Text)
	}
	return a.answer(result, func() {
		for line := range strings.SplitSeq(result.Text, "\n") {
			a.Out.Print(term.Sprintf("%s", line))
		}
	})
}

func (a *app) readDump(ctx context.Context, file string) (*uitree.Tree, error) {
	data, err := a.readInput(ctx, file, uitree.MaxBytes)
	if err != nil {
		return nil, err
	}
	tree, err := uitree.Parse(data)
	return tree, prefixed(inputName(file), err)
}

func (a *app) savedScreen(ctx context.Context, file string, options client.ScreenOptions) (api.Screen, error) {
	tree, err := a.readDump(ctx, file)
	if err != nil {
		return api.Screen{}, err
	}
	chosen, err := element.NewView(options.Find, options.All, options.Selectors)
	if err != nil {
		return api.Screen{}, err
	}
	return chosen.Of(tree)
}

func screenTitle(s api.Screen) string {
	name := orDash(s.Package)
	switch {
	case strings.Contains(s.Activity, "/"):
		name = s.Activity
	case strings.HasPrefix(s.Activity, s.Package+"."):
		name += "/" + s.Activity[len(s.Package):]
	case s.Activity != "":
		name += "/" + s.Activity
	}
	return fmt.Sprintf("%s, %dx%d", name, s.Width, s.Height)
}

// maxIndent keeps a deep tree's lines from starting off the screen.
const maxIndent = 24

// elementLines gives each element a line: its number, class, names, abilities and bounds.
func elementLines(out *term.Output, elements []api.Element, margin string) []term.Styled {
	width := 0
	for _, e := range elements {
		width = max(width, len(fmt.Sprint(e.N)))
	}
	lines := make([]term.Styled, len(elements))
	for i, e := range elements {
		line := term.Sprintf("%s%s  %s%s", margin, out.Paint(term.Dim, fmt.Sprintf("%*d", width, e.N)),
			strings.Repeat("  ", min(max(e.Depth, 0), maxIndent)), orDash(e.Class[strings.LastIndex(e.Class, ".")+1:]))
		add := func(style term.Style, format, value string) {
			if value != "" {
				line += " " + out.Paint(style, term.Sprintf(format, value))
			}
		}
		add(term.Green, `"%s"`, e.Text)
		add(term.Cyan, "id:%s", e.ID[strings.Index(e.ID, "/")+1:])
		add(term.Cyan, `desc:"%s"`, e.Desc)
		add(term.Plain, `hint:"%s"`, e.Hint)
		add(term.Yellow, "(%s)", strings.Join(abilities(e), ", "))
		add(term.Dim, "%s", fmt.Sprintf("[%d,%d][%d,%d]", e.Bounds[0], e.Bounds[1], e.Bounds[2], e.Bounds[3]))
		add(term.Bold, "→ %s", e.Selector)
		lines[i] = line
	}
	return lines
}

func abilities(e api.Element) []string {
	var words []string
	for _, flag := range []struct {
		set  bool
		word string
	}{
		{e.Clickable, "clickable"}, {e.LongClickable && !e.Editable, "long-clickable"}, {e.Editable, "editable"},
		{e.Password, "password"}, {e.Checked, "checked"}, {e.Checkable && !e.Checked, "unchecked"},
		{e.Scrollable, "scrollable"}, {e.Focused, "focused"}, {e.Selected, "selected"}, {!e.Enabled, "disabled"},
	} {
		if flag.set {
			words = append(words, flag.word)
		}
	}
	return words
}

func (a *app) screenshotCommand() *cobra.Command {
	return a.pictureCommand("android", "PNG", ".png", (*client.Client).Screenshot, &cobra.Command{
		Use:   "screenshot ID",
		Short: "Save a picture of an Android's screen",
		Example: `sf screenshot 1
sf screenshot 1 -o login.png`,
	})
}

// pictureCommand makes cmd save a picture of the Android that it is given, by default as PREFIX-ID.EXT.
func (a *app) pictureCommand(prefix, format, ext string, take func(*client.Client, context.Context, int) ([]byte, error), cmd *cobra.Command) *cobra.Command {
	var output string
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if output == stdio && a.Out.Terminal {
			return usagef("a %s cannot be shown on a terminal; redirect it, or name a file with -o", format)
		}
		return a.checkOutput(output)
	}
	cmd.RunE = a.online(func(ctx context.Context, args []string) error {
		id := atoi(args[0])
		picture, err := take(a.farm, ctx, id)
		if err != nil {
			return err
		}
		return a.download(output, fmt.Sprintf("%s-%d%s", prefix, id, ext), func(w io.Writer) (int64, error) {
			n, err := w.Write(picture)
			return int64(n), err
		})
	})
	cmd.Flags().StringVarP(&output, "output", "o", "", fmt.Sprintf("the `FILE` or folder to write, or - for stdout (default %s-ID%s)", prefix, ext))
	return cmd
}
