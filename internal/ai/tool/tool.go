// Package tool says what a tool is. A tool is declared once, and only the gate runs it.
package tool

import (
	"context"
	"encoding/json"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

// Tool is one tool. Its Treatment is the gate's to fill in.
type Tool struct {
	api.Tool
	// Prepare checks the arguments and settles all that the call would do. It changes nothing.
	Prepare func(ctx context.Context, env Env, arguments json.RawMessage) (*Action, error)

	// room is how many more bytes than any other its arguments may have.
	room int
}

// MaxArguments is the most bytes of JSON that a call's arguments may have.
func (t Tool) MaxArguments() int { return min(maxArguments+t.room, api.MaxCallBytes) }

// Env is whom a call is for.
type Env struct {
	// Caller is what services are called with. It has the agent's name, Androids
	// and lifetime, and the scope that the gate lends it.
	Caller  *auth.Caller
	Session *Session
	// Shown says that a person approved this one call from a card with its Label.
	Shown bool
	// Midway says that a plan goes on after this call, so nobody can use the screen that it leaves.
	Midway bool
}

// Action is a prepared call. Run is closed over the very arguments, Androids and
// files that Summary describes, so nothing can change between a yes and the deed.
type Action struct {
	// Arguments are the checked ones, with defaults filled in, in one spelling.
	Arguments json.RawMessage
	// Abridged, unless nil, stands for them wherever they are stored or sent on. It has only the size of what goes into a file.
	Abridged json.RawMessage
	// Summary is the farm's wording of it. It holds nothing that a device wrote.
	Summary string
	// Label is what a device calls the element that it acts on, if any.
	Label    string
	Androids farm.Chosen
	// Packages, for input and for launching or stopping an app, are the apps that it
	// would reach. It is nil for all else, and for input that leaves an app, such as HOME.
	// An app that cannot be told is left out, so it may be empty and not nil.
	Packages []string
	// OnScreen says that Packages and Label were read off the screen as it is now.
	OnScreen bool
	// Opens is the app that it brings to the front, if any.
	Opens string
	// App is one that it works on in another way, for the deny rules. It may be AnyApp.
	App string
	// Workdir and Path say which file or folder it is about, if any.
	Workdir, Path string
	// Writes says that it may change files there, and Frozen that it has read those that it will use.
	Writes, Frozen bool
	// Preview is what it would write there, for the person who is asked.
	Preview string
	// Admin says that it takes more than the scope operate. It then always waits for
	// an admin's approval, and only that lends Run the scope.
	Admin bool
	// Run does it, once. If within is not nil, input must reach only those packages:
	// it looks again just before it acts, and refuses otherwise.
	Run func(ctx context.Context, env Env, within []string) (Result, error)
}

// AnyApp stands for an app that Android will choose.
const AnyApp = "*"

// Result is what a tool has to say. An error's message may quote a device, so the
// gate treats it as Device is treated.
type Result struct {
	// Text is in the farm's own words.
	Text string
	// Device is all that a device or an app wrote. The gate puts it in the marked block.
	Device string
	// Page says that Device is a page of a workdir's, which has limits of its own, and so is not cut.
	Page      bool
	File      *api.ToolFile
	Image     []byte
	ImageType string
	// Failed says that it ran and did not succeed, at least not on every Android.
	Failed bool
	// Task is the id of the task that it started. The call lasts as long as that does.
	Task string
	// Finish, with Task, waits for the task's end and gives the call's result.
	Finish func(ctx context.Context) (Result, error)
}

// OwnWordsError marks an error whose message quotes no device, so that the gate
// gives it to the model as guidance, outside the marked block.
type OwnWordsError struct {
	Err error
	// Device is what a device wrote that goes with it, for the block.
	Device string
}

func (e OwnWordsError) Error() string { return e.Err.Error() }

func (e OwnWordsError) Unwrap() error { return e.Err }
