package internal_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"
)

var (
	code       = regexp.MustCompile("(?ms)^```.*?^```$")
	codeSpan   = regexp.MustCompile("`[^`\n]*`")
	link       = regexp.MustCompile(`\]\(([^)\s#]*)(?:#([^)\s]+))?\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlugs = regexp.MustCompile(`[^\pL\pN _-]`)
)

// anchors returns those that GitHub gives a page's headings.
func anchors(page string) (all []string) {
	for _, title := range heading.FindAllStringSubmatch(page, -1) {
		all = append(all, strings.ReplaceAll(notInSlugs.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-"))
	}
	return all
}

// deadEnds lists the links that lead nowhere, and the pages that the manual's index lacks.
func deadEnds(t *testing.T, tree fs.FS) (found []string) {
	prose := func(name string) string {
		text, err := fs.ReadFile(tree, name)
		if err != nil {
			t.Fatal(err)
		}
		return code.ReplaceAllString(string(text), "")
	}
	top, _ := fs.Glob(tree, "*.md")
	pages, _ := fs.Glob(tree, "docs/*.md")
	unlisted := slices.Clone(pages)
	for _, name := range append(top, pages...) {
		for _, to := range link.FindAllStringSubmatch(codeSpan.ReplaceAllString(prose(name), ""), -1) {
			target := name
			if to[1] != "" {
				target = path.Join(path.Dir(name), to[1])
			}
			if name == "README.md" {
				unlisted = slices.DeleteFunc(unlisted, func(page string) bool { return page == target })
			}
			if _, err := fs.Stat(tree, target); !strings.Contains(to[1], "://") && (err != nil || to[2] != "" && !slices.Contains(anchors(prose(target)), to[2])) {
				found = append(found, name+" has the dead link "+to[0][1:])
			}
		}
	}
	for _, page := range unlisted {
		found = append(found, "README.md does not lead to "+page)
	}
	return found
}

func TestEveryLinkOfTheManualLeadsSomewhere(t *testing.T) {
	for _, dead := range deadEnds(t, os.DirFS("..")) {
		t.Error(dead)
	}
	got := deadEnds(t, fstest.MapFS{
		"README.md": {Data: []byte("[a](docs/a.md#sf-top-and-more) [b](docs/a.md#gone) [c](docs/c.md) [d](https://example.com/#x)")},
		"docs/a.md": {Data: []byte("## `sf top`, and more\n[up](../README.md)")},
		"docs/b.md": {},
	})
	if len(got) != 3 {
		t.Errorf("of two dead links and a lost page, it found %q", got)
	}
}
