package adb

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/lab"
)

var awkwardWords = []string{
	"", " ", "'", `"`, `\`, `\'`, "$(echo x)", "`echo x`", "$HOME", "#", "a#b", "~", "~root", "a=~", "&", ";", "|", "*", "?", "[a]",
	"{a,b}", "\n", "a\nb\n", "\r\t", "-n", "--", "!", "%s", "<x", "Zoë 東京 😀", "\xff\x81\x88", "\x01\x07\x7f",
}

func anyWord() *rapid.Generator[string] {
	return rapid.Map(rapid.OneOf(
		rapid.String(),
		rapid.StringMatching(`[ -~\n]{0,12}`),
		rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }),
	), func(word string) string { return strings.ReplaceAll(word, "\x00", "") })
}

func TestQuoteThroughRealShells(t *testing.T) {
	for _, name := range []string{"mksh", "dash", "bash"} {
		t.Run(name, func(t *testing.T) {
			shell, programs := lab.Program(t, name), t.TempDir()
			run := func(line string) string {
				cmd := exec.Command(shell, "-c", line)
				cmd.Env = []string{"PATH=" + programs + ":" + os.Getenv("PATH")}
				output, _ := cmd.CombinedOutput()
				return string(output)
			}
			rapid.Check(t, func(t *rapid.T) {
				words := append(rapid.SliceOf(anyWord()).Draw(t, "words"), awkwardWords...)
				if got := run(Quote(append([]string{"printf", `%s\0`}, words...)...)); got != strings.Join(words, "\x00")+"\x00" {
					t.Fatalf("the shell got %q", got)
				}
			})
			// Each of these is a program's name, and so must be run.
			for _, first := range []string{"NAME=value", "A+=b", "if", "time", "function", "-x", "+x", "!", "{", "[[", "#x", "a b", "integer", "nohup"} {
				check(t, os.WriteFile(filepath.Join(programs, first), []byte("#!/bin/sh\necho ran \"$1\""), 0o755))
				if got := run(Quote(first, "it")); got != "ran it\n" {
					t.Errorf("with %q first: %q", first, got)
				}
			}
			if got := run("NAME=value it"); got == "ran it\n" {
				t.Error("the shell runs NAME=value unquoted, so the cases above prove nothing")
			}
		})
	}
}

func TestQuoteLeavesPlainWordsReadable(t *testing.T) {
	want := "am start -n com.example/.Main --es k=v 'a b'"
	if got := Quote("am", "start", "-n", "com.example/.Main", "--es", "k=v", "a b"); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
