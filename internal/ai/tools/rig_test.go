package tools_test

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

func TestMain(m *testing.M) { dt.Main(m) }

const (
	notes    = "dev.superfarm.notes"
	settings = "com.android.settings"
	password = "open sesame" // of the account that Notes accepts
)

// rig is a farm of simulated Androids, with one session of an agent's.
type rig struct {
	*dt.Farm
	t     *testing.T
	agent *client.Client
}

func start(t *testing.T, androids int, config ...string) rig {
	t.Parallel()
	f := dt.Start(t, append([]string{"android.runtime=sim", "ai.policy=allow", "ai.deny=[]", "android.width=270", "android.height=480", "android.dpi=120"}, config...)...)
	if androids > 0 {
		f.Boot(androids)
	}
	_, agent := f.As(api.ScopeAssistant, "")
	return rig{f, t, agent}
}

func (r rig) policy(policy string) {
	r.t.Helper()
	dt.Must(r.PatchConfig(r.t.Context(), api.ConfigPatch{Patch: map[string]any{"ai": map[string]any{"policy": policy}}}))(r.t)
}

// send makes a call that is written as a tool's name and its arguments.
func (r rig) send(wait *float64, line string, args ...any) api.CallResult {
	r.t.Helper()
	name, arguments, _ := strings.Cut(fmt.Sprintf(line, args...), " ")
	result := dt.Must(r.agent.CallTool(r.t.Context(), api.CallRequest{Tool: name, Arguments: json.RawMessage(arguments), Session: "s", Wait: wait}))(r.t)
	r.t.Logf("%s %s: %s\n%s", name, arguments, result.State, result.Text)
	return result
}

// do makes a call that must succeed, and returns its text.
func (r rig) do(line string, args ...any) string {
	r.t.Helper()
	result := r.send(nil, line, args...)
	if result.State != api.CallDone {
		r.t.Fatalf("it is %s", result.State)
	}
	return result.Text
}

// fails makes a call that must not succeed, and must say some words.
func (r rig) fails(words, line string, args ...any) string {
	r.t.Helper()
	return r.failed(words, r.send(nil, line, args...))
}

func (r rig) failed(words string, result api.CallResult) string {
	r.t.Helper()
	if result.State != api.CallFailed && result.State != api.CallRefused {
		r.t.Fatalf("it is %s", result.State)
	}
	return r.has(result.Text, words)
}

// ask makes a call that must wait for approval.
func (r rig) ask(line string, args ...any) (api.CallResult, api.Approval) {
	r.t.Helper()
	result := r.send(new(0.0), line, args...)
	if result.State != api.CallPending {
		r.t.Fatalf("it is %s", result.State)
	}
	return result, dt.Must(r.Approval(r.t.Context(), result.Approval))(r.t)
}

func (r rig) approve(pending api.CallResult) api.CallResult {
	r.t.Helper()
	return r.approveWith(pending, api.ApproveRequest{})
}

func (r rig) approveWith(pending api.CallResult, answer api.ApproveRequest) api.CallResult {
	r.t.Helper()
	dt.Must(r.Approve(r.t.Context(), pending.Approval, answer))(r.t)
	return r.send(nil, `wait_for_task {"task_id":%q,"timeout_seconds":120}`, pending.Handle)
}

func (r rig) has(text string, words ...string) string {
	r.t.Helper()
	for _, w := range words {
		if !strings.Contains(text, w) {
			r.t.Fatalf("%q is not in:\n%s", w, text)
		}
	}
	return text
}

func (r rig) lacks(text string, words ...string) {
	r.t.Helper()
	for _, w := range words {
		if strings.Contains(text, w) {
			r.t.Fatalf("%q is in:\n%s", w, text)
		}
	}
}

// match returns a pattern's first group.
func (r rig) match(text, pattern string) string {
	r.t.Helper()
	found := regexp.MustCompile(pattern).FindStringSubmatch(text)
	if found == nil {
		r.t.Fatalf("%s is not in:\n%s", pattern, text)
	}
	return found[1]
}

// ref returns the reference of the line of a listing that has some words.
func (r rig) ref(listing, words string) string {
	r.t.Helper()
	return r.match(listing, `(?m)^(e\d+) .*`+regexp.QuoteMeta(words))
}

// shown returns what the owner sees of an Android's screen.
func (r rig) shown(id int) string {
	r.t.Helper()
	screen := dt.Must(r.Screen(r.t.Context(), id, client.ScreenOptions{}))(r.t)
	lines := []string{"app " + screen.Package}
	for _, e := range screen.Elements {
		lines = append(lines, e.ID+" "+e.Text+" "+e.Desc)
	}
	return strings.Join(lines, "\n")
}

// point returns the middle of an element, as tap's arguments.
func (r rig) point(element string) string {
	r.t.Helper()
	screen := dt.Must(r.Screen(r.t.Context(), 1, client.ScreenOptions{Find: element}))(r.t)
	b := screen.Elements[0].Bounds
	return fmt.Sprintf(`"x":%.3f,"y":%.3f`, float64(b[0]+b[2])/2/float64(screen.Width), float64(b[1]+b[3])/2/float64(screen.Height))
}

// open has the owner bring an app to the front.
func (r rig) open(pkg string) {
	r.t.Helper()
	r.Done(r.LaunchApp(r.t.Context(), api.LaunchRequest{AppRequest: api.AppRequest{Selection: api.Selection{Selector: "1"}, Package: pkg}}))
}

// play has the owner run a flow on Android 1.
func (r rig) play(steps string) {
	r.t.Helper()
	r.Done(r.StartRun(r.t.Context(), api.RunRequest{Selector: "1", Text: "steps: " + steps}))
}

func (r rig) store(name, value, pkg string) {
	r.t.Helper()
	dt.Must(r.SetSecret(r.t.Context(), name, api.SecretRequest{Value: value, SecretBindings: api.SecretBindings{Packages: []string{pkg}}}))(r.t)
}

// outsideBlock returns the part of a result that is in the farm's words.
func outsideBlock(text string) string {
	return regexp.MustCompile(`(?s)<<<DEVICE-CONTENT.*>>>`).ReplaceAllString(text, "")
}
