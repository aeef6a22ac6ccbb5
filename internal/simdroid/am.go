package simdroid

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/simdroid/shell"
	"github.com/superfarm/superfarm/internal/simdroid/ui"
)

const flagNewTask = 0x10000000

// intent is an intent as a command line gives it.
type intent struct {
	ui.Intent
	mimeType string
	extras   bool
	options  []string // the command's own, such as -W
}

// intent reads what Intent.parseCommandArgs does, and the options in own.
func (r *request) intent(own ...string) intent {
	var in intent
	flags := map[string]int{"--activity-clear-task": ui.FlagClearTask, "--activity-clear-top": ui.FlagClearTop, "--activity-single-top": ui.FlagSingleTop}
	for option := r.option(); option != ""; option = r.option() {
		switch option {
		case "-a":
			in.Action = r.required()
		case "-d":
			in.Data = r.required()
		case "-t":
			in.mimeType = r.required()
		case "-c":
			in.Categories = append(in.Categories, r.required())
		case "-p":
			in.Package = r.required()
		case "-n":
			r.component(&in, r.required())
		case "-f":
			in.Flags = int(r.number())
		case "--user", "--display":
			r.required()
		case "-e", "--es", "--ez", "--ei", "--el", "--ef", "--eu", "--ecn", "--esa", "--eia":
			r.required()
			r.required()
			in.extras = true
		default:
			if !slices.Contains(own, option) && !strings.HasPrefix(option, "--activity-") {
				r.throw(illegalArgument("Unknown option: %s", option))
			}
			in.Flags, in.options = in.Flags|flags[option], append(in.options, option)
		}
	}
	r.target(&in, r.optional())
	return in
}

// target reads the last argument of an intent: a URI, a component or a package.
func (r *request) target(in *intent, target string) {
	switch {
	case target == "":
		if in.Action+in.Data+in.Package+in.mimeType == "" && in.Categories == nil {
			r.throw(illegalArgument("No intent supplied"))
		}
		return
	case strings.Contains(target, ":"):
		in.Action, in.Data = cmp.Or(in.Action, ui.ActionView), target
		return
	case strings.Contains(target, "/"):
		r.component(in, target)
	default:
		in.Package = target
	}
	if in.Action = cmp.Or(in.Action, ui.ActionMain); in.Categories == nil {
		in.Categories = []string{ui.CategoryLauncher}
	}
}

func (r *request) component(in *intent, name string) {
	if in.Package, in.Activity, _ = strings.Cut(name, "/"); in.Activity == "" {
		r.throw(illegalArgument("Bad component name: %s", name))
	} else if in.Activity[0] == '.' {
		in.Activity = in.Package + in.Activity
	}
}

// String is Intent.toString, which hides the path of a web address.
func (in intent) String() string {
	var b strings.Builder
	add := func(present bool, format string, value any) {
		if present {
			fmt.Fprintf(&b, format+" ", value)
		}
	}
	data := in.Data
	if parts := strings.SplitN(data, "/", 4); len(parts) > 2 && (parts[0] == "http:" || parts[0] == "https:") {
		data = strings.Join(parts[:3], "/") + "/..."
	}
	add(in.Action != "", "act=%s", in.Action)
	add(in.Categories != nil, "cat=[%s]", strings.Join(in.Categories, ","))
	add(data != "", "dat=%s", data)
	add(in.mimeType != "", "typ=%s", in.mimeType)
	add(in.Flags != 0, "flg=%#x", in.Flags)
	add(in.Package != "" && in.Activity == "", "pkg=%s", in.Package)
	add(in.Activity != "", "cmp=%s", ui.ShortComponent(in.Package+"/"+in.Activity))
	add(in.extras, "%s", "(has extras)")
	return "Intent { " + b.String() + "}"
}

