//go:build linux || darwin

package tree_test

import (
	"errors"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/workdir/tree"
)

func TestAnEditKeepsLineEndsMarkAndMode(t *testing.T) {
	for _, c := range [][4]string{
		{"a\nb\nc\n", "b\n", "x\ny\n", "a\nx\ny\nc\n"},
		{"\uFEFFa\r\nb\r\nc", "a\nb", "x\ny\nz", "\uFEFFx\r\ny\r\nz\r\nc"},
		{"a\r\nb", "b", "b\r\nc\n", "a\r\nb\r\nc\r\n"},
		{"a\rb\r", "a\n", "a\nx\n", "a\rx\rb\r"},
		{"a\nb\r\nc\nd\r\n", "a\nb\nc\nd\n", "a\nb\nC\nd\n", "a\nb\r\nC\nd\r\n"},
		{"a\r\nb\r\n", "\nb", "", "a\r\n"},
		{"\uFEFF", "", "a\n", "\uFEFFa\n"},
	} {
		r := grow(t, "a.sh", c[0])
		check(t, os.Chmod(r.at("a.sh"), 0o751))
		e := must(r.edit("a.sh", c[1], c[2]))(t)
		if mode := must(os.Stat(r.at("a.sh")))(t).Mode(); r.disk("a.sh") != c[3] || mode != 0o751 || e.Revision != r.current("a.sh").ExpectedRevision || all(t, r.in) != "a.sh" {
			t.Errorf("%q became %q, with the mode %v", c, r.disk("a.sh"), mode)
		}
	}
}

func TestAnEditIsThePlainOneInTheFilesOwnForm(t *testing.T) {
	r := grow(t)
	rapid.Check(t, func(rt *rapid.T) {
		text := rapid.StringMatching(`[abé\n]{0,6}`)
		old, fresh := rapid.StringMatching(`[abé\n]{1,4}`).Draw(rt, "old"), text.Draw(rt, "new")
		plain := text.Draw(rt, "before") + old + text.Draw(rt, "after") + "\n."
		mark, end := rapid.SampledFrom([]string{"", "\uFEFF"}).Draw(rt, "mark"), rapid.SampledFrom([]string{"\n", "\r\n", "\r"}).Draw(rt, "end")
		r.put("a.txt", mark+strings.ReplaceAll(plain, "\n", end))
		_, err := r.Apply(tree.Edit(api.EditFileRequest{RevisionRequest: r.current("a.txt"), OldText: old, NewText: fresh, Count: strings.Count(plain, old)}))
		if want := mark + strings.ReplaceAll(strings.ReplaceAll(plain, old, fresh), "\n", end); r.disk("a.txt") != want || (err != nil) != (old == fresh) {
			rt.Fatalf("got %q, want %q (%v)", r.disk("a.txt"), want, err)
		}
	})
}

func FuzzEdit(f *testing.F) {
	f.Add("a\r\nb\rc\n", "b", "\n")
	f.Fuzz(func(t *testing.T, content, old, fresh string) {
		r := grow(t, "a.txt", content)
		if _, err := r.edit("a.txt", old, fresh); err != nil && r.disk("a.txt") != content || api.CodeOf(err) == api.CodeInternal || all(t, r.in) != "a.txt" {
			t.Fatalf("%v, leaving %q", err, r.disk("a.txt"))
		}
	})
}

