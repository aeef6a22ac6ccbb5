package maestro

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"image/png"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/simdroid"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
	"github.com/superfarm/superfarm/lab"
)

// rig is a simulated Android behind the real device and ADB code.
type rig struct {
	adb.Conn
	t       *testing.T
	android *simdroid.Android
	options Options
	engine  engine.Options
	kept    map[string][]byte
	// recorder, if set, gets what belongs to a recording, which the simulator cannot make.
	recorder adb.Conn
	// lose, if set, is part of the command at which the connection is lost for good.
	lose string

	mu   sync.Mutex
	sent []string // the services opened
}

func boot(t *testing.T, config ...func(*simdroid.Config)) *rig {
	r := &rig{t: t, kept: map[string][]byte{}}
	r.android, r.Conn = simtest.Boot(t, config...)
	r.options = Options{Device: device.New(r), ScriptTimeout: time.Minute}
	r.engine.Keep = func(name string, data []byte) (api.Artifact, error) {
		r.kept[name] = data
		return api.Artifact{Path: name}, nil
	}
	return r
}

// onFakeClock is for a flow without scripts, whose waits then take no time.
func onFakeClock(t *testing.T, test func(*testing.T, *rig), config ...func(*simdroid.Config)) {
	synctest.Test(t, func(t *testing.T) { test(t, boot(t, config...)) })
}

func (r *rig) Open(ctx context.Context, service string) (adb.Stream, error) {
	r.mu.Lock()
	r.sent = append(r.sent, service)
	r.mu.Unlock()
	if r.lose != "" && r.count(r.lose) > 0 {
		return nil, adb.ErrClosed
	}
	if r.recorder != nil && (service == "sync:" || strings.Contains(service, "screenrecord") || strings.Contains(service, "sf-video")) {
		return r.recorder.Open(ctx, service)
	}
	return r.Conn.Open(ctx, service)
}

// count returns how many commands have held a text.
func (r *rig) count(text string) (n int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, service := range r.sent {
		if strings.Contains(service, text) {
			n++
		}
	}
	return n
}

func (r *rig) play(text string, others ...string) (api.RunReport, error) {
	r.t.Helper()
	if !strings.Contains(text, "\n---\n") {
		text = head + strings.TrimPrefix(text, "\n")
	}
	return engine.Play(r.t.Context(), r.options.Device, load(r.t, text, others...).Script(r.options), r.engine)
}

func (r *rig) pass(text string, others ...string) api.RunReport {
	r.t.Helper()
	report, err := r.play(text, others...)
	if err != nil {
		r.t.Fatalf("%v\n%s", err, outline(report))
	}
	return report
}

func (r *rig) fail(want, text string, others ...string) api.RunReport {
	r.t.Helper()
	report, err := r.play(text, others...)
	if err == nil || !strings.Contains(err.Error(), want) {
		r.t.Fatalf("got %v, want %q\n%s", err, want, outline(report))
	}
	return report
}

func (r *rig) shell(line string) string {
	r.t.Helper()
	out, err := r.options.Device.Run(r.t.Context(), device.Command{Argv: []string{"sh", "-c", line}})
	lab.Check(r.t, err)
	return strings.TrimSpace(string(out.Stdout))
}

func outline(report api.RunReport) string {
	var out strings.Builder
	for _, s := range report.Steps {
		fmt.Fprintf(&out, "%s%s [%s] %s\n", strings.Repeat("  ", s.Depth), s.Summary, s.State, s.Note)
	}
	return out.String()
}

// logged returns what scripts have logged, one line after another.
func logged(report api.RunReport) string {
	var lines []string
	for _, s := range report.Steps {
		if line, ok := strings.CutPrefix(s.Note, "console: "); ok {
			lines = append(lines, line)
		}
	}
	return strings.Join(lines, ", ")
}

const addNote = head + `
- tapOn: New note
- tapOn: {id: title}
- inputText: ${TITLE}
- tapOn: Save`

// withBothReaders runs a test on an Android that has the server, and on one that can only dump.
func withBothReaders(t *testing.T, test func(*testing.T, func(*simdroid.Config))) {
	for name, noServer := range map[string]bool{"server": false, "dump": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, func(c *simdroid.Config) { c.Faults.NoServer = noServer })
		})
	}
}

