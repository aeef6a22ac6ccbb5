package device

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/uia2"
	"github.com/superfarm/superfarm/internal/android/uitree"
	"github.com/superfarm/superfarm/internal/simdroid"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
)

// bench is a simulated Android with Notes open, and a second connection that stands for a user's own.
type bench struct {
	*Device
	t       *testing.T
	android *simdroid.Android
	conn    adb.Conn
	user    adb.Conn
	told    []string // what Fallback was called with
}

func onBench(t *testing.T, faults string, test func(*testing.T, *bench)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		b := &bench{t: t}
		b.android, b.conn = simtest.Boot(t)
		b.user = simtest.Connect(t, b.android)
		b.Device = NewWith(b.conn, Options{Fallback: func(why error) { b.told = append(b.told, why.Error()) }})
		defer b.Close()
		b.sh("am start " + notes)
		b.fault(faults)
		test(t, b)
	})
}

func (b *bench) fault(specs string) {
	faults, err := simdroid.ParseFaults([]string{specs})
	must(b.t, err)
	b.android.SetFaults(faults)
}

func (b *bench) sh(line string) string {
	b.t.Helper()
	var out strings.Builder
	must(b.t, errOf(adb.Shell(b.t.Context(), b.user, adb.Command{Line: line, Stdout: &out, Stderr: &out})))
	return strings.TrimSpace(out.String())
}

func (b *bench) serverPID() string { synctest.Wait(); return b.sh("pidof " + uia2.ServerPackage) }

// by requires that a reader reads the screen.
func (b *bench) by(reader string) *uitree.Tree {
	b.t.Helper()
	tree, err := b.Read(b.t.Context())
	must(b.t, err)
	if tree.Reader != reader {
		b.t.Fatalf("read by %s, want %s; fell back for %q", tree.Reader, reader, b.told)
	}
	return tree
}

func (b *bench) tap(names ...string) {
	b.t.Helper()
	for _, name := range names {
		must(b.t, b.Tap(b.t.Context(), find(b.t, b.Device, name).Center()))
	}
}

// calls returns how many commands and requests do costs.
func (b *bench) calls(do func()) int {
	before := b.android.Counts()
	do()
	after := b.android.Counts()
	return after.Commands + after.Requests - before.Commands - before.Requests
}

// ask sends the server a request of the user's own.
func (b *bench) ask(method, path, body string) (status int, session string) {
	b.t.Helper()
	stream, err := b.user.Open(b.t.Context(), "tcp:6790")
	must(b.t, err)
	defer stream.Close()
	fmt.Fprintf(stream, "%s %s HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s", method, path, len(body), body)
	response, err := http.ReadResponse(bufio.NewReader(stream), nil)
	must(b.t, err)
	defer response.Body.Close()
	var answer struct{ SessionID string }
	must(b.t, json.NewDecoder(response.Body).Decode(&answer))
	return response.StatusCode, answer.SessionID
}

// appium starts the server as Appium's driver does, and returns a hang-up.
func (b *bench) appium() (hangUp func()) {
	ctx, cancel := context.WithCancel(b.t.Context())
	go func() {
		_, _ = adb.Shell(ctx, b.user, adb.Command{Line: "am instrument -w " + uia2.TestPackage + "/androidx.test.runner.AndroidJUnitRunner"})
	}()
	synctest.Wait()
	return func() { cancel(); synctest.Wait() }
}

func TestAReadingIsOneRoundTrip(t *testing.T) {
	onBench(t, "", func(t *testing.T, b *bench) {
		tree := b.by(uitree.ReaderServer)
		// Through a new activity, the keyboard's first showing, and a dialog.
		for _, next := range []string{"New note", "title", "Navigate up", "More options", ""} {
			switch next { // a setting changes as the keyboard comes, and after it has gone
			case "Navigate up":
				equal(t, "calls as the keyboard comes", b.calls(func() { b.by(uitree.ReaderServer) }), 3)
			case "More options":
				equal(t, "calls as it goes", b.calls(func() { b.by(uitree.ReaderServer); b.by(uitree.ReaderServer) }), 3)
			}
			equal(t, "calls before "+next, b.calls(func() { tree = b.by(uitree.ReaderServer) }), 1)
			for _, n := range tree.Nodes {
				if next != "" && (n.Desc == next || strings.HasSuffix(n.ID, "/"+next)) {
					must(t, b.Tap(t.Context(), n.Center()))
				}
			}
		}
		equal(t, "at the end", tree.Compact()[1].Text, "Crash")
	})
}