func TestAStaleRevisionGivesTheCurrentOne(t *testing.T) {
	r := grow(t, "a.txt", "one\n", "big.bin", strings.Repeat("\x00", 9<<20))
	check(t, os.Mkdir(r.at("d"), 0o755))
	text, big, folder := r.current("a.txt"), r.current("big.bin"), r.current("d")
	when := must(os.Stat(r.at("a.txt")))(t).ModTime()
	r.put("a.txt", "two\n")
	check(t, os.Chtimes(r.at("a.txt"), when, when)) // so that only the content tells
	check(t, os.Truncate(r.at("big.bin"), 10<<20))
	check(t, os.Chtimes(r.at("d"), when, when.Add(-1e9)))
	for _, c := range []tree.Change{
		tree.Edit(api.EditFileRequest{RevisionRequest: text, OldText: "two", NewText: "three"}), tree.Delete(text, api.PathFile),
		tree.Delete(big, api.PathFile), tree.Delete(folder, api.PathDirectory), tree.Delete(api.RevisionRequest{WorkdirPath: text.WorkdirPath}, api.PathFile),
	} {
		_, err := r.Apply(c)
		now := r.current(c.Path).ExpectedRevision
		refused(0, err)(t, api.CodeConflict, "is stale: \""+c.Path+"\" now has the revision "+now)
		if e, _ := errors.AsType[*api.Error](err); e.Detail["revision"] != now {
			t.Errorf("the detail is %v", e.Detail)
		}
	}
	must(r.Apply(tree.Delete(r.current("a.txt"), api.PathFile)))(t)
	must(r.Apply(tree.Delete(r.current("big.bin"), api.PathFile)))(t)
	must(r.Apply(tree.Delete(r.current("d"), api.PathDirectory)))(t)
	if got := all(t, r.in); got != "" {
		t.Errorf("there is still %q", got)
	}
}

func TestNothingIsOverwrittenOrDeletedRecursively(t *testing.T) {
	most := strings.Repeat("a", api.MaxWriteBytes)
	r := grow(t, "a.txt", "a a\n", "d/.hidden", "", "fixed.txt", "a", "large.txt", most+"b")
	check(t, os.Chmod(r.at("fixed.txt"), 0o444))
	before := all(t, r.in)
	refused(r.create("a.txt", "b"))(t, api.CodeConflict, "nothing is overwritten")
	refused(r.Apply(tree.Upload("a.txt", nil)))(t, api.CodeConflict, "nothing is overwritten")
	refused(r.Apply(tree.Mkdir("d")))(t, api.CodeConflict, "exists")
	refused(r.Apply(tree.Mkdir("e/f")))(t, api.CodeNotFound, `the folder "e" does not exist`)
	refused(r.create("e/b.txt", "b"))(t, api.CodeNotFound, `the folder "e" does not exist`)
	refused(r.Apply(tree.Delete(r.current("d"), api.PathDirectory)))(t, api.CodeConflict, "not empty")
	refused(r.Apply(tree.Delete(r.current("d"), api.PathFile)))(t, api.CodeValidation, "is a directory")
	refused(r.Apply(tree.Delete(r.current("."), api.PathDirectory)))(t, api.CodeValidation, "the top of a workdir")
	refused(r.edit("a.txt", "", "b"))(t, api.CodeValidation, "old_text is empty")
	refused(r.edit("a.txt", "a", "b"))(t, api.CodeValidation, "2 times, not 1")
	refused(r.edit("a.txt", "A", "b"))(t, api.CodeValidation, "is not in")
	refused(r.edit("a.txt", "a a", "\x00"))(t, api.CodeValidation, "NUL")
	refused(r.edit("fixed.txt", "a", "b"))(t, api.CodeForbidden, "marked read-only")
	refused(r.edit("a.txt", "a a", most))(t, api.CodeTooLarge, "the limit is 1 MiB")
	refused(r.edit("large.txt", "b", ""))(t, api.CodeTooLarge, "the limit is 1 MiB")
	refused(r.create("b.txt", most+"a"))(t, api.CodeTooLarge, "the limit is 1 MiB")
	refused(r.Apply(tree.Upload("b.bin", make([]byte, api.MaxBinaryBytes+1))))(t, api.CodeTooLarge, "the limit is 8 MiB")
	diff := must(r.Check(tree.Edit(api.EditFileRequest{RevisionRequest: r.current("a.txt"), OldText: "a", NewText: "b", Count: 2})))(t)
	if all(t, r.in) != before || r.disk("a.txt") != "a a\n" || !strings.HasSuffix(diff, "-a a\n+b b\n") {
		t.Errorf("there is now %q, and the diff is %q", all(t, r.in), diff)
	}
	must(r.create("b.txt", most))(t)
	must(r.Apply(tree.Upload("b.bin", make([]byte, api.MaxBinaryBytes))))(t)
}
