package atlas

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// walk reads a run such as "a b <a *a c": < is by Back, * by typing, and ? by stray typing. A screen's letter is its page.
func walk(screens string) (run []Hop) {
	names := strings.Fields(screens)
	for i := 1; i < len(names); i++ {
		run = append(run, Hop{at(strings.Trim(names[i-1], "<*?")), at(strings.Trim(names[i], "<*?")), names[i][0] == '<', names[i][0] == '*' || names[i][0] == '?', names[i][0] == '?'})
	}
	return run
}

func TestShorten(t *testing.T) {
	for _, c := range []struct {
		name, run string
		needs     []int // what the goal depends on, whatever the screens show
		want      string
	}{
		{"a straight run", "a b c", nil, "[0 1] after 1"},
		{"a wrong section, and a tap that did nothing", "a b c <b <a a d e", nil, "[5 6] after 1"},
		{"a loop without Back", "a b c a d", nil, "[3] after 1"},
		{"a switch stays", "a a1 b", nil, "[0 1] after 1"},
		{"a switch that was undone", "a a1 a b", nil, "[2] after 1"},
		{"typing stays, though it does not show", "a *a a b", nil, "[0 2] after 1"},
		{"stray typing goes", "a ?a1 b", nil, "[1] after 2"},
		{"unless it is needed", "a ?a1 b", []int{0}, "[0 1] after 2"},
		{"the last action stays, though it leads back", "a b a", nil, "[0 1] after 1"},
		{"a detour with an effect", "a x <a b a a c a d", []int{2, 3}, "[2 3 7] after 4"},
		{"an idle tap with an effect", "a x <a a b", []int{2}, "[2 3] after 2"},
		{"nothing replays", "a x <a b", []int{9}, "[] after 2"},
	} {
		replays := 0
		kept, err := Shorten(walk(c.run), func(kept []int) (bool, error) {
			replays++
			return !slices.ContainsFunc(c.needs, func(i int) bool { return !slices.Contains(kept, i) }), nil
		})
		if got := fmt.Sprint(kept, " after ", replays); got != c.want || err != nil {
			t.Errorf("%s: got %s, %v; want %s", c.name, got, err, c.want)
		}
	}
}

func TestShortenStopsAtAnError(t *testing.T) {
	replays, gone := 0, errors.New("the Android has gone")
	kept, err := Shorten(walk("a b a c"), func([]int) (bool, error) { replays++; return true, gone })
	if kept != nil || !errors.Is(err, gone) || replays != 1 {
		t.Errorf("got %v, %v after %d replays", kept, err, replays)
	}
}

func TestShortenKeepsOnlyWhatPassed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		run := walk(strings.Join(rapid.SliceOfN(rapid.StringMatching(`[<*?]?[a-d][12]?`), 2, 30).Draw(t, "run"), " "))
		var passed [][]int
		replays := 0
		kept, _ := Shorten(run, func(kept []int) (bool, error) {
			if replays++; !slices.IsSorted(kept) || kept[len(kept)-1] != len(run)-1 {
				t.Fatalf("%v is out of order, or lacks the last action", kept)
			}
			ok := rapid.Bool().Draw(t, "passes")
			if ok {
				passed = append(passed, kept)
			}
			return ok, nil
		})
		if replays > MaxReplays || len(passed) == 0 && kept != nil || len(passed) > 0 && !slices.Equal(kept, passed[len(passed)-1]) {
			t.Fatalf("kept %v after %d replays, of which %v passed", kept, replays, passed)
		}
	})
}
