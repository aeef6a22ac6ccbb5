package bench

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/pilot/steer"
	"github.com/superfarm/superfarm/internal/ai/view"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/platform/llm"
	"github.com/superfarm/superfarm/internal/simdroid/apps"
	"github.com/superfarm/superfarm/internal/simdroid/recorded"
	"github.com/superfarm/superfarm/internal/simdroid/ui"
	"github.com/superfarm/superfarm/internal/simdroid/ui/uitest"
)

func form(t testing.TB) steer.Sight {
	t.Helper()
	tree, err := uitree.Parse([]byte(`<hierarchy rotation="0"><node class="a.Frame" package="a.b" enabled="true" bounds="[0,0][100,200]">
		<node class="android.widget.Button" text="Save" clickable="true" enabled="true" bounds="[0,0][100,40]"/>
		<node class="android.widget.EditText" content-desc="Title" clickable="true" enabled="true" bounds="[0,40][100,80]"/>
		<node class="android.widget.ScrollView" scrollable="true" enabled="true" bounds="[0,80][100,200]"/>
	</node></hierarchy>`))
	if err != nil {
		t.Fatal(err)
	}
	return steer.Look(view.Policy{}.List(tree), "a.b/.Main")
}

// plainSaying returns a plain loop whose model answers as say does.
func plainSaying(say func(steer.Question) llm.Message) *plain {
	return &plain{Options: steer.Options{Goal: "Save it", MaxElements: 60, Ask: func(_ context.Context, q steer.Question) (llm.Message, error) { return say(q), nil }}}
}

func TestThePlainLoopReadsAnAnswer(t *testing.T) {
	for answer, want := range map[string]string{
		`{"action":"tap","element":1}`:                              `tap "Save"`,
		"Sure:\n```json\n{\"action\":\"key\",\"text\":\"Back\"}```": "key back",
		`{"action":"type","element":2,"text":"Milk"}`:               `type "Milk" into "Title"`,
		`{"action":"scroll","element":1}`:                           "scroll down",
		`{"action":"tap","element":9}`:                              "tap needs the number of an element",
		`{"action":"type","element":1,"text":"Milk"}`:               "type needs the number of a field",
		`{"action":"done"}`:                                         "done needs the number",
		`{"action":"key","text":"power"}`:                           "key needs the text",
		`{"action":"more"}`:                                         "no such action",
		`I would tap Save.`:                                         "not the JSON",
	} {
		a, err := plainSaying(func(steer.Question) llm.Message { return llm.Message{Content: answer} }).Next(t.Context(), form(t))
		if errors.Is(err, steer.ErrBadAnswer) && strings.Contains(err.Error(), want) || err == nil && describe(a) == want {
			continue
		}
		t.Errorf("%s: got %s (%v), want %s", answer, describe(a), err, want)
	}
}

func FuzzPlainAnswer(f *testing.F) {
	f.Add(`{"reason":"","action":"type","element":2,"text":"a"}`)
	rows := form(f).Listing.Rows
	f.Fuzz(func(t *testing.T, text string) {
		a, err := new(plain).read(llm.Message{Content: text}, rows)
		if err == nil && (a.Kind == steer.Tap || a.Kind == steer.Type) && !slices.Contains(rows, a.Row) {
			t.Errorf("%q was read as %+v", text, a)
		}
	})
}

func TestEachOfferOfThePlainLoopChoosesItsAction(t *testing.T) {
	sight := form(t)
	rapid.Check(t, func(t *rapid.T) {
		var offer steer.Offer
		text := rapid.StringN(1, 20, -1).Draw(t, "text")
		p := plainSaying(func(q steer.Question) llm.Message {
			offer = q.Offers[rapid.IntRange(0, len(q.Offers)-1).Draw(t, "offer")]
			return offer.Answer(text)
		})
		p.Tools = rapid.Bool().Draw(t, "tools")
		if a, err := p.Next(context.Background(), sight); err != nil || !alike(a, offer.Action) || a.Kind == steer.Type && a.Text != text {
			t.Fatalf("got %s (%v), want %s", describe(a), err, describe(offer.Action))
		}
	})
}

func TestThePlainLoopTellsTheModelAllThatItKnows(t *testing.T) {
	sight, p := form(t), plainSaying(nil)
	first := p.request(sight.Listing)
	p.Did(sight, steer.Action{Kind: steer.Tap, Row: sight.Listing.Rows[0]}, sight)
	p.Refused(steer.Action{Kind: steer.Done}, "the check does not hold")
	second := p.request(sight.Listing)
	for _, want := range []string{"Goal: Save it", `tap "Save" (nothing changed)`, "refused: the check does not hold", "\n1 button \"Save\"", "\n2 field", "The screen scrolls"} {
		if !strings.Contains(second.Messages[1].Content, want) {
			t.Errorf("no %q in:\n%s", want, second.Messages[1].Content)
		}
	}
	if first.Messages[0].Content != second.Messages[0].Content || string(first.Schema) != string(second.Schema) {
		t.Error("the start of the prompt changed")
	}
}

