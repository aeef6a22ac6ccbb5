package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

const (
	maxNearest  = 5
	maxLogLines = 200
	// evidenceTime bounds the look at the device after a failure.
	evidenceTime = 15 * time.Second
)

// investigate returns a step's failure with its evidence.
func (d *Driver) investigate(step *frame, cause *failure) *failure {
	f := *cause
	e := &api.RunFailure{
		Kind: api.FailureTest, Step: d.top, File: step.File, Line: step.Line, Summary: d.veil.line(step.Summary), Sought: d.veil.line(f.sought),
	}
	if f.evidence = e; d.clock.outer.Err() != nil {
		e.Kind, e.Message = "", d.veil.line("stopped: "+context.Cause(d.clock.outer).Error())
		return &f
	}
	if f.ofDevice() {
		e.Kind = api.FailureDevice
	}
	findings, front := d.inspect(&f, e)
	e.Message = d.veil.line(strings.Join(append([]string{f.message}, findings...), "; "))
	f.verdict = fmt.Sprintf("%s, %s: %s", d.place(step), e.Summary, e.Message)
	if front.Package != "" {
		// The evidence has it with the screen; the error must stand alone.
		f.verdict += d.veil.line("; on screen: " + shortName(front))
	}
	return &f
}

// inspect adds the screen and the log to the evidence, and returns what stands
// out in them and which activity is in front. The failure stands whether or not
// any of it can be had.
func (d *Driver) inspect(f *failure, e *api.RunFailure) (findings []string, front device.Activity) {
	fault := api.CodeOf(f.cause)
	if fault == api.CodeTimeout {
		return nil, front // the device has stopped answering
	}
	ctx, cancel := context.WithTimeout(d.clock.outer, evidenceTime)
	defer cancel()
	tree := d.reading
	if time.Since(d.readAt) > freshFor {
		tree = nil // it would not be what the screenshot shows, nor say where to paint over that
	}
	if tree == nil && fault != api.CodeScreenError {
		tree, _ = d.read(ctx)
	}
	front, _ = d.device.Foreground(ctx)

	var trouble string
	if tree != nil {
		findings = d.inspectScreen(tree, f, e)
		if dialog, kind := crashDialog(tree); dialog != "" {
			trouble, e.Kind = dialog, kind
		}
	}
	if front.Package != "" {
		e.Screen = cmp.Or(e.Screen, &api.Screen{Package: front.Package, Elements: []api.Element{}})
		e.Screen.Activity = front.Name
	}
	if d.opts.Keep != nil {
		if shot, err := d.picture(ctx, "failure", tree); err == nil {
			e.Screenshot, e.Painted = &shot, d.veil.active()
		}
	}
	trouble = cmp.Or(trouble, d.inspectLog(ctx, e))
	if trouble == "" && front.Package != "" && d.app != "" && front.Package != d.app {
		trouble = d.app + " has quit, crashed or been covered"
	}
	if trouble != "" {
		findings = append(findings, trouble)
	}
	return findings, front
}

func (d *Driver) inspectScreen(tree *uitree.Tree, f *failure, e *api.RunFailure) (findings []string) {
	e.Screen = new(d.veil.listing(tree, tree.Compact()))
	if f.finder != nil {
		e.Nearest = d.veil.listing(tree, f.finder.Nearest(tree, maxNearest)).Elements
		if found, err := f.finder.Find(tree); err == nil && len(found) == 0 && len(e.Nearest) > 0 {
			findings = append(findings, "the nearest is "+describe(e.Nearest[0]))
		}
	}
	if o := d.showing(tree, true); o != nil {
		findings = append(findings, fmt.Sprintf("the pop-up %q is back, and was closed %d times already; raise its max_dismissals", o.Name, o.MaxDismissals))
	}
	return findings
}

// inspectLog adds what was logged during the run, and describes the last crash
// or ANR of one of the run's apps, if there was one.
func (d *Driver) inspectLog(ctx context.Context, e *api.RunFailure) (trouble string) {
	log, _ := d.device.LogSince(ctx, d.clock.elapsed())
	for _, l := range log[max(len(log)-maxLogLines, 0):] {
		e.Logcat = append(e.Logcat, d.veil.line(l.String()))
	}
	for _, in := range slices.Backward(device.Incidents(log)) {
		if !slices.Contains(d.launched, in.Package) && in.Package != d.outline.Package {
			continue
		}
		if e.Stack = d.veil.scrub(in.Stack); e.Kind == api.FailureTest {
			e.Kind = in.Kind
		}
		if in.Kind == api.FailureANR {
			return fmt.Sprintf("%s stopped responding: %.200s", in.Package, d.veil.scrub(in.Cause))
		}
		return fmt.Sprintf("%s has crashed: %.200s", in.Package, d.veil.scrub(in.Cause))
	}
	return ""
}

// describe names an element by what a flow could find it by.
func describe(e api.Element) string {
	// Android's own labels use these, which look like ' and - but do not match them.
	lookalikes := strings.NewReplacer("\u2019", `\u2019`, "\u2011", `\u2011`)
	var parts []string
	for _, attr := range [][2]string{{"text", e.Text}, {"desc", e.Desc}, {"id", uitree.ShortID(e.ID)}} {
		if attr[1] != "" {
			parts = append(parts, fmt.Sprintf("%s: %.60q", attr[0], attr[1]))
		}
	}
	if len(parts) == 0 {
		parts = append(parts, fmt.Sprintf("cls: %q", e.Class))
	}
	return "{" + lookalikes.Replace(strings.Join(parts, ", ")) + "}"
}

// crashDialog describes the dialog that Android shows for an app that has
// crashed or hangs, or returns "". Only the one for a crash stays for good.
func crashDialog(tree *uitree.Tree) (description string, kind api.FailureKind) {
	var title string
	var shown, hangs bool
	for _, n := range tree.Nodes {
		shown = shown || strings.HasPrefix(n.ID, "android:id/aerr_")
		hangs = hangs || n.ID == "android:id/aerr_wait"
		if n.ID == "android:id/alertTitle" {
			title = n.Text
		}
	}
	switch {
	case !shown:
		return "", ""
	case hangs:
		return fmt.Sprintf("an app is not responding: Android says %q", title), api.FailureANR
	}
	return fmt.Sprintf("an app has crashed: Android says %q", title), api.FailureCrash
}

// Crash words Android's dialog about an app that has crashed or hangs, if a screen is that.
func Crash(tree *uitree.Tree) string {
	description, _ := crashDialog(tree)
	return description
}

// shortName writes an activity as Android's tools do: com.example/.Main.
func shortName(a device.Activity) string {
	if rest, ok := strings.CutPrefix(a.Name, a.Package+"."); ok {
		return a.Package + "/." + rest
	}
	return a.Package + "/" + a.Name
}