func TestNotes(t *testing.T) { withBothReaders(t, testNotes) }

func testNotes(t *testing.T, reader func(*simdroid.Config)) {
	r := boot(t, reader)
	report := r.pass(`
- launchApp: {clearState: true}
- assertVisible: Nothing here.*
- evalScript: ${output.n = 0}
- repeat:
    while: {true: "${output.n < 3}"}
    commands:
      - runFlow:
          file: add.yaml
          env:
            TITLE: Note ${++output.n} (draft)
- assertVisible: {text: Note 2 (draft), below: Note 3.*, above: Note 1.*}
- copyTextFrom: {id: note_title, index: -1}
- assertTrue: ${maestro.copiedText == 'Note 1 (draft)'}
- tapOn: {containsChild: {text: 'note \d.*', index: 0}}
- tapOn: {id: body}
- pasteText
- eraseText: 8
- inputRandomNumber: {length: 3}
- pressKey: enter
- setClipboard: end
- action: pasteText
- hideKeyboard
- hideKeyboard
- assertVisible: {id: body, text: 'Note 1[1-9]\d\d end', focused: true}
- tapOn: {id: save, enabled: true, point: "90%,50%"}
- longPressOn: Note 2.*
- tapOn: Delete
- assertNotVisible: Note 2.*
- stopApp
- launchApp
- extendedWaitUntil: {visible: Note 1.*, notVisible: Note 2.*, timeout: 1_000}`, "add.yaml", addNote)
	if last := report.Steps[len(report.Steps)-1]; last.Number != 25 || len(report.Warnings) > 0 || report.Steps[5].File != "add.yaml" {
		t.Errorf("%v\n%s", report.Warnings, outline(report))
	}
}

func TestSettings(t *testing.T) { withBothReaders(t, testSettings) }

func testSettings(t *testing.T, reader func(*simdroid.Config)) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.pass(`appId: com.android.settings
---
- launchApp
- assertNotVisible: About phone
- scrollUntilVisible: {element: About phone, speed: 90}
- tapOn: About phone
- assertVisible: Device name
- back
- scrollUntilVisible: {element: Network & internet, direction: UP}
- scrollUntilVisible: {element: Display, centerElement: true}
- tapOn: Display
- assertLightMode
- tapOn: Dark theme
- assertDarkMode
- toggleDarkMode
- assertLightMode
- setDarkMode: enabled
- assertVisible: {checked: true, rightOf: Dark theme, above: Large text}
- back
- swipe: {direction: DOWN}
- swipe: {start: "50%, 30%", end: "50%, 100%"}
- assertVisible: Network & internet
- swipe: {from: Apps, direction: up}
- scroll
- assertNotVisible: Network & internet
- waitForAnimationToEnd`)
		r.fail("the dark theme is on", "- assertLightMode")
		report := r.fail("it is not on screen", "- scrollUntilVisible: {element: About, timeout: 3000}")
		if nearest := report.Failure.Nearest; len(nearest) == 0 || nearest[0].Text != "About phone" || report.Millis < 3000 {
			t.Errorf("after %d ms, the nearest are %v", report.Millis, nearest)
		}
	}, reader, func(c *simdroid.Config) { c.Faults.Animate = 300 * time.Millisecond })
}

