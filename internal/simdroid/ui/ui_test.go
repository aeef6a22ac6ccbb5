package ui_test

import (
	"errors"
	"fmt"
	"image"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/internal/simdroid/apps"
	"github.com/superfarm/superfarm/internal/simdroid/ui"
	"github.com/superfarm/superfarm/internal/simdroid/ui/uitest"
	"github.com/superfarm/superfarm/internal/simdroid/ui/view"
)

const (
	home     = "com.android.launcher3"
	notes    = "dev.superfarm.notes"
	settings = "com.android.settings"
)

func phone(t testing.TB, pkg string) *uitest.Phone {
	p := uitest.New(t, ui.Display{}, apps.Builtin()...)
	p.Launch(pkg)
	return p
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %v, want %v", what, got, want)
	}
}

func TestBackStack(t *testing.T) {
	p := uitest.New(t, ui.Display{}, apps.Builtin()...)
	equal(t, "first launch", p.Launch(notes), ui.StartResult{Component: notes + "/" + notes + ".MainActivity", State: ui.Cold})
	equal(t, "second launch", p.Launch(notes).State, ui.DeliveredToTop)
	p.Click("New note")
	p.Fill("id/title", "Draft")
	pid := p.PID(notes)

	p.Press(uitest.Home)
	equal(t, "after Home", p.Screen().Package(), home)
	equal(t, "tasks", fmt.Sprint(p.Tasks()[1].Activities), fmt.Sprintf("[%s/%[1]s.EditorActivity %[1]s/%[1]s.MainActivity]", notes))
	p.Press(uitest.Back)
	equal(t, "Back on the home screen", p.Screen().Package(), home)
	equal(t, "relaunch", p.Launch(notes).State, ui.Hot)
	p.See("Draft")

	p.Press(uitest.Back)
	p.See("New note")
	p.Press(uitest.Back)
	equal(t, "after the last Back", p.Screen().Package(), home)
	equal(t, "pid after Back", p.PID(notes), pid)
	equal(t, "launch after Back", p.Launch(notes).State, ui.Warm)

	p.Click("New note")
	p.ForceStop(notes)
	equal(t, "pid after a stop", p.PID(notes), 0)
	equal(t, "tasks after a stop", len(p.Tasks()), 1)
	equal(t, "launch after a stop", p.Launch(notes).State, ui.Cold)
	p.See("New note")
}

func TestBackStackDropsItsOldest(t *testing.T) {
	p := phone(t, notes)
	for i := range 150 {
		if _, err := p.Start(ui.Intent{Data: fmt.Sprint("notes://new/", i)}); err != nil {
			t.Fatal(err)
		}
	}
	equal(t, "activities", len(p.Tasks()[0].Activities), 100)
	equal(t, "the oldest left", p.Tasks()[0].Activities[99], notes+"/"+notes+".EditorActivity")
	for range 100 {
		p.Press(uitest.Back)
	}
	equal(t, "after the last Back", p.Screen().Package(), home)
}

func TestIntents(t *testing.T) {
	for _, tt := range []struct {
		in   ui.Intent
		want string
		err  error
	}{
		{ui.Intent{Action: "android.settings.SETTINGS"}, settings + "/.Settings", nil},
		{ui.Intent{Package: notes, Activity: ".SignInActivity"}, notes + "/.SignInActivity", nil},
		{ui.Intent{Action: ui.ActionView, Data: "notes://new"}, notes + "/.EditorActivity", nil},
		{ui.Intent{Action: ui.ActionMain, Categories: []string{ui.CategoryHome}}, home + "/.uioverrides.QuickstepLauncher", nil},
		{ui.Intent{Package: notes, Activity: ".Nope"}, "", ui.ErrNoActivity},
		{ui.Intent{Package: "no.such.app"}, "", ui.ErrUnresolved},
		{ui.Intent{Action: ui.ActionView, Data: "tel:1"}, "", ui.ErrUnresolved},
		{ui.Intent{Action: ui.ActionView, Data: "notes://new", Package: settings}, "", ui.ErrUnresolved},
	} {
		got, err := phone(t, home).Start(tt.in)
		if ui.ShortComponent(got.Component) != tt.want || !errors.Is(err, tt.err) {
			t.Errorf("%+v: got %q, %v; want %q, %v", tt.in, got.Component, err, tt.want, tt.err)
		}
	}
}

