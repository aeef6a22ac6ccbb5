//go:build linux || darwin

package tree_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/workdir/tree"
)

func TestVariantsReadLikeTheCleanFile(t *testing.T) {
	for _, content := range []string{"\none\ntwo é\n", "\r\none\r\ntwo é\r\n", "\uFEFF\r\none\ntwo é\r\n", "\rone\rtwo é\r"} {
		r := grow(t, "a.txt", content)
		if page := must(r.Read(t.Context(), "a.txt", 0, 0))(t); page.Text != "\none\ntwo é\n" || page.LastLine != 3 || page.NextLine != 0 {
			t.Errorf("%q: %+v", content, page)
		}
		for _, q := range []api.WorkdirQuery{{Query: "two"}, {Query: "TWO", IgnoreCase: true}, {Query: "O É", IgnoreCase: true}, {Query: "^t.*é$", Regex: true}} {
			if hits := must(r.Search(t.Context(), q))(t).Hits; !slices.Equal(hits, []api.WorkdirHit{{Path: "a.txt", Line: 3, Text: "two é"}}) {
				t.Errorf("%q in %q: %+v", q.Query, content, hits)
			}
		}
	}
}

func TestPagesOfAFile(t *testing.T) {
	wide := strings.Repeat("x", 200<<10) + "\n"
	r := grow(t, "long.txt", strings.Repeat("line\n", 1000)+"last", "wide.txt", wide+wide+wide, "empty.txt", "",
		"huge.txt", "first\n"+strings.Repeat("y", 9<<20)+"needle\nthird\n")
	for _, c := range []struct {
		path                     string
		first, lines, last, next int
	}{
		{"long.txt", 0, 0, 500, 501}, {"long.txt", 501, 0, 1000, 1001}, {"long.txt", 1001, 0, 1001, 0}, {"long.txt", 7, 2, 8, 9},
		{"wide.txt", 1, 0, 2, 3}, {"wide.txt", 3, 0, 3, 0}, {"empty.txt", 0, 0, 0, 0}, {"huge.txt", 1, 0, 1, 2}, {"huge.txt", 3, 0, 3, 0},
	} {
		page := must(r.Read(t.Context(), c.path, c.first, c.lines))(t)
		want := strings.SplitAfter(r.disk(c.path), "\n")[max(c.first, 1)-1 : c.last]
		if page.LastLine != c.last || page.NextLine != c.next || page.Text != strings.Join(want, "") || page.Revision != r.current(c.path).ExpectedRevision {
			t.Errorf("%+v: lines to %d, then %d: %.40q", c, page.LastLine, page.NextLine, page.Text)
		}
	}
	refused(r.Read(t.Context(), "huge.txt", 2, 0))(t, api.CodeTooLarge, "line 2 of \"huge.txt\" is longer than a page may be, which is 512 KiB")
	refused(r.Read(t.Context(), "long.txt", 1002, 0))(t, api.CodeValidation, "ends with line 1001")
	refused(r.Read(t.Context(), "long.txt", 1, 501))(t, api.CodeValidation, "1 to 500 lines")
	refused(r.Whole("huge.txt", api.MaxBinaryBytes))(t, api.CodeTooLarge, "the limit is 8 MiB")
	if hits := must(r.Search(t.Context(), api.WorkdirQuery{Query: "needle"}))(t).Hits; len(hits) != 1 || hits[0].Text != "…"+strings.Repeat("y", 150)+"needle" {
		t.Errorf("in a huge line it finds %.400v", hits)
	}
}

func TestWhatIsNotTextSaysWhatItIs(t *testing.T) {
	r := grow(t, "a.apk", "PK\x03\x04\x00e", "le.txt", "\xff\xfee\x00", "be.txt", "\xfe\xff\x4e\x2d", "latin.txt", "caf\xe9\n", "d/a.txt", "")
	for path, words := range map[string]string{"a.apk": "is binary", "le.txt": "UTF-16", "be.txt": "UTF-16", "latin.txt": "not text in UTF-8", "d": "is a directory"} {
		refused(r.Read(t.Context(), path, 0, 0))(t, api.CodeValidation, words)
		refused(r.edit(path, "e", "E"))(t, api.CodeValidation, words)
	}
	refused(r.Search(t.Context(), api.WorkdirQuery{Path: "le.txt", Query: "e"}))(t, api.CodeValidation, "UTF-16")
	refused(r.Read(t.Context(), "e/a.txt", 0, 0))(t, api.CodeNotFound, `the folder "e" does not exist`)
	refused(r.Read(t.Context(), "d/b.txt", 0, 0))(t, api.CodeNotFound, `"d/b.txt" does not exist`)
	refused(tree.Open(r.at("gone"), tree.Guard{}))(t, api.CodeNotFound, "its folder does not exist")
	if hits := must(r.Search(t.Context(), api.WorkdirQuery{Query: "e"}))(t).Hits; len(hits) != 0 {
		t.Errorf("binary files are searched: %v", hits)
	}
}

func TestPatterns(t *testing.T) {
	r := grow(t, "a.APK", "", "flows/a.yaml", "", "flows/shop/b.yaml", "", "out/debug/app.apk", "")
	for pattern, want := range map[string]string{
		"*.apk": "a.APK out/debug/app.apk", "flows/*.yaml": "flows/a.yaml", "flows/**/*.yaml": "flows/a.yaml flows/shop/b.yaml", "./[a-b].*": "a.APK", "/a.*": "a.APK",
		"**/debug/**": "out/debug/app.apk", "?.yaml": "flows/a.yaml flows/shop/b.yaml", strings.Repeat("**/", 80) + "x": "",
	} {
		if got := paths(must(r.Find(t.Context(), api.WorkdirQuery{Pattern: pattern}))(t)); got != want {
			t.Errorf("%s finds %q", pattern, got)
		}
	}
	for words, q := range map[string]api.WorkdirQuery{
		"not a pattern": {Query: "a", Pattern: "[a"}, "no {a,b}": {Query: "a", Pattern: "*.{apk,aab}"}, "no cursor": {Query: "a", Cursor: "!"},
		"1 to 100": {Query: "a", Limit: 101}, "RE2": {Query: "(", Regex: true}, "of one line": {Query: "a\nb"},
	} {
		refused(r.Search(t.Context(), q))(t, api.CodeValidation, words)
	}
}