func TestDeviceCommands(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		for _, c := range []struct{ commands, question, want string }{
			{"- launchApp", "dumpsys package dev.superfarm.notes", "POST_NOTIFICATIONS: granted=true"},
			{"- launchApp: {permissions: {all: allow, notifications: deny}}", "dumpsys package dev.superfarm.notes", "POST_NOTIFICATIONS: granted=false"},
			{"- setPermissions: {permissions: {android.permission.POST_NOTIFICATIONS: allow}}", "dumpsys package dev.superfarm.notes", "granted=true"},
			{"- clearState\n- clearState: no.such.app\n- stopApp: no.such.app\n- clearKeychain", "dumpsys package dev.superfarm.notes", "granted=false"},
			{"- launchApp\n- killApp", "pidof dev.superfarm.notes >/dev/null && echo runs", "runs"},
			{"- pressKey: Home\n- killApp", "pidof dev.superfarm.notes || echo gone", "gone"},
			{"- setAirplaneMode: enabled", "cmd connectivity airplane-mode", "enabled"},
			{"- toggleAirplaneMode", "cmd connectivity airplane-mode", "disabled"},
			{"- setLocation: {latitude: 48.5, longitude: '2.25'}", "dumpsys location", "48.500000,2.250000"},
			{"- travel: {points: ['0,0', '1, 2'], speed: 100}", "dumpsys location", "1.000000,2.000000"},
			{"- addMedia: [pictures/a b.png]", "cat '/sdcard/Pictures/a b.png'", "pixels"},
			{"- openLink: {link: 'https://example.com/?a=1&b=$HOME', browser: true, autoVerify: true}\n- assertVisible: https://example.com/?a=1&b=$HOME", "dumpsys activity activities", "BrowserActivity"},
			{"- launchApp\n- setOrientation: landscapeLeft\n- tapOn: New note\n- assertVisible: Editor", "settings get system user_rotation", "1"},
		} {
			r.pass(c.commands, "pictures/a b.png", "pixels")
			if got := r.shell(c.question); !strings.Contains(got, c.want) {
				t.Errorf("after %s, %s says %s", c.commands, c.question, got)
			}
		}
		r.pass(`- launchApp: {arguments: {on: true, n: 7, big: 3000000000, text: "7; $x", list: [1, a]}}`)
		if r.count(`--ez on true --ei n 7 --el big 3000000000 --es text '7; $x' --es list '[1, a]'`) != 1 {
			t.Errorf("the last commands were %q", r.sent[len(r.sent)-3:])
		}
		r.fail("not installed", "- launchApp: no.such.app")
	})
}

func TestAnAndroidThatCannotIsNamedFirst(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		const move = "setLocation: {latitude: 1, longitude: 2}"
		report := r.fail("flow.yaml:4:3: setLocation cannot be honoured: it needs Android 12", "- launchApp\n- "+move+"\n- startRecording: a")
		if r.fail("startRecording cannot be honoured", "- startRecording: a"); len(report.Steps) > 0 {
			t.Errorf("it took steps:\n%s", outline(report))
		}
		r.pass("- runFlow: {when: {visible: nothing}, commands: [" + move + "]}")
	}, func(c *simdroid.Config) { c.Version = "11" })
}

// The clock is fake, so these are the waits that the flow asks for.
func TestTimesAreMaestros(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		const maybe = "- runFlow: {when: {visible: nothing}, commands: [back]}\n"
		for commands, want := range map[string]int64{
			"- tapOn: nothing":                                        17,
			"- tapOn: {text: nothing, optional: true}":                7,
			"- assertNotVisible: Notes":                               17,
			"- extendedWaitUntil: {visible: nothing, timeout: 30000}": 30,
			maybe + maybe:                                      7,
			maybe + "- tapOn: nothing":                         17,
			maybe + "- tapOn: Notes\n" + maybe:                 14,
			"- tapOn: {text: Notes, retryTapIfNoChange: true}": 2,
			"- travel: {points: ['0,0', '0,1'], speed: 100}":   19,
		} {
			if report, _ := r.play("- launchApp\n" + commands); report.Millis/1000 != want {
				t.Errorf("%s took %d ms, want %d s", commands, report.Millis, want)
			}
		}
	})
}

func TestADoubleTapIsOneCommand(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.pass("- launchApp: com.android.settings\n- scrollUntilVisible: {element: System}\n- tapOn: System\n- tapOn: Date & time")
		before := r.count("input tap")
		r.pass("- doubleTapOn: Navigate up\n- assertNotVisible: Navigate up") // two levels up
		if n := r.count("input tap") - before; n != 1 {
			t.Errorf("it took %d commands", n)
		}
	})
}