func TestOnlyAnIconResumesATaskThatBeganElsewhere(t *testing.T) {
	p := phone(t, home)
	for _, action := range []string{"android.settings.DATE_SETTINGS", "android.settings.SETTINGS"} {
		if _, err := p.Start(ui.Intent{Action: action}); err != nil {
			t.Fatal(err)
		}
	}
	p.See("Search settings")
	p.Press(uitest.Back, uitest.Home)
	p.Click("Settings")
	p.See("Set time automatically")
}

func TestClearTask(t *testing.T) {
	p := phone(t, notes)
	p.Click("New note")
	if _, err := p.Start(ui.Intent{Package: notes, Flags: ui.FlagClearTask}); err != nil {
		t.Fatal(err)
	}
	equal(t, "activities", fmt.Sprint(p.Tasks()[0].Activities), "["+notes+"/"+notes+".MainActivity]")
}

func TestDialogIsItsOwnWindow(t *testing.T) {
	p := phone(t, notes)
	add := p.See("New note").Center()
	p.Click("More options")
	p.Miss("New note")
	equal(t, "activities", len(p.Tasks()[0].Activities), 1)
	p.Tap(add) // outside: it cancels, and does not reach the button
	p.See("New note")
}

func TestTouch(t *testing.T) {
	p := phone(t, notes)
	p.Click("New note", "Save")
	equal(t, "Save with nothing typed is enabled", p.See("Save").Enabled, false)
	p.Fill("id/title", "One")
	p.Click("Save")

	at := p.See("One").Center()
	p.Swipe(at, at.Add(image.Pt(5, 5)), time.Second)
	p.See("Delete this note?")
	p.Click("Cancel")
	p.Swipe(at, at.Add(image.Pt(0, 300)), time.Second) // slides off the card
	p.See("New note")
	p.Swipe(at, at, 100*time.Millisecond)
	p.See("id/body")

	p.Swipe(image.Pt(240, 850), image.Pt(240, 400), 100*time.Millisecond)
	equal(t, "after a swipe from the bottom edge", p.Screen().Package(), home)
}

func TestScrolling(t *testing.T) {
	p := phone(t, settings)
	list, top := p.See("id/recycler_view"), p.See("Battery").Bounds.Min.Y
	p.Miss("System")
	if last := list.Children[len(list.Children)-1].Bounds; !list.Scrollable || last.Max.Y != list.Bounds.Max.Y || last.Dy() >= list.Children[0].Bounds.Dy() {
		t.Errorf("the last row, %v, is not cut off by the scrollable list %v", last, list.Bounds)
	}

	p.Drag(108)
	equal(t, "a drag less the slop", top-p.See("Battery").Bounds.Min.Y, 100)
	p.Drag(-400)
	equal(t, "at the top again", p.See("Battery").Bounds.Min.Y, top)
	p.Swipe(image.Pt(240, 500), image.Pt(240, 392), 100*time.Millisecond)
	if moved := top - p.See("Display").Bounds.Min.Y; moved < 0 {
		t.Errorf("a fling left Display below where Battery was, by %d", -moved)
	}

	p.Drag(800)
	p.Miss("Apps")
	p.Click("System")
	equal(t, "a short list is scrollable", p.See("id/recycler_view").Scrollable, false)
}

func TestAnimation(t *testing.T) {
	p := phone(t, home)
	p.SetAnimation(300 * time.Millisecond)
	p.Launch(settings)
	equal(t, "SettlesAt", p.SettlesAt(), p.Host.Clock.Add(300*time.Millisecond))
	p.Host.Clock = p.Host.Clock.Add(100 * time.Millisecond)
	early := p.See("Battery").Bounds
	p.Tap(image.Pt(100, early.Min.Y))
	p.Host.Clock = p.SettlesAt()
	if settled := p.See("Battery").Bounds; settled.Min.X >= early.Min.X {
		t.Fatalf("Battery went from %v to %v", early, settled)
	}
	p.See("id/homepage_title") // the early tap missed

	p.Swipe(image.Pt(240, 500), image.Pt(240, 400), 100*time.Millisecond)
	moving := p.See("Display").Bounds.Min.Y
	p.Host.Clock = p.Host.Clock.Add(100 * time.Millisecond)
	caught := p.See("Display")
	if caught.Bounds.Min.Y >= moving {
		t.Fatal("the list is not moving")
	}
	p.Tap(caught.Center())
	p.Host.Clock = p.Host.Clock.Add(time.Second)
	equal(t, "a tap stops the fling and clicks nothing", p.See("Display").Bounds, caught.Bounds)
}

