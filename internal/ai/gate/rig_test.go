package gate

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/farm"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/mask"
	"github.com/superfarm/superfarm/internal/platform/selector"
	"github.com/superfarm/superfarm/internal/platform/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	secret = "correct-horse-battery"
	notes  = "dev.notes"
	bank   = "com.bank"
)

// rig is a gate with small tools of its own, on a farm of three names. Its clock is synctest's.
type rig struct {
	*testing.T
	*Gate
	authority    *auth.Authority
	settings     *config.File
	owner, agent *auth.Caller
	ownerToken   string
	taskEnds     chan struct{}

	lock     sync.Mutex
	androids farm.Chosen
	front    string   // the app that input would reach
	deeds    []string // what ran
	audited  []api.AuditEntry
	notices  []string
	answers  bytes.Buffer
	advisor  func(ctx context.Context, question string) (string, error)
}

// emptyDatabase is migrated once, which is most of what a test would cost.
var emptyDatabase = sync.OnceValues(func() ([]byte, error) {
	dir, err := os.MkdirTemp("", "gate")
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(dir)
	db, err := store.Open(context.Background(), filepath.Join(dir, "db"))
	if err != nil {
		return nil, err
	}
	db.Close()
	return os.ReadFile(filepath.Join(dir, "db"))
})

func with(t *testing.T, test func(*rig), settings ...string) {
	t.Helper()
	dir := t.TempDir()
	if err := os.WriteFile(filepath.Join(dir, "db"), must(emptyDatabase())(t), 0o600); err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		db := must(sql.Open("sqlite", "file:"+filepath.ToSlash(filepath.Join(dir, "db"))+"?_pragma=synchronous(OFF)"))(t)
		db.SetMaxOpenConns(1)
		defer db.Close()
		r := &rig{
			T: t, settings: config.OpenAnyway(filepath.Join(dir, "config.yaml")), owner: auth.Admin(auth.OwnerName),
			androids: farm.Chosen{1: "u1", 2: "u2", 3: "u3"}, front: notes, taskEnds: make(chan struct{}),
		}
		r.set(settings...)
		r.authority = must(auth.Open(t.Context(), db, func() (string, error) { return cmp.Or(r.ownerToken, "first"), nil }))(t)
		r.agent = r.token("bot", api.ScopeAssistant)
		r.Gate = must(Open(t.Context(), Options{
			Tools: r.tools(), Farm: r, DB: db, Config: r.settings.Current, Log: slog.New(slog.DiscardHandler), URL: "http://farm.test",
			Recheck: r.authority.Recheck, Mask: mask.New(secret).Text, Journal: &r.answers,
			Audit: func(caller *auth.Caller, entry api.AuditEntry) {
				entry.Actor = caller.Name()
				r.do(func() { r.audited = append(r.audited, entry) })
			},
			Notify: func(_ context.Context, title, text string) error {
				r.do(func() { r.notices = append(r.notices, title+"\n"+text) })
				return errors.New("and it changes nothing if this fails")
			},
			Ask: func(ctx context.Context, _, _, question string) (string, error) { return r.advisor(ctx, question) },
		}))(t)
		defer func() { r.Close() }()
		test(r)
	})
}

func must[T any](value T, err error) func(testing.TB) T {
	return func(t testing.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func refused[T any](_ T, err error) func(t testing.TB, code api.Code, words string) {
	return func(t testing.TB, code api.Code, words string) {
		t.Helper()
		if api.CodeOf(err) != code || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want %s: %s", err, code, words)
		}
	}
}

func (r *rig) do(change func()) {
	r.lock.Lock()
	defer r.lock.Unlock()
	change()
}

func (r *rig) set(settings ...string) {
	r.Helper()
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		if err := r.settings.Set(key, value); err != nil {
			r.Fatal(err)
		}
	}
}

func (r *rig) token(name string, scope api.Scope, androids ...int) *auth.Caller {
	made := must(r.authority.CreateToken(r.Context(), r.owner, auth.Terms{Name: name, Scope: scope, Androids: androids}))(r)
	return must(r.authority.Authenticate(made.Token))(r)
}

// Select tags Android 3 with prod.
func (r *rig) Select(caller *auth.Caller, text string) (farm.Chosen, error) {
	sel, err := selector.Parse(text)
	if err != nil {
		return nil, err
	}
	var chosen farm.Chosen
	r.do(func() { chosen = maps.Clone(r.androids) })
	maps.DeleteFunc(chosen, func(id int, _ string) bool {
		return !caller.Reaches(id) || !sel.Matches(selector.Candidate{ID: id, Tags: map[int][]string{3: {"prod"}}[id]})
	})
	if len(chosen) == 0 {
		return nil, api.Errorf(api.CodeNotFound, "it matches no Android")
	}
	return chosen, nil
}

func (r *rig) List(caller *auth.Caller, text string) (list []api.Instance, _ error) {
	chosen, _ := r.Select(caller, text)
	for _, id := range chosen.IDs() {
		list = append(list, api.Instance{ID: id, Name: fmt.Sprint("phone-", id)})
	}
	return list, nil
}

type arguments struct {
	Selector string   `json:"selector" default:"1"`
	Text     string   `json:"text,omitempty" limit:"60000"`
	Package  string   `json:"package,omitempty"`
	Argv     []string `json:"argv,omitempty"`
	TaskID   string   `json:"task_id,omitempty"`
}