func TestTaps(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		for commands, want := range map[string]int{
			"- tapOn: {text: Notes, repeat: 3, delay: 10}":              3,
			"- tapOn: {text: Notes, retryTapIfNoChange: true}":          2,
			"- tapOn: {text: New note, retryTapIfNoChange: true}":       1,
			"- tapOn: New note\n- tapOn: Save\n- assertVisible: Editor": 2,
			"- tapOn: {point: '87%,90%'}\n- assertVisible: Editor":      1,
		} {
			before := r.count("input tap")
			if report := r.pass("- launchApp\n" + commands); r.count("input tap")-before != want {
				t.Errorf("%d taps, want %d:\n%s", r.count("input tap")-before, want, outline(report))
			}
		}
		r.fail("outside the screen", "- tapOn: {point: '5000,1'}")
		r.fail("outside the element", "- launchApp\n- tapOn: {text: Notes, point: '5000,1'}")
	})
}

func TestOptionalAndRetry(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		report := r.pass(`
- launchApp
- launchApp: {appId: no.such.app, optional: true}
- assertTrue: {condition: 0, optional: true}
- scrollUntilVisible: {element: {id: nothing, optional: true}, timeout: 1}
- runFlow: {optional: true, commands: [retry: {commands: [tapOn: nothing]}, tapOn: New note]}
- assertNotVisible: Editor
- retry:
    commands:
      - runFlow: {when: {notVisible: Editor}, commands: [tapOn: New note, assertVisible: nothing]}
      - assertVisible: Editor`)
		if len(report.Warnings) != 6 || report.Failure != nil {
			t.Errorf("%q\n%s", report.Warnings, outline(report))
		}
		before := r.count("keyevent")
		r.fail(`it is "false"`, "- retry: {maxRetries: 9, commands: [pressKey: Tab, assertTrue: false]}")
		if got := r.count("keyevent") - before; got != 4 {
			t.Errorf("%d attempts, want 4", got)
		}
	})
}

func TestScopesAndHooks(t *testing.T) {
	r := boot(t)
	r.options.Env, r.options.Serial, r.options.Shard = map[string]string{"A": "given", "B": "given", "RAW": "${1+1}"}, "SIM7", 2
	say := func(what string) string { return fmt.Sprintf("- evalScript: ${console.log(%s)}\n", what) }
	report := r.fail("(sub.yaml, line 12)", `appId: a.b
env:
  A: file
  B: ${B || 'default'}
  C: ${A}
onFlowStart:
`+say("A, B, C, RAW, MAESTRO_FILENAME, MAESTRO_DEVICE_UDID, MAESTRO_SHARD_ID")+"onFlowComplete:\n"+say("'end', A, D, output.from")+`---
- runScript: {file: a.js, env: {D: script}}
- runScript: {file: a.js, when: {platform: iOS}}
- repeat: {times: "${1 + 1}", commands: [evalScript: "${console.log(D)}"]}
- runFlow: {file: sub.yaml, env: {A: call, D: call}}
`+say("'not reached'"),
		"a.js", "const d = D;\noutput.from = d;\nconsole.log(`in ${d}`);",
		"sub.yaml", "appId: a.b\nenv:\n  D: sub of ${D}\nonFlowStart:\n"+say("'start', A")+"onFlowComplete:\n"+say("'complete'")+"---\n"+say("D")+"\n\n- assertTrue: ${D == 1}")
	const want = "file given given ${1+1} flow SIM7 3, in script, undefined, undefined, start call, sub of call, complete, end file undefined script"
	if got := logged(report); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestAVariableThatWasNeverGivenIsNamed(t *testing.T) {
	r := boot(t)
	r.options.Env = map[string]string{"GIVEN": "undefined"}
	report := r.pass(`
- setClipboard: ${GIVEN} ${OPTIONAL || 'x'}
- runFlow: {when: {true: "${FLAG}"}, commands: [back]}
- setClipboard: ${PASSWORD}
- runFlow: {env: {A: "to ${ NAME }"}, commands: [setClipboard: "${PASSWORD}"]}`)
	if w := report.Warnings; len(w) != 2 || !strings.HasPrefix(w[0], "${PASSWORD} has no value") || !strings.HasPrefix(w[1], "${NAME} has no value") {
		t.Errorf("the warnings are %q", w)
	}
}

func TestAFaultyScriptIsNotForgiven(t *testing.T) {
	r := boot(t)
	r.fail("a.js:2:7: Error: no", "- retry: {optional: true, commands: [runScript: a.js]}", "a.js", "\nthrow new Error('no')")
	r.fail("in ${a.b}", "- tapOn: {text: '${a.b}', optional: true}")
	r.fail("give it one with --var", "appId: ${APP}\n---\n- launchApp")
	r.fail("times must be a number", "- repeat: {times: '${N}', commands: [back]}")
	r.fail("gone round 100000 times", "- repeat: {commands: []}")
	r.options.ScriptTimeout = 50 * time.Millisecond
	r.fail("automation.script_timeout", "- evalScript: ${for (;;);}")
}

func TestALongLogIsKept(t *testing.T) {
	r := boot(t)
	r.pass("- evalScript: ${for (let i = 0; i < 150; i++) console.log('line', i)}")
	if !bytes.HasSuffix(r.kept["01-console.txt"], []byte("line 149\n")) {
		t.Errorf("kept %q", r.kept)
	}
}

func TestProfilesHold(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		taps := []string{"tapOn: {text: New note, optional: true}", "retry: {commands: [tapOn: {point: '87%,90%'}]}", "longPressOn: {id: new_note, point: '50%,50%'}"}
		for _, tap := range taps {
			r.pass("- launchApp\n- " + tap)
		}
		const ask = "- launchApp: {permissions: {all: unset}}\n- tapOn: Reminders\n- assertVisible: Reminders are on"
		r.fail("it is not on screen", ask)
		r.pass("- back")

		profile, err := flow.ParseProfile("notes.yaml", []byte("package: dev.superfarm.notes\nnever_tap: [{id: new_note}]\noverlays: [{name: ask, guard: Allow, dismiss: Allow}]"))
		lab.Check(t, err)
		r.engine.Profiles = flow.Profiles{profile.Package: profile}
		r.pass(ask)
		before := r.count("input ")
		for _, tap := range taps {
			r.fail("never_tap", "- launchApp\n- "+tap)
		}
		if r.count("input ") != before {
			t.Error("input was sent")
		}
	})
}