func TestEditing(t *testing.T) {
	const ctrlA, shiftA, tapStart = -1, -2, -3
	for _, tt := range []struct {
		field, text string
		keys        []int
		want        string
	}{
		{"id/title", "abc", []int{uitest.Del}, "ab|"},
		{"id/title", "abc", []int{uitest.MoveHome, uitest.Del, uitest.ForwardDel}, "|bc"},
		{"id/title", "abc", []int{uitest.Left, uitest.Left}, "a|bc"},
		{"id/title", "abc", []int{tapStart}, "|abc"},
		{"id/title", "abc", []int{tapStart, uitest.MoveEnd}, "abc|"},
		{"id/title", "abc", []int{ctrlA}, "|"},
		{"id/title", "", []int{uitest.A, shiftA, 8, 62, 56}, "aA1 .|"},
		{"id/title", "abc\n", nil, "abc"}, // Enter goes to the next field
		{"id/title", "abc", []int{uitest.Tab, uitest.Tab}, "abc|"},
		{"id/body", "ab\ncd", []int{uitest.MoveHome}, "ab\n|cd"},
		{"id/body", "ab\ncd", []int{tapStart, uitest.MoveEnd}, "ab|\ncd"},
		{"id/body", "ab\ncd", []int{uitest.Left, uitest.Up}, "a|b\ncd"},
		{"id/body", strings.Repeat("é", view.MaxFieldLength+5), []int{uitest.Del}, strings.Repeat("é", view.MaxFieldLength-1) + "|"},
	} {
		p := phone(t, notes)
		p.Click("New note")
		p.Fill(tt.field, tt.text)
		for _, key := range tt.keys {
			switch key {
			case ctrlA:
				p.Key(uitest.A, ui.MetaCtrl)
			case shiftA:
				p.Key(uitest.A, ui.MetaShift)
			case tapStart:
				p.Tap(p.See(tt.field).Bounds.Min.Add(image.Pt(2, 2)))
			default:
				p.Press(key)
			}
		}
		p.Text("|")
		if got := p.See(tt.field).Text; got != tt.want {
			t.Errorf("%.20q then %v: got %.20q, want %.20q", tt.text, tt.keys, got, tt.want)
		}
	}
}

func TestFieldsInDumps(t *testing.T) {
	p := phone(t, notes)
	p.Click("Sign in")
	equal(t, "an empty field", p.See("id/username").Text, "Username")
	p.Fill("id/password", "abc")
	n := p.See("id/password")
	equal(t, "a password", fmt.Sprint(n.Text, n.Hint, n.Password, n.Focused), "•••Passwordtrue true")
	equal(t, "hints on Android 12", strings.Contains(string(p.Dump(31)), " hint="), false)
}

func TestKeyboard(t *testing.T) {
	p := phone(t, notes)
	p.Click("New note")
	tall := p.See("id/body").Bounds
	equal(t, "keyboard before a tap", p.KeyboardShown(), false)
	p.Click("id/title")
	if short := p.See("id/body").Bounds; !p.KeyboardShown() || short.Max.Y > tall.Max.Y-200 {
		t.Fatalf("the window did not make room: %v, then %v", tall, short)
	}
	p.Tap(image.Pt(10, 660)) // where the body was
	equal(t, "a tap on the keyboard", p.See("id/title").Text, "q")
	p.Press(uitest.Back)
	equal(t, "the first Back", p.See("id/body").Bounds, tall)
	p.Press(uitest.Back)
	p.See("New note")
}

func TestRotation(t *testing.T) {
	p := phone(t, notes)
	p.SetDisplay(ui.Display{Width: 1080, Height: 2400, DPI: 420, Rotation: 1})
	equal(t, "rotation", p.Screen().Rotation, 1)
	equal(t, "window", p.Screen().Roots[0].Bounds, image.Rect(0, 0, 2400, 1080))
	p.Click("New note")
	p.See("Save")
}

func TestPowerAndKeyguard(t *testing.T) {
	p := phone(t, notes)
	add := p.See("New note").Center()
	p.Press(uitest.Power)
	p.Tap(add)
	if p.Awake() || p.Dump(36) != nil || p.Focus().Window != "" {
		t.Fatal("a window is active while the screen is off")
	}
	p.Press(uitest.Power)
	p.See("New note")

	for kind, opens := range map[ui.Keyguard]bool{ui.KeyguardSwipe: true, ui.KeyguardSecure: false} {
		for _, open := range []func(){p.DismissKeyguard, func() { p.Drag(400) }} {
			p.SetKeyguard(kind)
			p.Press(uitest.Back, uitest.Home)
			equal(t, "window", p.Focus().Window, ui.LockScreenWindow)
			equal(t, "package", p.Screen().Package(), "com.android.systemui")
			open()
			equal(t, "opened", !p.Locked() && p.Lookup("New note") != nil, opens)
		}
	}
}

