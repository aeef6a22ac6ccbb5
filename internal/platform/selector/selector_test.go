package selector

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
)

var farm = []Candidate{{23, "a1", true, []string{"qa"}}, {0, "b2", false, nil}, {3, "c3", true, nil}, {20, "d4", false, []string{"eu"}}, {5, "e5", false, []string{"eu", "qa"}}}

// chosen returns the ids that s matches, in order.
func chosen(s Selector) (ids []int) {
	for _, c := range farm {
		if s.Matches(c) {
			ids = append(ids, c.ID)
		}
	}
	slices.Sort(ids)
	return ids
}

func TestMatches(t *testing.T) {
	for text, want := range map[string][]int{
		"all":                           {0, 3, 5, 20, 23},
		"running":                       {3, 23},
		"stopped":                       {0, 5, 20},
		"20-29,tag:qa,!23":              {5, 20},
		"29 - 20 , TAG: QA , ! 23":      {5, 20},
		"uid:C3,uid:a,uid:3":            {3},
		"!3":                            {},
		"!3,ALL,!stopped":               {3, 23},
		"3,3,003,99,tag:none":           {3},
		"4-999999999999999999999999999": {5, 20, 23},
	} {
		s, err := Parse(text)
		if got := chosen(s); err != nil || !slices.Equal(got, want) {
			t.Errorf("%q = %v, %v; want %v", text, got, err, want)
		}
	}
}

func TestErrorsNameThePartAndTheFix(t *testing.T) {
	for text, want := range map[string]string{
		" ":                             "is empty; use all",
		"1,runnin":                      `part 2, "runnin", is not understood; did you mean "running"?`,
		"1,,2":                          `part 2, "", is empty`,
		"all,!":                         "subtracts nothing",
		"!runnin":                       `did you mean "!running"?`,
		"qa":                            `did you mean "tag:qa"?`,
		"1..4":                          `did you mean "1-4"?`,
		"id:1":                          `did you mean "1"?`,
		"1 2":                           `did you mean "1,2"?`,
		"tag:":                          "does not name a tag",
		"tag:a b":                       "does not name a tag",
		"-3":                            "a range such as 1-8",
		"1-2-3":                         "a range such as 1-8",
		"+1":                            "not understood",
		"!!1":                           "not understood",
		"\x1b[2J":                       `"\x1b[2J"`,
		strings.Repeat("1,", MaxLength): "the limit is",
	} {
		if _, err := Parse(text); api.CodeOf(err) != api.CodeValidation || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20q: %v; want %s", text, err, want)
		}
	}
}

// The model builds the set part by part, as the definition does.
func TestAgainstASet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var parts []string
		set := map[int]bool{}
		for range rapid.IntRange(1, 8).Draw(t, "parts") {
			a, b := rapid.IntRange(0, 25).Draw(t, "a"), rapid.IntRange(0, 25).Draw(t, "b")
			sign := rapid.SampledFrom([]string{"", "!"}).Draw(t, "sign")
			parts = append(parts, fmt.Sprintf("%s%d-%d", sign, a, b))
			for _, c := range farm {
				if c.ID < min(a, b) || c.ID > max(a, b) {
					continue
				}
				if set[c.ID] = true; sign == "!" {
					delete(set, c.ID)
				}
			}
		}
		s, err := Parse(strings.Join(parts, ","))
		if got, want := chosen(s), slices.Sorted(maps.Keys(set)); err != nil || !slices.Equal(got, want) {
			t.Fatalf("%q = %v, %v; want %v", parts, got, err, want)
		}
	})
}

func FuzzParse(f *testing.F) {
	f.Add("20-29,tag:qa,!23")
	f.Add("id:id::1 to ..;#")
	f.Fuzz(func(t *testing.T, text string) {
		s, err := Parse(text)
		if ids := chosen(s); err != nil && (api.CodeOf(err) != api.CodeValidation || len(err.Error()) > 2000 || len(ids) > 0) {
			t.Fatal(err, ids)
		}
	})
}
