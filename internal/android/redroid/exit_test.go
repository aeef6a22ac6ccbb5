package redroid_test

import (
	"strings"
	"testing"
	"unicode"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/internal/android/redroid"
)

func TestExplainExit(t *testing.T) {
	const binder = "Binder driver '/dev/binder' could not be opened.  Terminating.\r\n"
	for _, c := range []struct {
		code      int
		oom       bool
		log, want string
	}{
		{137, true, binder, "resources.memory_mb"},
		{137, false, "", "outside the farm"},
		{129, false, "", "a kernel without binder"},
		{129, false, binder + "init: rebooting\n", "it cannot open binder"},
		{129, false, binder + strings.Repeat("later\n", 20000), "its log ends with: later)"},
		{1, false, "exec /init: exec format error\n", "another kind of processor"},
		{1, false, "exec /init: no such file or directory", "not a redroid image"},
		{1, false, "mkdir /data/x: No space left on device", "is full"},
		{1, false, "inotify_init: Too many open files", "sf host apply"},
		{1, false, "pthread_create failed: Try again", "pids_limit"},
		{130, false, "", "shut itself down (exit code 130)"},
		{132, false, "", "instructions"},
		{3, false, "first\n\x1b[2Jlast  words\r\n\r\n", "(exit code 3; its log ends with: [2Jlast words)"},
	} {
		if got := redroid.ExplainExit(c.code, c.oom, c.log); !strings.Contains(got, c.want) {
			t.Errorf("%d, %v, %.60q: %s", c.code, c.oom, c.log, got)
		}
	}
}

func TestExplainHang(t *testing.T) {
	for log, want := range map[string]string{"": "usual causes", "NO qualified render node found": "gpu_mode", "waiting": "ends with: waiting"} {
		if got := redroid.ExplainHang(log); !strings.Contains(got, want) {
			t.Errorf("%q: %s", log, got)
		}
	}
}

func TestAnExplanationIsOneShortLine(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		log := strings.Repeat(string(rapid.SliceOf(rapid.Byte()).Draw(t, "log")), rapid.IntRange(1, 300).Draw(t, "times"))
		for _, got := range []string{redroid.ExplainExit(rapid.IntRange(-1, 255).Draw(t, "code"), false, log), redroid.ExplainHang(log)} {
			if len([]rune(got)) > 500 || strings.ContainsFunc(got, func(r rune) bool { return !unicode.IsPrint(r) }) {
				t.Fatalf("%q", got)
			}
		}
	})
}