func TestCrash(t *testing.T) {
	p := phone(t, notes)
	pid := p.PID(notes)
	p.Click("More options", "Crash")
	at := slices.Index(p.Host.Logcat, "E/AndroidRuntime: FATAL EXCEPTION: main")
	equal(t, "log", p.Host.Logcat[at+1], fmt.Sprintf("E/AndroidRuntime: Process: %s, PID: %d", notes, pid))
	equal(t, "pid", p.PID(notes), 0)
	equal(t, "after one crash", p.Screen().Package(), home)

	p.Launch(notes)
	p.Crash(notes)
	equal(t, "dialog", p.See("Notes keeps stopping").Package, "android")
	equal(t, "window", p.Focus().Window, "Application Error: "+notes)
	p.Click("Close app")

	p.Host.Clock = p.Host.Clock.Add(time.Hour)
	p.Launch(notes)
	p.Crash(notes)
	equal(t, "after a crash much later", p.Screen().Package(), home)
}

func TestRender(t *testing.T) {
	p := phone(t, notes)
	brightness := func(at image.Point) uint32 {
		_, g, _, _ := p.Render().At(at.X, at.Y).RGBA()
		return g >> 8
	}
	blank, button := image.Pt(8, 200), p.See("New note").Bounds.Min.Add(image.Pt(10, 30))
	if brightness(blank) < 230 || brightness(button) > 130 {
		t.Error("want a dark button on a light page, where the dump says it is")
	}
	p.Host.PutSetting("secure", "ui_night_mode", "2")
	if brightness(blank) > 40 || brightness(button) < 130 {
		t.Error("want a light button on a dark page")
	}
	height := p.See("Notes").Bounds.Dy()
	if p.Host.PutSetting("system", "font_scale", "2"); p.See("Notes").Bounds.Dy() < 2*height-1 {
		t.Error("font_scale does not enlarge text")
	}
	p.SetPower(false)
	equal(t, "a screen that is off", brightness(button), 0)
}

func TestMonkey(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		p := phone(t, rapid.SampledFrom([]string{notes, settings}).Draw(rt, "app"))
		p.SetDisplay(ui.Display{
			Width: rapid.IntRange(1, 300).Draw(rt, "width"), Height: rapid.IntRange(1, 400).Draw(rt, "height"),
			DPI: rapid.IntRange(1, 200).Draw(rt, "dpi"), Rotation: rapid.IntRange(0, 3).Draw(rt, "rotation"),
		})
		for range 30 {
			tree := p.Screen()
			for _, n := range tree.Nodes {
				if n.Parent != nil && !n.Bounds.In(n.Parent.Bounds) {
					rt.Fatalf("%v reaches outside its parent %v", n.Bounds, n.Parent.Bounds)
				}
			}
			at := tree.Nodes[rapid.IntRange(0, len(tree.Nodes)-1).Draw(rt, "node")].Center()
			switch rapid.IntRange(0, 5).Draw(rt, "action") {
			case 0:
				p.Key(rapid.SampledFrom([]int{3, 4, 19, 20, 21, 22, 29, 61, 66, 67, 111, 112, 122, 123}).Draw(rt, "key"), 0)
			case 1:
				p.Text(rapid.String().Draw(rt, "text"))
			case 2:
				p.Swipe(at, at.Div(2), time.Second)
			default:
				p.Tap(at)
			}
		}
		if got, want := p.Render().Bounds(), p.Display().Bounds(); got != want {
			rt.Fatalf("drew %v, want %v", got, want)
		}
	})
}

func TestConcurrentUse(t *testing.T) {
	p := phone(t, notes)
	p.Click("New note", "id/title")
	var wg sync.WaitGroup
	for range 4 {
		wg.Go(func() {
			p.Text("x")
			p.Dump(36)
			p.Render()
			phone(t, settings).Render() // fonts and icons are shared
		})
	}
	wg.Wait()
	p.See("xxxx")
}

func BenchmarkTapAndDump(b *testing.B) {
	p := phone(b, settings)
	b.ReportAllocs()
	for b.Loop() {
		p.Tap(image.Pt(240, 60))
		p.Dump(36)
	}
}

func BenchmarkRender(b *testing.B) {
	p := phone(b, settings)
	b.ReportAllocs()
	for b.Loop() {
		p.Render()
	}
}
