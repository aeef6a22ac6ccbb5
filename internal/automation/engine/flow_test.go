package engine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

// called is a flow.Source whose flows are named a, b and so on.
type called []string

func (c called) Flow(_, name string) (string, []byte, error) {
	return name, []byte(c[name[0]-'a']), nil
}

func load(t *testing.T, text string, others ...string) *flow.Flow {
	t.Helper()
	f, err := flow.Load("test.yaml", []byte(text), called(others))
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// counter returns a device that shows how often it was tapped.
func counter() *fake {
	d := showing()
	d.draw = func() []*uitree.Node {
		n := withID("com.app:id/count", label(fmt.Sprint("Count: ", strings.Count(d.input(), "tap")), 100))
		n.Desc = "the count"
		return []*uitree.Node{button("Add", 0), n}
	}
	return d
}

// said returns the summaries of the steps that have a label starting with "=".
func said(report api.RunReport) string {
	var words []string
	for _, s := range report.Steps {
		if word, ok := strings.CutPrefix(s.Summary, "="); ok {
			words = append(words, word)
		}
	}
	return strings.Join(words, " ")
}

func say(text string) string { return "{sleep: 0, label: '=" + text + "'}" }

func TestRepeat(t *testing.T) {
	for steps, tt := range map[string]struct {
		taps int
		err  string
	}{
		"{repeat: 3, steps: [{tap: Add}]}":                            {3, ""},
		"{repeat: 0, steps: [{tap: Add}]}":                            {0, ""},
		"{repeat: {until: 'Count: 4'}, steps: [{tap: Add}]}":          {4, ""},
		"{repeat: 4, until: 'Count: 4', steps: [{tap: Add}]}":         {4, ""},
		"{repeat: 4, until: 'Count: 0', steps: [{tap: Add}]}":         {0, ""},
		"{repeat: 3, until: 'Count: 4', steps: [{tap: Add}]}":         {3, "3 rounds were not enough"},
		"{repeat: 2, steps: [{repeat: 2, steps: [{tap: Add}]}]}":      {4, ""},
		"{repeat: 5, optional: true, steps: [{tap: Add}, {tap: No}]}": {1, ""},
	} {
		bubble(t, steps, func(t *testing.T) {
			d := counter()
			_, err := play(t, d, steps)
			wantError(t, err, tt.err)
			wantEqual(t, "taps", strings.Count(d.input(), "tap"), tt.taps)
		})
	}
}

func TestRunaways(t *testing.T) {
	report, err := play(t, showing(), "{repeat: 10000, steps: [{repeat: 10000, steps: [{sleep: 0}]}]}")
	wantError(t, err, "the run has taken 100000 steps")
	wantEqual(t, "steps listed", len(report.Steps) < maxListed+3, true)
	_, err = play(t, showing(), "{set: {var: a, value: x}}, {repeat: 99, steps: [{set: {var: a, value: '{a}{a}'}}]}")
	wantError(t, err, `the value of "a" is too long`)
}

func TestSet(t *testing.T) {
	for steps, tt := range map[string]struct{ said, err string }{
		`{set: {var: v, from: 'id:count'}}`:                               {said: "Count: 0"},
		`{tap: Add}, {set: {var: v, from: 'id:count', regex: ': (\d+)'}}`: {said: "1"},
		`{set: {var: v, from: 'id:count', attr: desc}}`:                   {said: "the count"},
		`{set: {var: v, from: 'desc:the count', attr: id}}`:               {said: "com.app:id/count"},
		`{set: {var: v, value: 'a{instance_id}b', regex: '\d'}}`:          {said: "0"},
		`{set: {var: v, from: 'id:count', regex: '[5-9]'}}`:               {err: `after 20s, the pattern "[5-9]" is not found in it`},
		`{if: No, then: [{set: {var: v, value: a}}]}`:                     {said: "{v}", err: `the variable "v" has no value yet`},
		`{set: {var: v, value: ''}}, {tap: '{v}'}`:                        {err: "the element is empty"},
		`{set: {var: v, value: "a\n"}}, {type: '{v}'}`:                    {err: "a line break or a tab cannot be typed"},
	} {
		bubble(t, steps, func(t *testing.T) {
			report, err := play(t, counter(), steps+", "+say("{v}"))
			wantError(t, err, tt.err)
			wantEqual(t, "value", said(report), tt.said)
		})
	}
}

func TestVariablesOfCalls(t *testing.T) {
	f := load(t,
		"variables: {who: caller}\nsteps: [{call: a}, {call: a, with: {who: lent, size: '{who}s'}}, "+say("{who}/{result}")+"]",
		"variables: {who: own, size: small}\nsteps: ["+say("{who}/{size}")+", {set: {var: result, value: '{size}'}}]")
	report, err := Run(t.Context(), showing(), f, Options{})
	wantError(t, err, "")
	wantEqual(t, "values", said(report), "caller/small lent/callers caller/callers")
	wantEqual(t, "a called step", fmt.Sprint(report.Steps[1].Number, report.Steps[1].Depth, " ", report.Steps[1].File), "1 1 a")

	report, _ = Run(t.Context(), showing(), f, Options{Variables: map[string]string{"size": "big"}})
	wantEqual(t, "with a value given", said(report), "caller/big lent/callers caller/callers")
}

// stock is a Store with two values, and one pool that holds lines.
type stock struct{ lines, taken int }

func (*stock) Value(_ context.Context, name string) (string, bool, error) {
	return "stored", name == "city" || name == "mood", nil
}

func (s *stock) Take(context.Context, string) (string, error) {
	if s.taken == s.lines {
		return "", errors.New("the pool is empty")
	}
	s.taken++
	return fmt.Sprint("line", s.taken), nil
}

func TestValuesAndPools(t *testing.T) {
	f := parse(t, "variables: {mood: calm}\nsteps: [{tap: Add}, "+say("{city} {mood} {pool.p}")+", "+say("{pool.p}")+", {set: {var: v, pool: p}}, "+say("{v}")+"]")
	for name, tt := range map[string]struct {
		device     *fake
		opts       Options
		lines      int
		taken      int
		said, fail string
	}{
		"stored":      {counter(), Options{}, 9, 2, "stored calm line1 line1 line2", ""},
		"given":       {counter(), Options{Variables: map[string]string{"city": "Oslo"}}, 9, 2, "Oslo calm line1 line1 line2", ""},
		"dry run":     {counter(), Options{DryRun: true}, 9, 0, "stored calm {pool.p} {pool.p} {pool.p}", ""},
		"fails early": {showing(), Options{}, 9, 0, "", "not on screen"},
		"runs out":    {counter(), Options{}, 1, 1, "stored calm line1 line1", "step 4 (line 2), set v from the pool p: the pool is empty"},
	} {
		bubble(t, name, func(t *testing.T) {
			store := &stock{lines: tt.lines}
			tt.opts.Store = store
			report, err := Run(t.Context(), tt.device, f, tt.opts)
			wantError(t, err, tt.fail)
			wantEqual(t, "values", said(report), tt.said)
			wantEqual(t, "lines taken", store.taken, tt.taken)
		})
	}
	_, err := Run(t.Context(), counter(), f, Options{})
	wantError(t, err, `the variable "city" has no value`)
	wantEqual(t, "code", api.CodeOf(err), api.CodeValidation)
}

func TestDryRun(t *testing.T) {
	d := counter()
	f := load(t, `package: com.app
never_tap: [Add]
overlays: [{name: a, guard: Add, dismiss: 'id:count'}]
steps: [{launch: {fresh: true}}, {tap: Add}, {type: {text: '{password}', into: Name}}, {if: Add, then: [home], else: [fail]},
  {repeat: 9, steps: [{call: a}]}, {sleep: 600}]`, "steps: [{swipe: up}, stop_app: a.b]")
	report, err := Run(t.Context(), d, f, Options{DryRun: true, Variables: map[string]string{"password": "x"}})
	wantError(t, err, "")
	wantEqual(t, "calls", strings.Join(d.calls, ", "), "dump")
	wantEqual(t, "steps", strings.ReplaceAll(states(report), " planned", ""), "1, 2, 3, 4, 4, 4, 5, 5, 5, 5, 6")
	wantEqual(t, "a forbidden tap", report.Steps[1].Note, `on the screen now; refused: that would tap "Add", which is under never_tap in the flow test`)
	wantEqual(t, "a missing element", report.Steps[2].Note, "not on the screen as it is now")
}

func TestOnUnknownContinue(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		d := counter()
		report, err := Run(t.Context(), d, parse(t, "on_unknown: continue\nsteps: [{tap: No}, {if: Add, then: [{tap: No}, {tap: Add}]}, {assert: No}, home]"), Options{})
		wantError(t, err, "step 3 (line 2), assert")
		wantEqual(t, "steps", states(report), "1 skipped, 2 done, 2 skipped, 2 done, 3 failed")
		wantEqual(t, "warning", report.Warnings[0], "step 1 (line 2) was skipped: after 20s, it is not on screen")
	})
}