func TestReadersAgree(t *testing.T) {
	for faults, taps := range map[string][]string{"": {"New note", "body"}, "rotated": {"Sign in", "password"}, "slow=1ms": {"Reminders"}, "locked": nil} {
		onBench(t, faults, func(t *testing.T, b *bench) {
			b.tap(taps...)
			served := b.by(uitree.ReaderServer)
			dumped, err := b.WithReader(uitree.ReaderDump).Read(t.Context())
			must(t, err)
			equal(t, "the server, once a dump was asked for", b.serverPID(), "")
			var screens []api.Screen
			var keyboards []image.Rectangle
			for _, tree := range []*uitree.Tree{served, dumped} {
				screen := tree.Listing(tree.Nodes)
				for i := range screen.Elements {
					screen.Elements[i].Hint = ""
				}
				screens = append(screens, screen)
				for _, c := range tree.Covers {
					if c.Keyboard {
						keyboards = append(keyboards, c.Bounds)
					}
				}
			}
			equal(t, faults+" screen", screens[0], screens[1])
			if len(taps) == 2 && (len(keyboards) != 2 || keyboards[0] != keyboards[1] || keyboards[0].Max != served.Size()) || len(taps) < 2 && keyboards != nil {
				t.Errorf("%s: the keyboards are %v", faults, keyboards)
			}
		})
	}
}

// A flow closes the keyboard to tap what lies under it, and so must be told of that.
func TestBothReadersSeeUnderTheKeyboard(t *testing.T) {
	onBench(t, "no-resize", func(t *testing.T, b *bench) {
		installScreen(t, b.Device, `<node class="android.widget.FrameLayout" package="org.example.app" bounds="[0,0][720,1280]">
			<node class="android.widget.EditText" resource-id="a:id/name" clickable="true" focusable="true" bounds="[0,100][720,200]"/>
			<node class="android.widget.Button" text="Off the screen" clickable="true" bounds="[0,1400][720,1500]"/>
			<node class="android.widget.Button" text="Save" clickable="true" bounds="[0,1100][720,1200]"/></node>`)
		must(t, errOf(b.Launch(t.Context(), "org.example.app", "")))
		b.tap("name")
		served := b.by(uitree.ReaderServer)
		dumped, err := b.WithReader(uitree.ReaderDump).Read(t.Context())
		must(t, err)
		for _, tree := range []*uitree.Tree{served, dumped} {
			last := tree.Nodes[len(tree.Nodes)-1]
			under := slices.ContainsFunc(tree.Covers, func(c uitree.Cover) bool { return c.Keyboard && last.Bounds.In(c.Bounds) })
			equal(t, tree.Reader, []any{last.Text, last.N, last.Visible(), under}, []any{"Save", 2, true, true})
		}
	})
}

func TestSizeFollowsTheScreen(t *testing.T) {
	onBench(t, "", func(t *testing.T, b *bench) {
		equal(t, "size", b.by(uitree.ReaderServer).Size(), image.Pt(720, 1280))
		b.sh("wm size 600x900")
		b.fault("rotated")
		equal(t, "size", b.by(uitree.ReaderServer).Size(), image.Pt(900, 600))
	})
}

func TestReadIsNowAndDumpIsAtRest(t *testing.T) {
	onBench(t, "animate=400ms", func(t *testing.T, b *bench) {
		b.tap("New note")
		moving := b.by(uitree.ReaderServer)
		still, err := b.Dump(t.Context())
		must(t, err)
		if moving.AtRest || moving.Roots[0].Bounds.Min.X == 0 || !still.AtRest || still.Roots[0].Bounds.Min.X != 0 {
			t.Errorf("read at %v (%t), dumped at %v (%t)", moving.Roots[0].Bounds, moving.AtRest, still.Roots[0].Bounds, still.AtRest)
		}
		b.fault("never-idle")
		if tree, err := b.Dump(t.Context()); err != nil || tree.AtRest {
			t.Errorf("a screen that never rests: %v", err)
		}
	})
}