func TestTheStandInsChoose(t *testing.T) {
	var offers []steer.Offer
	for _, kind := range []steer.Kind{steer.Wait, steer.Launch, steer.More, steer.GiveUp} {
		offers = append(offers, steer.Offer{Action: steer.Action{Kind: kind}, Answer: func(string) llm.Message { return llm.Message{Content: string(kind)} }})
	}
	for _, c := range []struct {
		name  string
		who   standIn
		right steer.Kind
		want  [4]int // in tenths
	}{
		{"scripted", standIn{knows: true, wrong: 0.3}, steer.Launch, [4]int{1, 7, 1, 1}},
		{"never wrong", standIn{knows: true}, steer.Launch, [4]int{0, 10, 0, 0}},
		{"not offered", standIn{knows: true, wrong: 0.6}, steer.Tap, [4]int{2, 2, 4, 2}},
	} {
		c.who.dice, c.who.goal = dice(1), "goal"
		chosen := map[string]int{}
		for range 2000 {
			chosen[c.who.answer(offers, steer.Action{Kind: c.right}).Content]++
		}
		for i, o := range offers {
			if got := (chosen[string(o.Kind)] + 100) / 200; got != c.want[i] {
				t.Errorf("%s chose %v, want tenths of %v", c.name, chosen, c.want)
			}
		}
	}
	told, untold := standIn{dice: dice(1), goal: "goal"}, standIn{dice: dice(1), goal: "goal"}
	for range 50 {
		if told.answer(offers, steer.Action{Kind: steer.Wait}).Content != untold.answer(offers, steer.Action{}).Content {
			t.Fatal("the right action sways the stand-in that picks at random")
		}
	}
}

// following is a Steerer that makes the actions that it is handed.
type following struct {
	plain
	next steer.Action
}

func (f *following) Next(context.Context, steer.Sight) (steer.Action, error) { return f.next, nil }

