package engine

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// failure is why a step cannot go on.
type failure struct {
	message string
	code    api.Code // command_failed if empty
	cause   error    // the device's error, if that is why
	sought  string
	finder  Finder // to find the nearest elements by
	// curable is set if waiting may help.
	curable bool
	// absent is set if what the step needs is just not there, which is all that
	// an optional step forgives.
	absent bool
	// unsafe is set if input was refused, or may have landed: only a person can say how to go on.
	unsafe bool
	// final is set if not even a person can help.
	final bool

	// evidence and verdict are set once the failure is a step's. The verdict is
	// the line that tells it all.
	evidence *api.RunFailure
	verdict  string
}

func (f *failure) Error() string { return f.message }
func (f *failure) Unwrap() error { return f.cause }

func asFailure(err error) *failure {
	f, _ := errors.AsType[*failure](err)
	return f
}

func toFailure(err error) *failure {
	return cmp.Or(asFailure(err), &failure{message: err.Error(), cause: err})
}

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

// Failf returns an error that ends a wait at once.
func Failf(format string, args ...any) error { return failf(format, args...) }

// Missf returns an error that says what is not so yet. Await tries again after it.
func Missf(format string, args ...any) error { return missf(format, args...) }

// NotFound is Missf for an element, whose nearest likenesses go in the evidence.
func NotFound(finder Finder, tree *uitree.Tree) error { return notFound(finder, tree) }

// IsAbsent reports whether an error only says that something was not there in time.
func IsAbsent(err error) bool {
	f := asFailure(err)
	return f != nil && f.absent
}

// CanRetry reports whether a script may try again after an error, or pass over
// it. It may not if the device failed, or input was refused or may have landed.
func CanRetry(err error) bool {
	f := toFailure(err)
	return !f.unsafe && !f.final && !f.ofDevice()
}

// ofDevice reports whether the failure says nothing of the app.
func (f *failure) ofDevice() bool {
	e, ok := errors.AsType[*api.Error](f.cause)
	if ok && e.Code == api.CodeScreenError {
		return e.Detail["reason"] != "not_idle" && e.Detail["reason"] != "emoji"
	}
	return ok && (e.Code == api.CodeDeviceUnavailable || e.Code == api.CodeTimeout || e.Code == api.CodeRefused && e.Detail["reason"] == "input_denied")
}

func notFound(finder Finder, tree *uitree.Tree) *failure {
	f := missf("%s", cmp.Or(explain(finder, tree), "it is not on screen"))
	f.finder, f.sought = finder, finder.String()
	return f
}

func ambiguous(finder Finder, matches int) *failure {
	f := pendingf(`%d elements match; say which with "index" (0 to %d), "id" or "within"`, matches, matches-1)
	f.finder, f.sought = finder, finder.String()
	return f
}

// seeking records in a failure what was sought, unless it already says.
func seeking(err error, what string) error {
	if f := asFailure(err); f != nil && f.sought == "" {
		f.sought = what
	}
	return err
}