func TestAPageHasItsLimit(t *testing.T) {
	r := grow(t)
	for i := range 501 {
		r.put(fmt.Sprint(i), "hit\n")
	}
	list, found := must(r.List(t.Context(), api.WorkdirQuery{}))(t), must(r.Find(t.Context(), api.WorkdirQuery{}))(t)
	hits := must(r.Search(t.Context(), api.WorkdirQuery{Query: "hit"}))(t)
	if len(list.Entries) != 500 || len(found.Entries) != 500 || len(hits.Hits) != 100 || hits.Cursor == "" || hits.TimedOut {
		t.Errorf("%d, %d and %d", len(list.Entries), len(found.Entries), len(hits.Hits))
	}
	if rest := must(r.List(t.Context(), api.WorkdirQuery{Cursor: list.Cursor}))(t); paths(rest) != "99" || rest.Cursor != "" {
		t.Errorf("the rest is %+v", rest)
	}
	late := must(r.guarded(tree.Guard{Patience: time.Nanosecond}).Search(t.Context(), api.WorkdirQuery{Query: "absent"}))(t)
	if !late.TimedOut || late.Cursor == "" {
		t.Errorf("with no time: %+v", late)
	}
}

// Whether a page ends at its limit or for lack of time, the pages together have each result once, in order.
func TestPagesAddUp(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		r := grow(t)
		files := rapid.MapOfN(rapid.StringMatching(`([ab]/){0,3}[a-c]\.t`), rapid.StringMatching(`((x|y|xx)?\n){0,4}x?`), 0, 8).Draw(rt, "files")
		var names, want []string
		for name, content := range files {
			r.put(name, content)
			names = append(names, name)
		}
		slices.SortFunc(names, func(a, b string) int { return slices.Compare(strings.Split(a, "/"), strings.Split(b, "/")) })
		for _, name := range names {
			for i, line := range strings.Split(files[name], "\n") {
				if strings.Contains(line, "x") {
					want = append(want, fmt.Sprint(name, i+1, line))
				}
			}
		}
		r = r.guarded(tree.Guard{Patience: rapid.SampledFrom([]time.Duration{0, 1}).Draw(rt, "patience")})
		q := api.WorkdirQuery{Query: rapid.SampledFrom([]string{"x", "[x]", "z|x"}).Draw(rt, "query"), Regex: true, Limit: rapid.IntRange(1, 3).Draw(rt, "limit")}
		var hits, found []string
		for more := true; more; more = q.Cursor != "" {
			page := must(r.Search(t.Context(), q))(t)
			for _, hit := range page.Hits {
				hits = append(hits, fmt.Sprint(hit.Path, hit.Line, hit.Text))
			}
			q.Cursor = page.Cursor
		}
		for more := true; more; more = q.Cursor != "" {
			page := must(r.Find(t.Context(), q))(t)
			found, q.Cursor = append(found, strings.Fields(paths(page))...), page.Cursor
		}
		if !slices.Equal(hits, want) || !slices.Equal(found, names) {
			rt.Fatalf("hits %q, not %q; found %q, not %q", hits, want, found, names)
		}
	})
}

func TestASearchFindsWhatPackageRegexpDoes(t *testing.T) {
	r := grow(t)
	rapid.Check(t, func(rt *rapid.T) {
		lines := rapid.SliceOfN(rapid.StringMatching(`[abABéÉ*_ ]{1,12}`), 1, 6).Draw(rt, "lines")
		const atom = `([abAé_ ]|\\\*|\.|\[aB\]|\((a|ab|Bé|)\|(b|ba_|)\)|\(\?i:(a|bÉ)\))([*+?]|\{0,2\}|)`
		q := api.WorkdirQuery{Regex: true, Query: rapid.StringMatching(`(`+atom+`){1,4}(\|(`+atom+`){1,3})?`).Draw(rt, "query"), IgnoreCase: rapid.Bool().Draw(rt, "case")}
		pattern := regexp.MustCompile(map[bool]string{true: "(?i)"}[q.IgnoreCase] + q.Query)
		r.put("a.txt", strings.Join(lines, "\n"))
		var got []string
		for _, hit := range must(r.Search(t.Context(), q))(t).Hits {
			got = append(got, hit.Text)
		}
		if want := slices.DeleteFunc(lines, func(line string) bool { return !pattern.MatchString(line) }); !slices.Equal(got, want) {
			rt.Fatalf("got %q, want %q", got, want)
		}
	})
}

func FuzzQuery(f *testing.F) {
	f.Add("*.txt", "b.", "MTphLnR4dA", true)
	f.Fuzz(func(t *testing.T, pattern, query, cursor string, regex bool) {
		page, err := grow(t, "a.txt", "ab\r\nbc", ".b", "ab").Search(t.Context(), api.WorkdirQuery{Pattern: pattern, Query: query, Cursor: cursor, Regex: regex})
		if err != nil && api.CodeOf(err) != api.CodeValidation || slices.ContainsFunc(page.Hits, func(h api.WorkdirHit) bool { return h.Path != "a.txt" }) {
			t.Fatalf("%+v, %v", page, err)
		}
	})
}