func (r *rig) tools() []tool.Tool {
	declare := func(name string, class api.ToolClass, shape func(*tool.Action, *arguments), then func(context.Context, *arguments) (tool.Result, error)) tool.Tool {
		about := api.Tool{Name: name, Class: class, Toolset: cmp.Or(map[string]string{"logcat": api.ToolsetDebug}[name], api.ToolsetFarm)}
		return tool.Typed(about, func(_ context.Context, env tool.Env, a *arguments) (*tool.Action, error) {
			chosen, err := r.Select(env.Caller, a.Selector)
			if err != nil {
				return nil, err
			}
			action := &tool.Action{Summary: strings.TrimSpace(fmt.Sprint(name, " ", chosen.IDs(), " ", a.Text)), Androids: chosen}
			action.Run = func(ctx context.Context, env tool.Env, within []string) (tool.Result, error) {
				deed := action.Summary
				if within != nil {
					deed += fmt.Sprint(" within ", within)
				}
				if env.Caller.Scope() != api.ScopeOperate {
					deed += " as " + string(env.Caller.Scope())
				}
				r.do(func() { r.deeds = append(r.deeds, deed) })
				if then != nil {
					return then(ctx, a)
				}
				return tool.Result{Text: "Done."}, nil
			}
			if shape != nil {
				shape(action, a)
			}
			return action, nil
		})
	}
	input := func(action *tool.Action, _ *arguments) {
		r.do(func() { action.Packages, action.Label = []string{r.front}, "Pay\n\u202eeton" })
		if action.Packages[0] == "" {
			action.Packages = []string{}
		}
	}
	named := func(action *tool.Action, a *arguments) { action.Packages = []string{a.Package} }
	return []tool.Tool{
		declare("look", api.ToolRead, nil, func(_ context.Context, a *arguments) (tool.Result, error) {
			return tool.Result{Text: "The screen:", Device: a.Text, Image: []byte{1}, ImageType: "image/jpeg"}, nil
		}),
		declare("logcat", api.ToolRead, nil, nil),
		declare("get_task", api.ToolRead, nil, nil),
		declare("wait_for_task", api.ToolRead, nil, nil),
		declare("cancel_task", api.ToolChange, nil, nil),
		declare("tap", api.ToolChange, input, nil),
		declare("home", api.ToolChange, nil, nil),
		declare("launch", api.ToolChange, named, nil),
		declare("reroute", api.ToolChange, func(action *tool.Action, _ *arguments) { action.Admin = true }, nil),
		declare("boot", api.ToolChange, nil, func(context.Context, *arguments) (tool.Result, error) {
			return tool.Result{Task: "t7", Finish: func(ctx context.Context) (tool.Result, error) {
				select {
				case <-r.taskEnds:
				case <-ctx.Done():
				}
				return tool.Result{Text: "Booted."}, nil
			}}, nil
		}),
		declare("slow", api.ToolChange, nil, func(ctx context.Context, _ *arguments) (tool.Result, error) {
			select {
			case <-time.After(time.Minute):
				return tool.Result{Text: "At last."}, nil
			case <-ctx.Done():
				return tool.Result{}, context.Cause(ctx)
			}
		}),
		declare("fail", api.ToolChange, nil, func(_ context.Context, a *arguments) (tool.Result, error) {
			if a.Text == "panic" {
				panic("oh")
			}
			return tool.Result{}, api.Errorf(api.CodeBusy, "the app says %s", a.Text)
		}),
		declare("wipe", api.ToolDestructive, named, nil),
		declare("run_shell", api.ToolDestructive, nil, nil),
	}
}

// request reads a call such as `tap {"selector":"2"}`.
func request(line string) api.CallRequest {
	name, arguments, _ := strings.Cut(line, " ")
	return api.CallRequest{Tool: name, Arguments: json.RawMessage(arguments), Session: "s", Wait: new(0.0)}
}

// expect makes a call, which must come to a state with some words in its text.
func (r *rig) expect(caller *auth.Caller, req api.CallRequest, state api.CallState, words ...string) api.CallResult {
	r.Helper()
	got := must(r.Call(r.Context(), caller, req))(r)
	if got.State != state || slices.ContainsFunc(words, func(word string) bool { return !strings.Contains(got.Text, word) }) {
		r.Fatalf("%s %.200s is %s, want %s with %q:\n%s", req.Tool, req.Arguments, got.State, state, words, got.Text)
	}
	return got
}

func (r *rig) runs(line string, words ...string) api.CallResult {
	r.Helper()
	return r.expect(r.agent, request(line), api.CallDone, words...)
}

func (r *rig) asks(line string) api.CallResult {
	r.Helper()
	return r.expect(r.agent, request(line), api.CallPending)
}

func (r *rig) refuses(line string, words ...string) {
	r.Helper()
	r.expect(r.agent, request(line), api.CallRefused, append(words, "Nothing ran.")...)
}

// collect follows a handle.
func (r *rig) collect(c api.CallResult, state api.CallState, words ...string) {
	r.Helper()
	req := request(fmt.Sprintf(`wait_for_task {"task_id":%q}`, c.Handle))
	req.Wait = nil
	r.expect(r.agent, req, state, words...)
}

// yes approves a call and fetches its result.
func (r *rig) yes(c api.CallResult, how api.ApproveRequest) {
	r.Helper()
	must(r.Approve(r.Context(), r.owner, c.Approval, how))(r)
	r.collect(c, api.CallDone)
}

func (r *rig) card(c api.CallResult) api.Approval {
	r.Helper()
	synctest.Wait()
	return must(r.Approval(r.Context(), r.owner, c.Approval))(r)
}

// ran checks all that has run since it was last called.
func (r *rig) ran(want ...string) {
	r.Helper()
	synctest.Wait()
	var got []string
	r.do(func() { got, r.deeds = r.deeds, nil })
	if !slices.Equal(got, want) {
		r.Errorf("ran %q, want %q", got, want)
	}
}

// plan words a call of propose_plan.
func plan(calls ...string) string {
	return api.PlanTool + " " + string(tool.Encode(map[string]any{"calls": calls}))
}

var once = api.ApproveRequest{}