func (s *system) activityService(ctx context.Context, r *request) error {
	switch r.verb {
	case "start", "start-activity":
		return s.startActivity(ctx, r)
	case "instrument":
		if r.Args[0] == "cmd" {
			return r.fail(255, "Error: must be invoked through 'am instrument'.")
		}
		return s.instrument(ctx, r)
	case "broadcast":
		in := r.intent()
		if in.Flags |= 0x400000; r.err == nil {
			s.receiveBroadcast(in)
			r.Printf("Broadcasting: %v\nBroadcast completed: result=0\n", in)
		}
	case "force-stop", "crash", "kill":
		r.options()
		switch pkg := r.required(); {
		case r.verb == "crash":
			s.ui.Crash(pkg)
		case r.verb == "force-stop" || !strings.HasPrefix(s.ui.Focus().Activity, pkg+"/"):
			s.ui.ForceStop(pkg)
		}
	case "get-current-user":
		r.Printf("0\n")
	default:
		return errUnknownCommand
	}
	return r.err
}

func (s *system) startActivity(ctx context.Context, r *request) error {
	in := r.intent("-W", "-S", "-D")
	if r.err != nil {
		return r.err
	}
	if component, err := s.ui.Resolve(in.Intent); err == nil && slices.Contains(in.options, "-S") {
		pkg, _, _ := strings.Cut(component, "/")
		r.Printf("Stopping: %s\n", pkg)
		s.ui.ForceStop(pkg)
	}
	r.Printf("Starting: %v\n", in)
	waits, out, began := slices.Contains(in.options, "-W"), r.Stderr, time.Now()
	if waits {
		out = r.Stdout
	}
	in.Flags |= flagNewTask
	result, err := s.ui.Start(in.Intent)
	switch {
	case errors.Is(err, ui.ErrNoActivity):
		fmt.Fprintf(out, "Error type 3\nError: Activity class {%s/%s} does not exist.\n", in.Package, in.Activity)
	case err != nil:
		fmt.Fprintf(out, "Error: Activity not started, unable to resolve %v\n", in)
	case result.State == ui.Hot:
		fmt.Fprintln(out, "Warning: Activity not started, its current task has been brought to the front")
	case result.State == ui.DeliveredToTop:
		fmt.Fprintln(out, "Warning: Activity not started, intent has been delivered to currently running top-most instance.")
	}
	if err != nil {
		return exitError(since(s, 35, 1, 0))
	}
	s.maybePopup()
	if waits && shell.Sleep(ctx, time.Until(s.ui.SettlesAt())) {
		state := map[ui.LaunchState]string{ui.Cold: "COLD", ui.Warm: "WARM", ui.Hot: "HOT", ui.DeliveredToTop: "UNKNOWN (0)"}[result.State]
		ms := time.Since(began).Milliseconds()
		r.Printf("Status: ok\n%sActivity: %s\n%sTotalTime: %d\nWaitTime: %[4]d\nComplete\n",
			since(s, 29, "LaunchState: "+state+"\n", ""), ui.ShortComponent(result.Component), since(s, 29, "", fmt.Sprintf("ThisTime: %d\n", ms)), ms)
	}
	return nil
}

// monkey serves the common way to launch an app, `monkey -p PACKAGE 1`. It
// sends no random events.
func (s *system) monkey(_ context.Context, p *shell.Proc) int {
	i := slices.Index(p.Args, "-p")
	if i < 0 || i+2 >= len(p.Args) || p.Args[len(p.Args)-1] != "1" {
		return p.Fail(255, "** Error: the simulator's monkey only launches apps: monkey -p PACKAGE 1")
	}
	if !s.ready() {
		return p.Fail(253, "** Error: Unable to connect to activity manager; is the system running?")
	}
	for _, arg := range p.Args[1:] {
		p.Printf("  bash arg: %s\n", arg)
	}
	if _, err := s.ui.Start(ui.Intent{Action: ui.ActionMain, Categories: []string{ui.CategoryLauncher}, Package: p.Args[i+1], Flags: flagNewTask | ui.FlagResetTask}); err != nil {
		p.Printf("** No activities found to run, monkey aborted.\n")
		return 252
	}
	s.maybePopup()
	p.Printf("Events injected: 1\n## Network stats: elapsed time=0ms (0ms mobile, 0ms wifi, 0ms not connected)\n")
	return 0
}
