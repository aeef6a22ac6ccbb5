package element

import (
	"errors"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// What passes the quick check compiles, and means what it does to package regexp.
func TestAPatternIsItsRegexp(t *testing.T) {
	piece := rapid.SampledFrom([]string{"(?i)", "(?i:", "(?is-m)", "(", ")", "[", "]", "-", `\`, `\Q`, `\E`, "a", "I", "k", "z", "?", "*", "{2}", "|"})
	rapid.Check(t, func(t *rapid.T) {
		source := strings.Join(rapid.SliceOfN(piece, 0, 6).Draw(t, "pieces"), "")
		p, err := ParsePattern(source)
		re, want := regexp.Compile(source)
		if (err == nil) != (want == nil) {
			t.Fatalf("%s: got %v, want %v", source, err, want)
		} else if err != nil {
			return
		}
		const text = "Ai(?i)kZ"
		if got, _ := p.Find(text); !slices.Equal(got, re.FindStringSubmatch(text)) {
			t.Fatalf("%s finds %q", source, got)
		}
	})
}

func TestAPatternIsNotRunOnTooMuchText(t *testing.T) {
	p, err := ParsePattern(`^.{0,1000}`)
	if err != nil {
		t.Fatal(err)
	}
	for length, want := range map[int]error{50_000: nil, 200_000: ErrRunaway} {
		if _, err := p.Find(strings.Repeat("a", length)); !errors.Is(err, want) {
			t.Errorf("on %d bytes: %v", length, err)
		}
	}
}