func TestSecrets(t *testing.T) {
	const signIn = `
- launchApp: {clearState: true}
- tapOn: Sign in
- tapOn: Username
- inputText: ${%[1]s.split('').reverse().join('')}
- evalScript: ${console.log(%[1]s)}
- takeScreenshot: {path: field, cropOn: {id: username}}
- tapOn: Password
- inputText: literal-pw
- assertVisible: {text: "${%[1]s}", index: "${'x'}"}`
	for name, secret := range map[string]bool{"PLAIN": false, "API_TOKEN": true, "GIVEN": true} {
		r := boot(t)
		r.options.Env, r.options.Secrets = map[string]string{name: "abcdef"}, []string{"GIVEN"}
		report, err := json.Marshal(r.fail("index must be", fmt.Sprintf(signIn, name)))
		lab.Check(t, err)
		for text, shows := range map[string]bool{"abcdef": !secret, "fedcba": !secret, "literal-pw": false} {
			if bytes.Contains(report, []byte(text)) != shows {
				t.Errorf("%s: that %s shows should be %t in %s", name, text, shows, report)
			}
		}
		field, err := png.Decode(bytes.NewReader(r.kept["01-field.png"]))
		lab.Check(t, err)
		if red, _, _, _ := field.At(field.Bounds().Dx()-30, field.Bounds().Dy()/2).RGBA(); (red == 0) != secret {
			t.Errorf("%s: the field has %d of red", name, red)
		}
	}
}

func TestScreenshots(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.pass("- launchApp\n- takeScreenshot: out/list\n- assertScreenshot: {path: out/list.png, thresholdPercentage: 100}\n- takeScreenshot: {path: bar, cropOn: {id: toolbar}}")
		references := []string{"list.png", string(r.kept["01-list.png"]), "bar.png", string(r.kept["02-bar.png"]), "text.png", "text"}
		r.pass("- assertScreenshot: list\n- assertScreenshot: {path: bar, cropOn: {id: toolbar}}", references...)
		r.fail("use a screen of its size", "- assertScreenshot: bar", references...)
		r.fail("is no PNG", "- assertScreenshot: text", references...)
		r.fail("there is no other.png", "- assertScreenshot: other", references...)
		report := r.fail("of the pixels agree", "- tapOn: More options\n- assertScreenshot: list", references...)
		if files := report.Steps[1].Artifacts; len(files) != 2 {
			t.Errorf("kept %v", files)
		}
	}, func(c *simdroid.Config) { c.Width, c.Height, c.DPI = 360, 640, 160 })
}

