package recorded_test

import (
	"image"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/simdroid/apps"
	"github.com/superfarm/superfarm/internal/simdroid/recorded"
	"github.com/superfarm/superfarm/internal/simdroid/ui"
	"github.com/superfarm/superfarm/internal/simdroid/ui/uitest"
	"github.com/superfarm/superfarm/lab"
)

const exampleModel = "../../../examples/apps/coffee.yaml"

func play(t testing.TB, app ui.App) *uitest.Phone {
	p := uitest.New(t, ui.Display{}, append(apps.Builtin(), app)...)
	p.Launch(app.Manifest().Package)
	return p
}

func TestRecordedNotes(t *testing.T) {
	t.Parallel()
	app := loadPath(t, lab.Corpus(t, "graphs/droidtask/notes"))
	const title = "id/locked_note_title"
	for name, test := range map[string]func(*testing.T, *uitest.Phone){
		"a new title shows on later screens": func(t *testing.T, p *uitest.Phone) {
			p.Click("Create a new note", title)
			const text = "test run 7" // passes through the recorded "test"
			for i, r := range text {
				typed := text[:i+1]
				if p.Text(string(r)); p.See(title).Text != typed {
					t.Fatalf("the field holds %q, want %q", p.See(title).Text, typed)
				}
			}
			p.Click("OK")
			p.Miss(title)
			p.See("test run 7")
			p.Fill("id/text_note_view", "Milk")
			p.See("Milk")
			p.Miss("test")
			p.Miss("123456")
		},
		"a cleared field shows its hint": func(_ *testing.T, p *uitest.Phone) {
			p.Click("Create a new note")
			p.Text("ab")
			p.Press(uitest.Del, uitest.Del, uitest.Del)
			p.See("Label")
			p.Click("OK") // never recorded without a title
			p.See("Label")
		},
		"a field's content is edited": func(_ *testing.T, p *uitest.Phone) {
			p.Click("More options", "Rename note")
			p.Fill(title, " 2")
			p.Click("OK")
			p.Miss(title)
			p.See("Diary 2")
		},
		"buttons work whatever was typed": func(_ *testing.T, p *uitest.Phone) {
			p.Click("Create a new note")
			p.Text("NewTextNote")
			p.Click("Cancel", "Create a new note")
			p.See("Label")
			p.Text("NewTextNote")
			p.Click("Checklist", "OK")
			p.See("Add new checklist items")
			p.See("NewTextNote")
		},
		"a row takes the tap of its label": func(_ *testing.T, p *uitest.Phone) {
			p.Click("More options", "Settings")
			p.Tap(image.Pt(450, p.See("Font size").Center().Y))
			p.See("125%")
		},
		"what was not recorded does nothing": func(t *testing.T, p *uitest.Phone) {
			p.Click("More options")
			before := string(p.Dump(36))
			if p.Host.Logged("nothing was recorded") {
				t.Error("a recorded tap was logged")
			}
			if p.Click("About"); string(p.Dump(36)) != before || !p.Host.Logged(`on "About"`) {
				t.Errorf("want the same screen and a line in %q", p.Host.Logcat)
			}
		},
		"Back": func(t *testing.T, p *uitest.Phone) {
			p.Click("More options", "Rename note")
			p.Press(uitest.Back) // recorded only as putting the keyboard away
			p.Click("More options", "Settings")
			p.Drag(200)
			p.See("Autosave notes")
			p.Press(uitest.Back)
			p.See("Diary")
			if p.Press(uitest.Back); !p.Tasks()[0].Home {
				t.Error("Back on the first screen did not leave the app")
			}
		},
		"a screen saved under another name": func(_ *testing.T, p *uitest.Phone) {
			p.Click("More options", "Print", "Save to PDF", "SAVE")
			p.See("Diary")
		},
		"an activity starts on its screen": func(t *testing.T, p *uitest.Phone) {
			if _, err := p.Start(ui.Intent{Package: app.Manifest().Package, Activity: ".activities.SettingsActivity"}); err != nil {
				t.Fatal(err)
			}
			p.See("Customize colors")
		},
	} {
		t.Run(name, func(t *testing.T) { test(t, play(t, app)) })
	}
}

func TestKeaRecording(t *testing.T) {
	t.Parallel()
	p := play(t, loadPath(t, lab.Corpus(t, "graphs/kea-myexpenses")))
	p.Click("Next", "Next", "Get started", "$0.00", "New balance", "OK")
	p.Press(uitest.Back)
	p.See("No Expenses Yet!")
	if got := p.Focus().Activity; got != "org.totschnig.myexpenses.debug/org.totschnig.myexpenses.activity.MyExpenses" {
		t.Errorf("%s is in front", got)
	}
}

func TestAutoDroidLog(t *testing.T) {
	t.Parallel()
	p := play(t, loadPath(t, lab.Corpus(t, "graphs/autodroid-v2/settings")))
	p.Click("Network & internet")
	p.See("Airplane mode")
	p.Press(uitest.Back)
	p.Miss("System")
	p.Drag(200)
	p.Drag(200)
	p.See("System")

	p = play(t, loadPath(t, lab.Corpus(t, "graphs/autodroid-v2/clock")))
	if got := p.See("Stopwatch").Package; got != "recorded.clock" {
		t.Errorf("the package is %s", got)
	}
}

