package device

import (
	"bytes"
	"context"
	"errors"
	"image"
	"image/png"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/superfarm/superfarm/api"
)

const dialog = `<?xml version='1.0' ?><hierarchy rotation="1"><node text="ERROR: null root node, Killed" bounds="[5,5][50,50]"/></hierarchy>`

func TestDumpTriesAgainWithAFreshFile(t *testing.T) {
	size := capture(t, "wm-size--emulator--2")
	synctest.Test(t, func(t *testing.T) {
		d, s := scripted(t,
			reply{times: 1, stderr: "ERROR: null root node returned by UiTestAutomationBridge.\n", exit: 1},
			reply{times: 1, stdout: dialog[:60]},
			reply{stdout: size + "UI hierchary dumped to: /x\n" + dialog})
		tree, err := d.Dump(t.Context())
		must(t, err)
		equal(t, "the screen behind a dialog, turned", tree.Size(), image.Pt(1600, 720))
		equal(t, "different lines", len(slices.Compact(s.sent("uiautomator"))), 3)
	})
}

func TestDumpNamesItsFault(t *testing.T) {
	const crash = "E AndroidRuntime: FATAL EXCEPTION: main\nE AndroidRuntime: java.lang."
	const emoji, taken = crash + "IllegalArgumentException: Illegal character (d83d)\n", crash + "IllegalStateException: UiAutomationService x@1already registered!\n"
	killed := reply{stderr: "Killed\n", exit: 137}
	for _, c := range []struct {
		dump     reply
		log      string
		attempts int
		want     string
	}{
		{reply{stderr: "ERROR: null root node returned by UiTestAutomationBridge.", exit: 1}, "", 4, "no window is ready"},
		{reply{stderr: "ERROR: could not get idle state.", exit: 1}, "", 2, "never stops changing"},
		{reply{stderr: emoji, exit: 1}, "", 1, "emoji"},
		{killed, taken + emoji, 1, "emoji"},
		{killed, crash + "IllegalArgumentException: Bad surrogate pair (U+d83c U+2026)\n", 1, "emoji"},
		{killed, emoji + taken, 3, "another UiAutomation client"},
		{killed, "", 3, "was killed"},
		{reply{stdout: `<hierarchy rotation="0"></hierarchy>`}, "", 3, "no elements"},
		{reply{stderr: "sh: uiautomator: not found", exit: 127}, "", 1, "no uiautomator"},
		{reply{stderr: "cat: x: No such file", exit: 1}, "", 2, "left no dump"},
	} {
		synctest.Test(t, func(t *testing.T) {
			d, s := scripted(t, reply{when: "logcat", stdout: c.log}, c.dump)
			wantError(t, errOf(d.Dump(t.Context())), api.CodeScreenError, c.want)
			equal(t, c.want, len(s.sent("uiautomator")), c.attempts)
		})
	}
}

func TestReadTimeoutBoundsAllAttempts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, s := scripted(t, reply{times: 1, stderr: "ERROR: could not get idle state.", exit: 1}, reply{hang: true})
		d = d.WithReadTimeout(5 * time.Second).Through(s)
		start := time.Now()
		wantError(t, errOf(d.Dump(t.Context())), api.CodeScreenError, "never stops changing")
		wantError(t, errOf(d.Dump(t.Context())), api.CodeTimeout, "within 5s")
		equal(t, "time taken", time.Since(start), 10*time.Second)
	})
}

func TestDumpsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d, s := scripted(t, reply{times: 1, hang: true}, reply{stdout: dialog})
		go func() { wantError(t, errOf(d.Dump(t.Context())), api.CodeTimeout) }()
		synctest.Wait()
		impatient, stop := context.WithTimeout(t.Context(), time.Second)
		defer stop()
		if _, err := d.Through(s).Dump(impatient); !errors.Is(err, context.DeadlineExceeded) || len(s.sent("")) != 1 {
			t.Errorf("a second dump did not wait: %v", err)
		}
		must(t, errOf(d.Dump(t.Context())))
	})
}

func picture(t *testing.T, width int) string {
	var b bytes.Buffer
	must(t, png.Encode(&b, image.NewGray(image.Rect(0, 0, width, 4))))
	return b.String()
}

func TestScreenshot(t *testing.T) {
	const warning = "[Warning] Multiple displays were found, but no display id was specified!\n"
	off, on := picture(t, 1), picture(t, 2)
	panel := reply{when: "dumpsys display", stdout: `mBaseDisplayInfo=DisplayInfo{"x", uniqueId "local:4619827259835644673", real 2 x 4}`}
	for name, replies := range map[string][]reply{
		"noise around it":   {{stdout: "WARNING: linker\n" + on + "bye\n"}},
		"warning on stdout": {panel, {when: "-d 4619827259835644673", stdout: on}, {times: 1, stdout: warning + off}},
		"warning on stderr": {panel, {when: "-d 4619827259835644673", stdout: on}, {times: 1, stdout: off, stderr: warning}},
		"panel unknown":     {{when: "dumpsys display", exit: 1}, {stdout: warning + on}},
	} {
		d, _ := scripted(t, replies...)
		for range 2 {
			got, err := d.Screenshot(t.Context())
			must(t, err)
			equal(t, name, string(got), on)
		}
	}
	for stdout, want := range map[string]string{"": "forbid screenshots", on[:len(on)-1]: "damaged", on[:45] + "x" + on[46:]: "damaged"} {
		d, _ := scripted(t, reply{stdout: stdout})
		wantError(t, errOf(d.Screenshot(t.Context())), api.CodeScreenError, want)
	}
}