func TestAWatchScoresARunInSettings(t *testing.T) {
	const idle = "Settings" // its title
	for name, c := range map[string]struct {
		acts []string
		want api.BenchRun
	}{
		"the path":             {[]string{"down", "System", "Date & time"}, api.BenchRun{Reached: true, Faced: 2, FirstTry: 2}},
		"a wrong section":      {[]string{"down", "About phone", "back", "System", "Date & time"}, api.BenchRun{Reached: true, Faced: 2, FirstTry: 1}},
		"a step faced twice":   {[]string{"down", "System", "back", "System", "Date & time"}, api.BenchRun{Reached: true, Faced: 2, FirstTry: 1}},
		"two idle taps":        {[]string{idle, idle, "down", "System"}, api.BenchRun{Faced: 1}},
		"three idle taps":      {[]string{idle, idle, idle}, api.BenchRun{Faced: 1, Stalled: true}},
		"the text in a search": {[]string{"Search settings", "=time"}, api.BenchRun{Faced: 1}},
		"a search":             {[]string{"Search settings", "=date", "Date & time"}, api.BenchRun{Reached: true, Faced: 1}},
	} {
		t.Run(name, func(t *testing.T) {
			p, inner := uitest.New(t, ui.Display{Width: 720, Height: 1280, DPI: 320}, apps.Builtin()...), new(following)
			p.Launch(dateAndTime().pkg)
			w := &watch{Steerer: inner, oracle: newOracle(dateAndTime(), nil), judged: map[int]bool{}}
			w.listen = func() {
				for _, line := range p.Host.Logcat {
					tag, message, _ := strings.Cut(line[2:], ": ")
					w.oracle.hear(tag, message)
				}
			}
			look := func() steer.Sight { return steer.Look(view.Policy{}.List(p.Screen()), "") }
			for _, act := range c.acts {
				before, do := look(), func() { p.Click(act) }
				inner.next = steer.Action{Kind: steer.Tap}
				if text, typed := strings.CutPrefix(act, "="); typed {
					inner.next, do = steer.Action{Kind: steer.Type}, func() { p.Text(text) }
				} else if act == "back" {
					inner.next, do = goBack, func() { p.Press(uitest.Back) }
				} else if act == "down" {
					inner.next, do = steer.Action{Kind: steer.Scroll, Direction: act}, func() {
						for range 10 {
							p.Drag(200)
						}
					}
				}
				a, _ := w.Next(t.Context(), before)
				do()
				w.Did(before, a, look())
			}
			if name == "the text in a search" {
				p.See("Set time automatically")
			}
			w.run.Actions = nil
			if diff := cmp.Diff(c.want, w.run); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func names(goals []*goal) (all []string) {
	for _, g := range goals {
		all = append(all, g.Name)
	}
	return all
}

func TestASampleIsSeededAndSpread(t *testing.T) {
	all := []*goal{dateAndTime()}
	for i := range 30 {
		app := []string{"a", "b", "c"}[min(i/4, 2)]
		all = append(all, &goal{BenchGoal: api.BenchGoal{Name: fmt.Sprint(app, "/task", i), App: app}, recording: new(recorded.Goal)})
	}
	draw := func(size, seed int) []string { return names(sample(slices.Clone(all), size, seed)) }
	six := draw(6, 1)
	if text := strings.Join(six, " "); len(six) != 7 || strings.Count(text, "a/") != 2 || strings.Count(text, "b/") != 2 {
		t.Errorf("want Date & time and two goals of each app, got %v", six)
	}
	if !slices.Equal(six, draw(6, 1)) || slices.Equal(six, draw(6, 2)) || len(draw(99, 1)) != len(all) {
		t.Error("a sample must depend on its seed alone, and be of what there is")
	}
	if slices.ContainsFunc(draw(3, 1), func(name string) bool { return !slices.Contains(six, name) }) {
		t.Error("a larger sample lacks a goal of a smaller")
	}
}

func TestGoalsAreFoundHoweverTheyWereZipped(t *testing.T) {
	for prefix, want := range map[string]string{"": "zip/task1", "tiny/": "tiny/task1", "all/tiny/": "tiny/task1", "too/deep/tiny/": "has no DroidTask recording"} {
		fsys := fstest.MapFS{}
		for name, text := range map[string]string{
			"states/a.json": `{"state_str":"a","views":[{"class":"Button","text":"Go","bounds":[[0,0],[100,200]],"clickable":true}]}`,
			"events/1.json": `{"start_state":"a","stop_state":"a","event":{"event_type":"touch","x":50,"y":30}}`,
			"task1.yaml":    "task_name: Go\nrecords: [{state_str: a}, {state_str: a}]\n",
		} {
			fsys[prefix+name] = &fstest.MapFile{Data: []byte(text)}
		}
		if goals, err := loadGoals(fsys, "zip"); !strings.Contains(fmt.Sprint(names(goals), err), want) {
			t.Errorf("under %q: got %v (%v), want %s", prefix, names(goals), err, want)
		}
	}
}

func TestFiguresAddUp(t *testing.T) {
	in := func(app string) api.BenchSession { return api.BenchSession{Contender: api.ContenderPilot, App: app} }
	got := figures(&api.Bench{
		Request: api.BenchRequest{Runs: 2, Contenders: api.Contenders()},
		Goals:   []api.BenchGoal{{App: "a"}, {App: "b"}},
		Runs: []api.BenchRun{
			{BenchSession: in("a"), Run: 1, Cause: "gave up", Stalled: true, Faced: 2, BenchCost: api.BenchCost{Calls: 2, InputTokens: 900, MostTokens: 500}},
			{BenchSession: in("a"), Run: 2, Verified: true, Reached: true, Stalled: true, Faced: 3, FirstTry: 2, Actions: []api.BenchAction{{Made: true}, {}}},
			{BenchSession: in("b"), Run: 1, Verified: true, BenchCost: api.BenchCost{Calls: 1, InputTokens: 300, MostTokens: 300}},
		},
		Programs: []api.BenchProgram{{BenchSession: in("a"), Stored: true, Replayed: true}, {BenchSession: in("b"), Stored: true}},
	})
	var rows []string
	for _, f := range got {
		rows = append(rows, fmt.Sprint(f.App, " ", f.Of, " ", f.Runs))
	}
	if diff := cmp.Diff([]string{"a all 2", "a first 1", "a later 1", "b all 1", "b first 1", " all 3", " first 2", " later 1"}, rows); diff != "" {
		t.Fatal(diff)
	}
	want := api.BenchFigures{
		Contender: api.ContenderPilot, Of: api.BenchAllRuns, Runs: 3, Verified: 2, Wrongly: 1, Stalled: 1, Faced: 5, FirstTry: 2, Actions: 1,
		BenchCost: api.BenchCost{Calls: 3, InputTokens: 1200, MostTokens: 500}, Failures: map[string]int{"gave up": 1}, Trained: 2, Stored: 2, Replayed: 1,
	}
	if diff := cmp.Diff(want, got[5]); diff != "" {
		t.Error(diff)
	}
}