func TestAttention(t *testing.T) {
	for name, tt := range map[string]struct {
		steps      string
		answer     api.Resolution
		asked      int
		input, err string
	}{
		"resume":              {"{if: Early, then: [{tap: Late}]}, home", api.Resume, 1, "tap 500 50, key HOME", ""},
		"skip":                {"{tap: Never}, home", api.Skip, 1, "key HOME", ""},
		"abort":               {"{if: Early, then: [{tap: Late}]}, home", api.Abort, 1, "", "it is not on screen"},
		"nobody answers":      {"{tap: Late}", "", 1, "", "it is not on screen"},
		"skip an assertion":   {"{assert: Never}, home", api.Skip, 1, "", "it is not on screen"},
		"an optional step":    {"{tap: Never, optional: true}", api.Abort, 0, "", ""},
		"a step that is told": {"fail", api.Resume, 0, "", "the flow says to fail"},
	} {
		bubble(t, name, func(t *testing.T) {
			d, asked := appearing(time.Hour), 0
			report, err := Run(t.Context(), d, parse(t, "steps: ["+tt.steps+"]"), Options{
				Attend: func(_ context.Context, f api.RunFailure) (api.Resolution, error) {
					asked++
					wantEqual(t, "evidence", f.Screen.Elements[0].Text, "Early")
					time.Sleep(time.Hour) // longer than the run may take
					if tt.answer == "" {
						return "", errors.New("nobody answered")
					}
					return tt.answer, nil
				},
			})
			wantError(t, err, tt.err)
			wantEqual(t, "asked", asked, tt.asked)
			wantEqual(t, "input", d.input(), tt.input)
			wantEqual(t, "a person's help is a warning", len(report.Warnings) == 1, err == nil && asked > 0)
			wantEqual(t, "a failure is kept", report.Failure != nil, err != nil)
		})
	}
}