func TestTheServerIsRestarted(t *testing.T) {
	for name, harm := range map[string]func(*bench){
		"killed":           func(b *bench) { b.sh("am force-stop " + uia2.ServerPackage) },
		"session replaced": func(b *bench) { b.ask("POST", "/session", `{"capabilities":{}}`) },
	} {
		onBench(t, "", func(t *testing.T, b *bench) {
			for range 3 {
				b.by(uitree.ReaderServer)
				before := b.serverPID()
				harm(b)
				if b.by(uitree.ReaderServer); b.serverPID() == before {
					t.Errorf("%s: it was not restarted", name)
				}
				time.Sleep(steadyAfter + time.Second) // which also outlasts the kept connection
			}
		})
	}
}

func TestTheServerDoesNotLinger(t *testing.T) {
	for name, end := range map[string]func(*bench){
		"idle":    func(*bench) { time.Sleep(serverIdle) },
		"closed":  func(b *bench) { b.Close() },
		"cut off": func(b *bench) { b.conn.Close() },
	} {
		onBench(t, "", func(t *testing.T, b *bench) {
			b.by(uitree.ReaderServer)
			pid := b.serverPID()
			for range 3 {
				time.Sleep(serverIdle - time.Second)
				b.by(uitree.ReaderServer)
			}
			if pid == "" || b.serverPID() != pid {
				t.Fatalf("%s: it did not run on while in use", name)
			}
			end(b)
			equal(t, name, b.serverPID()+b.sh("getprop log.tag.appium"), "")
		})
	}
}

func TestABrokenServerDoesNotCostEveryReading(t *testing.T) {
	for fault, why := range map[string]string{"broken-server": "NoSuchMethodError", "no-server": "not installed"} {
		onBench(t, fault, func(t *testing.T, b *bench) {
			b.by(uitree.ReaderDump)
			tries := 0
			for range 120 {
				time.Sleep(time.Second)
				if b.calls(func() { b.by(uitree.ReaderDump) }) > 1 {
					tries++
				}
			}
			if tries != 5 || len(b.told) != 1 || !strings.Contains(b.told[0], why) {
				t.Errorf("%s: %d more tries in two minutes; told %q", fault, tries, b.told)
			}
			b.fault("")
			time.Sleep(maxBackoff)
			b.by(uitree.ReaderServer)
		})
	}
}

func TestAHungServerLeavesTimeForTheDump(t *testing.T) {
	onBench(t, "", func(t *testing.T, b *bench) {
		b.by(uitree.ReaderServer)
		b.fault("hang")
		time.AfterFunc(20*time.Second, func() { b.fault("") })
		b.by(uitree.ReaderDump)
		equal(t, "why", b.told, []string{errServerHung.Error()})
	})
}

func TestTheServerOutlastsAQuietMinute(t *testing.T) {
	onBench(t, "", func(t *testing.T, b *bench) {
		b.by(uitree.ReaderServer)
		before := b.serverPID()
		time.Sleep(90 * time.Second)
		must(t, errOf(b.Dump(t.Context()))) // which begins with a change of a setting
		time.Sleep(90 * time.Second)
		must(t, errOf(b.ClearClipboard(t.Context())))
		equal(t, "the server's process", b.serverPID(), before)
	})
}

// reworded is a device on which one command stands for another.
type reworded struct {
	adb.Conn
	from, to string
}

func (r reworded) Open(ctx context.Context, service string) (adb.Stream, error) {
	return r.Conn.Open(ctx, strings.ReplaceAll(service, r.from, r.to))
}

func TestTheServerStartsByEachSpellingOfWakefulness(t *testing.T) {
	for said, reader := range map[string]string{
		"getWakefulnessLocked()=Awake": uitree.ReaderServer, "getWakefulnessLocked()=Dozing": uitree.ReaderDump,
		"mWakefulness=1": uitree.ReaderServer, "mWakefulness=0": uitree.ReaderDump,
	} {
		onBench(t, "", func(_ *testing.T, b *bench) {
			b.Device = New(reworded{b.conn, "dumpsys power", "echo '  " + said + "'"})
			defer b.Close()
			b.by(reader)
		})
	}
}

