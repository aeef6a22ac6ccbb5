package pilot_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/atomicfile"
	"github.com/superfarm/superfarm/internal/platform/llm"
	"github.com/superfarm/superfarm/internal/platform/llm/llmtest"
)

func TestMain(m *testing.M) { dt.Main(m) }

const notesApp, settingsApp = "dev.superfarm.notes", "com.android.settings"

// rig is a farm whose profile m is a scripted model.
type rig struct {
	*dt.Farm
	t     *testing.T
	model *llmtest.Server
}

// newRig boots Androids with few pixels, since a screenshot is most of a step's cost.
func newRig(t *testing.T, androids int, settings ...string) *rig {
	t.Parallel()
	r := &rig{t: t, model: llmtest.Start(t)}
	r.Farm = dt.Start(t, slices.Concat(r.model.Settings("m", llm.OpenAI), []string{"android.width=240", "android.height=426", "android.dpi=106"}, settings)...)
	r.Boot(androids)
	return r
}

// share runs cases one after another on one farm, since starting a daemon costs
// more than most of them do. Each gets a new model, and finds the farm as it began.
func share(t *testing.T, cases ...func(*testing.T, *rig)) {
	f := newRig(t, 1).Farm
	settings := dt.Must(os.ReadFile(f.Home.Config()))(t)
	for _, c := range cases {
		t.Run(path.Ext(runtime.FuncForPC(reflect.ValueOf(c).Pointer()).Name())[1:], func(t *testing.T) {
			defer f.Use(t)()
			r := &rig{f, t, llmtest.Start(t)}
			defer r.cancelAll()
			if err := errors.Join(atomicfile.Write(f.Home.Config(), settings, 0o600), os.RemoveAll(f.Home.Path("automation"))); err != nil {
				t.Fatal(err)
			}
			f.Set(r.model.Settings("m", llm.OpenAI)...)
			f.AwaitState(1, api.StateBooted)
			f.Faults(1)
			f.Sh(1, "pm clear "+notesApp)
			c(t, r)
		})
	}
}

// cancelAll frees the Android of what a case that failed has left.
func (r *rig) cancelAll() {
	for _, s := range dt.Must(r.PilotSessions(r.t.Context()))(r.t).Sessions {
		if !s.State.Ended() {
			dt.Must(r.CancelPilot(r.t.Context(), s.ID, api.PilotCancelRequest{}))(r.t)
		}
	}
}

// does returns a reply for each action, which may have a text after " = ".
func does(actions ...string) (replies []llmtest.Reply) {
	for _, action := range actions {
		action, text, _ := strings.Cut(action, " = ")
		answer, _ := json.Marshal(map[string]string{"action": action, "text": text, "reason": "it seems right"})
		replies = append(replies, llmtest.Say(string(answer)))
	}
	return replies
}

// thinks is a model that never answers.
var thinks = llmtest.Reply{Text: "{}", Hold: make(chan struct{})}

// editor is a goal that one tap reaches: toEditor.
func editor() api.PilotRequest {
	return api.PilotRequest{Goal: "Begin a note", Package: notesApp, Selector: "1", Success: "id:title"}
}

const toEditor = "tap New note"

func (r *rig) start(req api.PilotRequest, script ...llmtest.Reply) api.PilotSession {
	r.t.Helper()
	r.model.Script(script...)
	return dt.Must(r.StartPilot(r.t.Context(), req))(r.t)
}

// until follows a session, and fails as soon as only a person could bring it further.
func (r *rig) until(s api.PilotSession, done func(api.PilotSession) bool) api.PilotSession {
	r.t.Helper()
	for s.Revision = 0; ; {
		if s = dt.Must(r.FollowPilot(r.t.Context(), s))(r.t); done(s) {
			return s
		}
		r.mustGoOn(s)
	}
}

func (r *rig) mustGoOn(s api.PilotSession) {
	r.t.Helper()
	if s.State.Ended() || slices.ContainsFunc(s.Androids, func(a api.PilotAndroid) bool { return a.State == api.PilotNeedsAttention }) {
		r.t.Fatalf("the session %s goes no further:\n%s", s.ID, outline(s))
	}
}

// reaches waits until the first Android is in a state.
func (r *rig) reaches(s api.PilotSession, state api.PilotState) api.PilotSession {
	r.t.Helper()
	return r.until(s, func(s api.PilotSession) bool { return s.Androids[0].State == state })
}

func (r *rig) ended(s api.PilotSession) api.PilotSession {
	r.t.Helper()
	r.until(s, func(s api.PilotSession) bool { return s.State.Ended() })
	task := dt.Must(r.WaitTask(r.t.Context(), s.ID, nil))(r.t)
	if s = dt.Must(r.PilotSession(r.t.Context(), s.ID))(r.t); s.State != task.State {
		r.t.Errorf("the session is %s, and its task %s", s.State, task.State)
	}
	return s
}

func (r *rig) fly(req api.PilotRequest, actions ...string) api.PilotSession {
	r.t.Helper()
	return r.ended(r.start(req, does(actions...)...))
}

// asked waits until the newest session has brought the model's requests to so many.
func (r *rig) asked(n int) {
	r.t.Helper()
	dt.Eventually(r.t, "a request to the model", func() bool {
		s := dt.Must(r.PilotSessions(r.t.Context()))(r.t).Sessions[0]
		enough := len(r.model.Chats()) >= n
		if !enough {
			r.mustGoOn(s)
		}
		return enough
	})
}

func (r *rig) recordings(slug string) (ids []string) {
	d, _ := r.Dataset(r.t.Context(), slug) // there is none before its first recording
	for _, info := range d.Recordings {
		ids = append(ids, info.ID)
	}
	return ids
}

func (r *rig) intents(s api.PilotSession, id string) string {
	r.t.Helper()
	var intents []string
	for _, step := range dt.Must(r.Recording(r.t.Context(), s.Dataset, id))(r.t).Steps {
		intents = append(intents, step.Intent)
	}
	return strings.Join(intents, "; ")
}

func outline(s api.PilotSession) string {
	var b strings.Builder
	for _, android := range s.Androids {
		for _, run := range android.Runs {
			for _, a := range run.Actions {
				fmt.Fprintf(&b, "  %s: %s: %s%s %s\n", a.By, a.Words, a.Outcome, map[bool]string{true: ", kept"}[a.Kept], a.Detail)
			}
			fmt.Fprintf(&b, "%d.%d %s %s: %s\n", android.ID, run.N, run.State, run.Recording, run.Reason)
		}
	}
	return b.String()
}

// has fails unless the session's outline has these parts, in order.
func (r *rig) has(s api.PilotSession, parts ...string) {
	r.t.Helper()
	r.holds(outline(s), parts...)
}

func (r *rig) holds(text string, parts ...string) {
	r.t.Helper()
	rest := text
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			r.t.Errorf("no %q in its place in:\n%s", part, text)
			return
		}
	}
}
