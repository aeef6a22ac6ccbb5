package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/element"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

const (
	maxNearest = 5
	// evidenceTime bounds the look at the screen after a failure.
	evidenceTime = 15 * time.Second
)

// failure is why a step cannot go on.
type failure struct {
	message string
	code    api.Code // command_failed if empty
	cause   error    // the device's error, if that is why
	sought  string
	query   *element.Query // to find the nearest elements by
	// curable is set if waiting may help.
	curable bool
	// absent is set if what the step needs is just not there, which is all that
	// an optional step forgives.
	absent bool
}

func (f *failure) Error() string { return f.message }
func (f *failure) Unwrap() error { return f.cause }

func failf(format string, args ...any) *failure {
	return &failure{message: fmt.Sprintf(format, args...)}
}

// pendingf returns a failure that waiting may cure.
func pendingf(format string, args ...any) *failure {
	return &failure{message: fmt.Sprintf(format, args...), curable: true}
}

// missf returns a failure that waiting may cure, and that an optional step forgives.
func missf(format string, args ...any) *failure {
	return &failure{message: fmt.Sprintf(format, args...), curable: true, absent: true}
}

func notFound(q element.Query, tree *uitree.Tree) *failure {
	f := missf("%s", cmp.Or(q.Explain(tree), "it is not on screen"))
	f.query = &q
	return f
}

func ambiguous(q element.Query, matches int) *failure {
	f := pendingf(`%d elements match; say which with "index" (0 to %d), "id" or "within"`, matches, matches-1)
	f.query = &q
	return f
}

// seeking records in a failure what was sought, unless it already says.
func seeking(err error, what string) error {
	if f, ok := errors.AsType[*failure](err); ok && f.sought == "" {
		f.sought = what
	}
	return err
}

// conclude puts the evidence for err in the report, and returns the run's error.
func (r *run) conclude(ctx context.Context, err error) error {
	step := r.report.Steps[r.current]
	evidence := &api.RunFailure{Step: step.Number, Line: step.Line, Summary: r.veil.line(step.Summary)}
	r.report.Failure = evidence
	if cause := context.Cause(ctx); cause != nil {
		evidence.Message = r.veil.line("stopped: " + cause.Error())
		return cause
	}
	f, ok := errors.AsType[*failure](err)
	if !ok {
		f = &failure{message: err.Error(), cause: err}
	}
	evidence.Sought = r.veil.line(f.sought)
	findings, front := r.inspect(ctx, f, evidence)
	evidence.Message = r.veil.line(strings.Join(append([]string{f.message}, findings...), "; "))
	line := fmt.Sprintf("step %d (line %d), %s: %s", step.Number, step.Line, evidence.Summary, evidence.Message)
	if front.Package != "" {
		// The evidence has it with the screen; the error must stand alone.
		line += r.veil.line("; on screen: " + shortName(front))
	}
	return api.Errorf(cmp.Or(f.code, api.CodeCommandFailed), "%w", &failure{message: line, cause: f.cause})
}

// inspect adds the screen to the evidence, and returns what stands out on it
// and which activity is in front.
func (r *run) inspect(ctx context.Context, f *failure, evidence *api.RunFailure) (findings []string, front device.Activity) {
	fault := api.CodeOf(f.cause)
	if fault == api.CodeTimeout {
		return nil, front // the device has stopped answering
	}
	ctx, cancel := context.WithTimeout(ctx, evidenceTime)
	defer cancel()
	// The failure stands whether or not these work.
	tree := r.reading
	if tree == nil && fault != api.CodeScreenError {
		tree, _ = r.screen(ctx)
	}
	front, _ = r.device.Foreground(ctx)

	var dialog string
	if tree != nil {
		evidence.Screen = new(r.veil.listing(tree, tree.Compact()))
		if f.query != nil {
			evidence.Nearest = r.veil.listing(tree, f.query.Nearest(tree, maxNearest)).Elements
		}
		if len(evidence.Nearest) > 0 && len(f.query.FindAll(tree)) == 0 {
			findings = append(findings, "the nearest is "+describe(evidence.Nearest[0]))
		}
		dialog, _ = r.crashDialog(tree)
	}
	if front.Package != "" {
		evidence.Screen = cmp.Or(evidence.Screen, &api.Screen{Package: front.Package, Elements: []api.Element{}})
		evidence.Screen.Activity = front.Name
	}
	switch {
	case dialog != "":
		findings = append(findings, dialog)
	case front.Package != "" && r.app != "" && front.Package != r.app:
		findings = append(findings, r.app+" has quit, crashed or been covered")
	}
	return findings, front
}

// describe names an element by what a flow could find it by.
func describe(e api.Element) string {
	// Android's own labels use these, which look like ' and - but do not match them.
	lookalikes := strings.NewReplacer("\u2019", `\u2019`, "\u2011", `\u2011`)
	var parts []string
	for _, attr := range [][2]string{{"text", e.Text}, {"desc", e.Desc}, {"id", e.ID[strings.LastIndexByte(e.ID, '/')+1:]}} {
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
func (r *run) crashDialog(tree *uitree.Tree) (description string, crashed bool) {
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
		return "", false
	case hangs:
		return r.veil.line(fmt.Sprintf("an app is not responding: Android says %q", title)), false
	}
	return r.veil.line(fmt.Sprintf("an app has crashed: Android says %q", title)), true
}

// crashed reports whether the last reading shows a crash, which no wait will outlast.
func (r *run) crashed() bool {
	if r.reading == nil {
		return false
	}
	_, crashed := r.crashDialog(r.reading)
	return crashed
}