func TestReadingDoesNotWakeTheScreen(t *testing.T) {
	onBench(t, "asleep", func(t *testing.T, b *bench) {
		wantError(t, errOf(b.Read(t.Context())), api.CodeScreenError, "wake")
		equal(t, "after a reading", b.sh("dumpsys power | grep mWakefulness="), "mWakefulness=Asleep")
		defer b.appium()()
		equal(t, "after the server's start", b.sh("dumpsys power | grep mWakefulness="), "mWakefulness=Awake")
	})
}

func TestAUsersAppiumIsLeftAlone(t *testing.T) {
	onBench(t, "", func(t *testing.T, b *bench) {
		hangUp := b.appium()
		pid := b.serverPID()
		wantError(t, errOf(b.Read(t.Context())), api.CodeScreenError, "Appium") // before it has a session
		_, session := b.ask("POST", "/session", `{"capabilities":{"firstMatch":[{"platformName":"Android"}]}}`)
		time.Sleep(maxBackoff)
		wantError(t, errOf(b.Read(t.Context())), api.CodeScreenError, "Appium")
		wantError(t, b.Type(t.Context(), "é"), api.CodeRefused, "Appium session", "force-stop")
		resume, err := b.Yield(t.Context())
		must(t, err)
		resume()
		if status, _ := b.ask("GET", "/session/"+session+"/source", ""); status != http.StatusOK || b.serverPID() != pid {
			t.Errorf("the user's session answers %d", status)
		}
		hangUp() // the server stays, without its UiAutomation
		b.by(uitree.ReaderDump)
		equal(t, "the server", b.serverPID(), pid)
	})
}

// deaf is a device on which nothing listens yet.
type deaf struct{ adb.Opener }

func (d deaf) Open(ctx context.Context, service string) (adb.Stream, error) {
	if strings.HasPrefix(service, "tcp:") {
		return nil, adb.ErrRefused
	}
	return d.Opener.Open(ctx, service)
}

func TestAUsersServerThatIsStartingIsLeftAlone(t *testing.T) {
	onBench(t, "", func(t *testing.T, b *bench) {
		defer b.appium()()
		pid := b.serverPID()
		wantError(t, New(deaf{b.conn}).StartServer(t.Context()), api.CodeRefused, "Appium session")
		equal(t, "the server", b.serverPID(), pid)
	})
}

func TestNoReadingWaitsForTheHelper(t *testing.T) {
	onBench(t, "no-server", func(t *testing.T, b *bench) {
		var asked atomic.Int32
		b.options.Helper = func(context.Context, string) (io.ReadCloser, error) {
			asked.Add(1)
			time.Sleep(time.Minute)
			return io.NopCloser(bytes.NewReader(make([]byte, uia2.APKs()[0].Size))), nil
		}
		began := time.Now()
		b.by(uitree.ReaderDump)
		b.by(uitree.ReaderDump)
		equal(t, "the readings took", time.Since(began), 0)
		wantError(t, b.Type(t.Context(), "é"), api.CodeRefused, "not a whole, plain APK")
		for range 3 { // a phone may have shown a prompt
			b.by(uitree.ReaderDump)
			time.Sleep(2 * maxBackoff)
		}
		equal(t, "installs", asked.Load(), 1)
	})
}

func TestOurOwnLeftoverIsReplaced(t *testing.T) {
	onBench(t, "", func(_ *testing.T, b *bench) {
		hangUp := b.appium()
		b.ask("POST", "/session", `{"capabilities":{"alwaysMatch":{"superfarm:reader":true}}}`)
		hangUp()
		b.by(uitree.ReaderServer)
	})
}

func TestYield(t *testing.T) {
	onBench(t, "", func(t *testing.T, b *bench) {
		const dump = "uiautomator dump /sdcard/u.xml"
		b.by(uitree.ReaderServer)
		equal(t, "a user's dump beside the server", b.sh(dump), "Killed")
		first, err := b.Yield(t.Context())
		must(t, err)
		second, err := b.Yield(t.Context())
		must(t, err)
		equal(t, "and after a yield", b.sh(dump), "UI hierchary dumped to: /sdcard/u.xml")
		first()
		first()
		equal(t, "calls while yielded", b.calls(func() {
			wantError(t, errOf(b.Read(t.Context())), api.CodeScreenError, "instrumented test")
			wantError(t, b.Type(t.Context(), "é"), api.CodeScreenError, "instrumented test")
		}), 0)
		time.AfterFunc(time.Second, second)
		b.by(uitree.ReaderServer)
	})
}

