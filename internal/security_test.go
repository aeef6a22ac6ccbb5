package internal_test

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"
)

// The page on security names the tests that hold each defence.
func TestTheSecurityPageNamesTestsThatExist(t *testing.T) {
	page, err := os.ReadFile("../docs/security.md")
	if err != nil {
		t.Fatal(err)
	}
	var tests strings.Builder
	err = fs.WalkDir(os.DirFS("."), ".", func(path string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(path, "_test.go") {
			return err
		}
		text, err := os.ReadFile(path)
		tests.Write(text)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	exists := func(name string) bool { return strings.Contains(tests.String(), "\nfunc "+name+"(") }
	named := regexp.MustCompile("`(Test\\w+)`").FindAllStringSubmatch(string(page), -1)
	if len(named) == 0 || exists("TestThatNobodyWrote") {
		t.Fatalf("the page names %d tests, or the search finds any name", len(named))
	}
	for _, name := range named {
		if !exists(name[1]) {
			t.Errorf("docs/security.md names %s, and there is no such test", name[1])
		}
	}
}
