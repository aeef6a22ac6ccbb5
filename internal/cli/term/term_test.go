package term

import (
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"
)

// hostile sets the title, clears the screen in 7 and in 8 bits, overwrites the
// line and reverses what follows.
const hostile = "a\x1b]0;title\a\x1b[2J\u009b2J\x9b\r\b\u202ez"

func harmless(s string) bool {
	return utf8.ValidString(s) && !strings.ContainsFunc(s, func(r rune) bool {
		return r != '\n' && r != '\t' && unicode.IsControl(r) || r == '\u202e'
	})
}

func TestClean(t *testing.T) {
	for in, want := range map[string]string{
		"plain 'é' 日本 👩‍👩‍👧 \\n \uFFFD": "plain 'é' 日本 👩‍👩‍👧 \\n \uFFFD",
		"two\nlines\tand\x00\x7f":       `two\nlines\tand\x00\x7f`,
		hostile:                         `a\x1b]0;title\a\x1b[2J\u009b2J\x9b\r\b\u202ez`,
	} {
		if got := Clean(in); got != want {
			t.Errorf("Clean(%q) = %q, want %q", in, got, want)
		}
	}
	if got, want := CleanLines("a\r\n\tb\rc\n"), "a\n\tb\\rc\n"; got != want {
		t.Errorf("CleanLines = %q, want %q", got, want)
	}
}

func FuzzClean(f *testing.F) {
	f.Add(hostile)
	f.Fuzz(func(t *testing.T, s string) {
		line := Clean(s)
		if !harmless(line) || strings.ContainsAny(line, "\n\t") || Clean(line) != line || !harmless(CleanLines(s)) {
			t.Errorf("Clean(%q) = %q", s, line)
		}
	})
}

func TestEveryWayOutIsCleaned(t *testing.T) {
	type named string
	if harmless(hostile) {
		t.Fatal("the check sees no harm in anything")
	}
	for name, emit := range map[string]func(*Output){
		"Linef": func(o *Output) {
			o.Linef("%s %v %v %v %v", hostile, named(hostile), errors.New(hostile), []string{hostile}, nil)
		},
		"Paint": func(o *Output) { o.Print(o.Paint(Red, hostile)) },
		"Lines": func(o *Output) { o.Print(Lines(hostile)) },
		"Text":  func(o *Output) { o.Text(hostile) },
		"Table": func(o *Output) {
			table := o.Table(hostile)
			table.Row(hostile, named(hostile))
			o.Print(table.Lines()...)
		},
		"JSON": func(o *Output) {
			if err := o.JSON(hostile); err != nil {
				t.Error(err)
			}
		},
	} {
		var got strings.Builder
		emit(&Output{W: &got, Terminal: true})
		if !harmless(got.String()) || !strings.Contains(got.String(), "title") {
			t.Errorf("%s printed %q", name, &got)
		}
	}
}

func TestSprintfKeepsNumbers(t *testing.T) {
	if got, want := Sprintf("%*d %.1f %s", 3, 7, 1.25, time.Second), Styled("  7 1.2 1s"); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestDataIsExactInAPipeAndCleanOnATerminal(t *testing.T) {
	piece := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"\r", "\n", "\xe6", "\x97\xa5", "\xc2", "\x9b", "\xf0\x9f", "\x98", "\x80", hostile}))
	rapid.Check(t, func(t *rapid.T) {
		pieces := rapid.SliceOf(piece).Draw(t, "pieces")
		whole := strings.Join(pieces, "")
		for terminal, want := range map[bool]string{false: whole, true: CleanLines(whole)} {
			var got strings.Builder
			err := (&Output{W: &got, Terminal: terminal}).Data(func(w io.Writer) (err error) {
				for _, p := range pieces {
					_, err = io.WriteString(w, p)
				}
				return err
			})
			if err != nil || got.String() != want {
				t.Fatalf("terminal=%v: got %q, %v; want %q", terminal, &got, err, want)
			}
		}
	})
}

func TestJSONKeepsItsValue(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.String().Draw(t, "text") + "\u009b\u202e\x7f<&>"
		var printed strings.Builder
		var got string
		if err := (&Output{W: &printed}).JSON(want); err != nil {
			t.Fatal(err)
		}
		if err := json.Unmarshal([]byte(printed.String()), &got); err != nil || got != want || !harmless(printed.String()) {
			t.Fatalf("printed %q, read %q, %v", &printed, got, err)
		}
	})
}

func TestTableAlignsByWidthOnScreen(t *testing.T) {
	o := &Output{Color: true}
	table := o.Table("NAME", "STATE", "NOTE")
	table.Row("日本語", o.Paint(Green, "up"), "")
	table.Row(7, "stopped", "x")
	table.Row(strings.Repeat("w", 50), "up", "y")
	var got []string
	for _, line := range table.Lines() {
		got = append(got, ansi.Strip(string(line)))
	}
	want := []string{"NAME    STATE    NOTE", "日本語  up", "7       stopped  x", strings.Repeat("w", 50) + "  up       y"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestColourOnlyWhenWanted(t *testing.T) {
	if got := (&Output{Terminal: true}).Paint(Red, "x"); got != "x" {
		t.Errorf("without colour: %q", got)
	}
	if got := (&Output{Color: true}).Paint(Red, "x"); got != "\x1b[31mx\x1b[0m" {
		t.Errorf("with colour: %q", got)
	}
}

func TestLiveStaysInsideTheTerminal(t *testing.T) {
	var got strings.Builder
	live := (&Output{W: &got, Measure: func() (int, int) { return 14, 4 }}).Live()
	lines := []Styled{"a line far too long to fit", "b", "c", "d", "e"}
	live.Draw(lines)
	live.Draw(lines) // unchanged, so not drawn
	live.Clear()
	want := "\ra line far t…\x1b[K\nb\x1b[K\n… and 3 more\x1b[K\n\x1b[J" + "\r\x1b[3A\x1b[J"
	if got.String() != want || lines[2] != "c" {
		t.Errorf("got  %q\nwant %q", &got, want)
	}
}

func TestOutputKeepsAWriteError(t *testing.T) {
	_, w := io.Pipe()
	w.Close()
	o := &Output{W: w}
	o.Linef("lost")
	if !errors.Is(o.Err(), io.ErrClosedPipe) {
		t.Errorf("got %v", o.Err())
	}
}