func TestNeedsUIAutomation(t *testing.T) {
	for line, want := range map[string]bool{
		"am instrument -w a/b": true, "'am' 'instrument' '-w'": true, "cd /; /system/bin/am  instrument a &": true, `sh -c "uiautomator dump"`: true,
		"CLASSPATH=$(pm path androidx.test.services) app_process / androidx.test.services.shellexecutor.ShellMain am instrument -r": true,
		"app_process /system/bin com.android.commands.am.Am instrument":                                                             true,
		"CLASSPATH=/data/local/tmp/u2.jar app_process / com.wetest.uia2.Main":                                                       true,
		"am start a.b": false, "pm list instrumentation": false, "pidof io.appium.uiautomator2.server": false, "exam instrument": false, "": false,
	} {
		equal(t, line, NeedsUIAutomation(line), want)
	}
}

// lease is an Access that can be taken away.
type lease struct {
	adb.Opener
	life    context.Context
	passive bool
}

func (l lease) Passive() bool { return l.passive }

func (l lease) Enter(ctx context.Context) (context.Context, func(), error) {
	ctx, cancel := context.WithCancelCause(ctx)
	untie := context.AfterFunc(l.life, func() { cancel(context.Cause(l.life)) })
	return ctx, func() { untie(); cancel(nil) }, context.Cause(l.life)
}

func TestHandlesShareTheServer(t *testing.T) {
	onBench(t, "", func(t *testing.T, b *bench) {
		ctx, revoked := t.Context(), errors.New("revoked")
		onlooker := b.Through(lease{b.conn, ctx, true})
		tree, err := onlooker.Read(ctx)
		must(t, err)
		equal(t, "who may only look starts nothing", tree.Reader+b.serverPID(), uitree.ReaderDump)

		life, revoke := context.WithCancelCause(ctx)
		guest := b.Through(lease{b.conn, life, false})
		must(t, errOf(guest.Read(ctx)))
		pid := b.serverPID()
		b.fault("slow=2s")
		time.AfterFunc(time.Second, func() { revoke(revoked) })
		for _, err := range []error{errOf(guest.Read(ctx)), errOf(guest.Read(ctx)), guest.Type(ctx, "é"), errOf(guest.SetText(ctx, "a"))} {
			if !errors.Is(err, revoked) {
				t.Errorf("a revoked handle got %v", err)
			}
		}
		tree, err = onlooker.Read(ctx)
		must(t, err)
		equal(t, "for the others", tree.Reader+b.serverPID(), uitree.ReaderServer+pid)
	})
}

func TestKeyboardWindowInCaptures(t *testing.T) {
	for level, want := range map[string]image.Rectangle{"28": image.Rect(0, 189, 1080, 2400), "33": image.Rect(0, 2274, 1080, 2400), "36": image.Rect(331, 2035, 1744, 2152)} {
		hidden := capture(t, "dumpsys-window-windows--api"+level+"--1")
		equal(t, "hidden", len(parseKeyboardWindow(hidden)), 0)
		// No capture shows it up, so the one line that says so is changed.
		equal(t, "shown", parseKeyboardWindow(strings.ReplaceAll(hidden, "isVisible=false", "isVisible=true")),
			[]uitree.Cover{{Bounds: want, Package: "com.google.android.inputmethod.latin", Keyboard: true}})
	}
}

func BenchmarkRead(b *testing.B) {
	for _, reader := range []string{uitree.ReaderServer, uitree.ReaderDump} {
		b.Run(reader, func(b *testing.B) {
			_, conn := simtest.Boot(b)
			d := New(conn).WithReader(reader)
			defer d.Close()
			if _, err := adb.Shell(b.Context(), conn, adb.Command{Line: "am start com.android.settings", Stdout: io.Discard}); err != nil {
				b.Fatal(err)
			}
			b.ReportAllocs()
			for b.Loop() {
				tree, err := d.Read(b.Context())
				if err != nil || tree.Reader != reader {
					b.Fatal(err)
				}
				b.ReportMetric(float64(len(tree.Nodes)), "nodes")
			}
		})
	}
}