func TestEveryRealDumpPlays(t *testing.T) {
	t.Parallel()
	for i, name := range lab.CorpusFiles(t, "screens/*.xml") {
		data, err := os.ReadFile(name)
		if err != nil {
			t.Fatal(err)
		}
		want, err := uitree.Parse(data)
		if err != nil {
			t.Fatal(err)
		}
		p := play(t, loadPath(t, name))
		shown := map[string]bool{}
		for _, n := range p.Screen().Nodes {
			shown[n.Text+"|"+n.Desc] = true
		}
		for _, n := range want.Compact() {
			onScreen := n.Bounds.Overlaps(image.Rectangle{Max: want.Size()})
			if onScreen && !n.Password && (n.Text != "" || n.Desc != "" && n.Hint == "") && !shown[n.Text+"|"+n.Desc] {
				t.Errorf("%s: %q %q at %v is not on screen", filepath.Base(name), n.Text, n.Desc, n.Bounds)
				break
			}
		}
		if i%16 == 0 {
			p.Render()
		}
	}
}

func TestExampleModel(t *testing.T) {
	p := play(t, loadPath(t, exampleModel))
	p.Click("Cold brew", "Flat white", "Oat milk")
	if !p.See("Oat milk").Checked {
		t.Error("the switch is off")
	}
	p.Fill("id/name", "Zoë ${pin}")
	p.Fill("id/pin", "123")
	p.Click("Order")
	p.Miss("Order")
	p.Click("Try again")
	p.Fill("id/pin", "4")
	p.Click("Order")
	p.See("Thank you, Zoë ${pin}!")
	p.Click("Back to the menu")
	p.See("Cold brew")
	if p.Press(uitest.Back); !p.Tasks()[0].Home {
		t.Error("Back on the first screen did not leave the app")
	}
}

func BenchmarkTapAndDump(b *testing.B) {
	p := play(b, loadPath(b, lab.Corpus(b, "graphs/droidtask/notes")))
	menu := p.See("More options").Center()
	b.ReportAllocs()
	for b.Loop() {
		p.Tap(menu)
		p.Dump(36)
		p.Press(uitest.Back)
	}
}

func TestModelInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/recorded-apps.md")
	if err != nil {
		t.Fatal(err)
	}
	_, model, _ := strings.Cut(strings.ReplaceAll(string(manual), "\r", ""), "```yaml\n")
	model, _, _ = strings.Cut(model, "```")
	p := play(t, load(t, files("door.yaml", model), "door.yaml"))
	p.Fill("id/name", "Ada\t1234")
	p.Click("Open")
	p.See("Welcome, Ada")

	_, err = recorded.Load(files("door.yaml", strings.Replace(model, "tap: inside", "tap: insde", 1)), "door.yaml")
	if err == nil || !strings.Contains(string(manual), err.Error()) {
		t.Errorf("the manual does not show the error %v", err)
	}
}

func TestTheFocusScrollsClearOfTheKeyboard(t *testing.T) {
	model := head + "      - {field: First, id: first}\n" + strings.Repeat("      - button: Filler\n", 9) + "      - {field: Last, id: last}\n"
	p := play(t, load(t, files("a.yaml", model), "a.yaml"))
	whole := p.See("id/last").Bounds.Size()
	p.Fill("id/last", "typed")
	if got := p.See("typed").Bounds.Size(); got != whole {
		t.Errorf("%v of the field shows, want %v", got, whole)
	}
	p.Miss("First")
	p.Press(uitest.Tab)
	p.See("First")
}

// What is typed stays in the field, whichever recorded screens it leads through.
func TestMonkeyOnARecording(t *testing.T) {
	t.Parallel()
	app := loadPath(t, lab.Corpus(t, "graphs/droidtask/notes"))
	focused := func(p *uitest.Phone) *uitree.Node {
		nodes := p.Screen().Nodes
		if i := slices.IndexFunc(nodes, func(n *uitree.Node) bool { return n.Editable && n.Focused }); i >= 0 {
			return nodes[i]
		}
		return nil
	}
	rapid.Check(t, func(rt *rapid.T) {
		p := play(t, app)
		for range 15 {
			p.Launch(app.Manifest().Package)
			switch action := rapid.IntRange(0, 5).Draw(rt, "action"); {
			case action == 0 && focused(p) != nil:
				text := rapid.SampledFrom([]string{"test", "NewTextNote", "x", "Diary", "234", "é 1"}).Draw(rt, "text")
				p.Key(uitest.A, ui.MetaCtrl)
				p.Text(text)
				if n := focused(p); n == nil || n.Text != text {
					rt.Fatalf("typed %q, and the focus is on %+v", text, n)
				}
			case action == 1:
				p.Press(uitest.Back)
			default:
				nodes := p.Screen().Compact()
				p.Tap(nodes[rapid.IntRange(0, len(nodes)-1).Draw(rt, "node")].Center())
			}
		}
	})
}
