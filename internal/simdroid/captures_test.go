package simdroid_test

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/internal/simdroid/simtest"
	"github.com/superfarm/superfarm/lab"
)

// shapes reduces each line to its wording, without the values that differ from
// one device to another.
func shapes(text string) []string {
	for _, rule := range [][2]string{
		{`\r`, ""},
		{`\b[a-z]\w*(\.\w+)+(/[\w.]+)?`, "NAME"},
		{`\{[0-9a-f]{4,9} `, "{ID "},
		{`\([0-9a-f]{4,9}\)`, "(ID)"},
		{`\[[0-9a-f]{6,8}\]`, "[ID]"},
		{`\b(true|false)\b`, "BOOL"},
		{`\d+(\.\d+)?`, "0"},
		{` (xflg=\w+|\(has extras\))`, ""},
		{`technology: .*`, "technology:"},
	} {
		text = regexp.MustCompile(rule[0]).ReplaceAllString(text, rule[1])
	}
	return strings.Split(strings.TrimSpace(text), "\n")
}

func capture(t *testing.T, name string) string {
	t.Helper()
	data, err := os.ReadFile(lab.Corpus(t, "shell", name+".txt"))
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

// Each line of ours must be one of the capture's, in the same order. Where the
// capture is whole, none may be missing either.
func TestOutputHasTheShapeOfTheCaptures(t *testing.T) {
	const start, quiet = "am start -W -n com.android.settings/.Settings", " >/dev/null; "
	for _, c := range []struct {
		capture, version, line string
		whole                  bool
	}{
		{"am-start--mi11lite--1", "13", "am start -n com.android.settings/.Settings", true},
		{"am-start-W--mi11lite--1", "13", start, true},
		{"am-start-W--api35--1", "15", start + quiet + start + " -e a b", true},
		{"am-start-W--api35--2", "15", start + quiet + "input keyevent HOME; " + start, true},
		{"am-start-W-transcript--emulator--1", "16", "am start -a android.intent.action.MAIN -c android.intent.category.LAUNCHER -p a.b 2>&1; echo exit=$?", false},
		{"am-start-W-transcript--emulator--2", "16", "am start -W -n com.android.settings/.No; echo exit=$?", false},
		{"dumpsys-battery--redroid12--1", "12", "dumpsys battery", true},
		{"dumpsys-battery--android16--1", "16", "dumpsys battery", false},
		{"dumpsys-package--not-installed--1", "14", "dumpsys package a.b", true},
		{"dumpsys-package--api35--1", "15", "dumpsys package " + notes + " | grep -E 'Table|Action|Category|Package|Id=|versionCode|splits'", false},
		{"dumpsys-window-focus--redroid12--1", "12", "dumpsys window displays | grep -E 'mCurrentFocus|mFocusedApp'", true},
		{"dumpsys-window-windows--api28--1", "9", "dumpsys window windows | grep -E 'WINDOWS|mCurrentFocus|mFocusedApp|mSystemBooted'", false},
		{"dumpsys-window-windows--api34--1", "14", "dumpsys window windows | grep -E 'WINDOWS|Window #|Focus|isVisible'", false},
		{"dumpsys-activity-activities--unknown--1", "16", "dumpsys activity activities | grep -E 'ACTIVIT|Display|^  Resumed'", false},
		{"pm-list-packages-U--api35--1", "15", "pm list packages -U notes", true},
		{"pm-list-packages-versioncode--api35--1", "15", "pm list packages --show-versioncode notes", true},
		{"resolve-activity-brief--emulator--1", "14", "cmd package resolve-activity --brief " + notes, true},
		{"wm-size--emulator--1", "14", "wm size", true},
		{"wm-size-and-density--android16--1", "16", "wm size 600x900; wm density 200; wm size; wm density", true},
	} {
		_, conn := simtest.Boot(t, version(c.version))
		ours, theirs := shapes(must(t, conn, c.line)), shapes(capture(t, c.capture))
		if c.whole && len(ours) != len(theirs) {
			t.Errorf("%s:\nours:   %q\ntheirs: %q", c.capture, ours, theirs)
		}
		for _, line := range ours {
			i := slices.Index(theirs, line)
			if i < 0 {
				t.Errorf("%s has no line like %q in that place", c.capture, line)
				break
			}
			theirs = theirs[i+1:]
		}
	}
}

// One expression must fit both a line of the capture and ours.
func TestLinesHaveTheLayoutOfTheCaptures(t *testing.T) {
	_, conn := simtest.Boot(t)
	must(t, conn, "logcat -c; log -p w -t LongerTag hello")
	const stamp = `\d\d-\d\d \d\d:\d\d:\d\d\.\d{3}`
	for _, c := range []struct{ capture, line, layout string }{
		{"logcat-threadtime--unknown--1", "logcat -d", `\A--------- beginning of main\n` + stamp + ` [ \d]{5} [ \d]{5} W \w+: \w`},
		{"logcat-time-javacrash--mi11lite--1", "logcat -d -v time", `^` + stamp + ` W/\w+\([ \d]{5}\): \w`},
		{"logcat-brief--api18--1", "logcat -d -v brief", `^W/\w+\([ \d]{5}\): \w`},
		{"logcat-long--api31--1", "logcat -d -v long", `^\[ ` + stamp + ` [ \d]{5}:[ \d]{5} \w/\w+ \]\n.+\n\n`},
		{"logcat-epoch-javacrash--api35--1", "logcat -d -v epoch", `^ {9}\d{10}\.\d{3} [ \d]{5} [ \d]{5} \w \w+: \w`},
		{"getprop--redroid12--1", "getprop", `^\[ro.build.version.release_or_codename\]: \[\d+\]\n\[ro.build.version.sdk\]: \[\d+\]$`},
		{"dumpsys-display--mediatek--1", "dumpsys display",
			`^    mBaseDisplayInfo=DisplayInfo\{"Built-in Screen", displayId 0.* real \d+ x \d+,.* rotation 0, state O\w+, type INTERNAL, uniqueId "local:\d+", app \d+ x \d+, density \d+ \(.* x .*\) dpi`},
	} {
		layout := regexp.MustCompile("(?m)" + c.layout)
		if !layout.MatchString(strings.ReplaceAll(capture(t, c.capture), "\r", "")) {
			t.Errorf("%s does not fit %s", c.capture, layout)
		}
		if ours := must(t, conn, c.line); !layout.MatchString(ours) {
			t.Errorf("%s does not fit %s:\n%s", c.line, layout, ours)
		}
	}
}