func TestDryRun(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		r.pass("- launchApp")
		r.engine.DryRun, r.sent = true, nil
		report := r.pass("env: {BUTTON: New note}\n" + head + `
- clearState
- tapOn: ${BUTTON}
- repeat: {while: {true: "${http.get(X).ok}"}, commands: [tapOn: nothing]}
- retry: {commands: [{evalScript: {script: "${throw 1}", label: Set up}}]}
- runFlow: {when: {platform: iOS}, commands: [back]}`)
		const want = `clearState [planned] 
tapOn "${BUTTON}" [planned] on the screen now
repeat while ${http.get(X).ok} [planned] 
  tapOn "nothing" [planned] not on the screen as it is now
retry [planned] 
  Set up [planned] 
runFlow when not on Android [skipped] 
`
		if got := outline(report); got != want || r.count("input tap")+r.count("pm clear")+r.count("force-stop dev.superfarm") > 0 {
			t.Errorf("sent %q for\n%s", r.sent, got)
		}
	})
}

func TestAPersonIsAskedOnlyAfterTheLastAttempt(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		var asked []int
		r.engine.Attend = func(_ context.Context, f api.RunFailure) (api.Resolution, error) {
			asked = append(asked, f.Line)
			return cmp.Or(map[string]api.Resolution{`tapOn "nothing"`: api.Skip}[f.Summary], api.Abort), nil
		}
		r.pass("- retry:\n    commands:\n      - tapOn: nothing\n- launchApp")
		if !slices.Equal(asked, []int{5}) {
			t.Errorf("asked about lines %v", asked)
		}
	})
}

func TestRecordings(t *testing.T) {
	adbd := lab.ADBD(t,
		lab.Stub("screenrecord", `exec env --default-signal=INT recorder "$@"`), // a script cannot trap a signal that it inherits as ignored
		lab.Stub("recorder", `for file; do :; done; trap 'exit 0' INT; echo frames >"$file"; while :; do sleep 0.01; done`))
	conn, err := adb.Dial(t.Context(), adbd.Address, adb.Options{})
	lab.Check(t, err)
	defer conn.Close()
	r := boot(t)
	r.recorder = conn
	const twice = "- stopRecording\n- startRecording: out/one\n- stopRecording\n- startRecording: two\n- assertTrue: false"
	report := r.fail("assertTrue", twice)
	if string(r.kept["01-one.mp4"]) != "frames\n" || string(r.kept["03-two.mp4"]) != "frames\n" || report.Failure.Step != 5 {
		t.Errorf("kept %d files\n%s", len(r.kept), outline(report))
	}
	clear(r.kept)
	r.options.Env = map[string]string{"PASSWORD": "hunter2"}
	if report = r.fail("assertTrue", twice); len(r.kept) != 1 || len(report.Warnings) != 2 {
		t.Errorf("with a secret, kept %d files and warned %q", len(r.kept), report.Warnings)
	}
	if left, _ := filepath.Glob(adbd.Path(device.TempDir) + "/sf-video*"); len(left) > 0 {
		t.Errorf("%v are left on the Android", left)
	}
}

func TestWindowsAboveTheAppAreSeen(t *testing.T) {
	onFakeClock(t, func(_ *testing.T, r *rig) {
		r.pass("- launchApp\n- tapOn: New note\n- assertNotVisible: q\n- tapOn: Title\n- inputText: Zoë 東京\n- tapOn: q\n- assertVisible: Zoë 東京q")
	})
}

func TestALostConnectionRepeatsNoTap(t *testing.T) {
	onFakeClock(t, func(t *testing.T, r *rig) {
		const tap = "- retry: {commands: [tapOn: {text: Notes, optional: true}]}"
		r.pass("- launchApp\n" + tap)
		r.sent, r.lose = nil, "input tap"
		if report := r.fail("may or may not have reached the app", tap); r.count("input tap") != 1 || report.Failure.Kind != api.FailureDevice {
			t.Errorf("%d taps, and a failure of kind %s", r.count("input tap"), report.Failure.Kind)
		}
	})
}
