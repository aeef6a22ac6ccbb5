package cli

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

var (
	shellBlock = regexp.MustCompile("(?ms)^```sh\n(.*?)^```$")
	mention    = regexp.MustCompile("`(sf [^`]+)`")
	flagWord   = regexp.MustCompile(`^--([a-z][a-z-]*)`)
)

// anyValue expands each variable, and each command's output, to 1.
var anyValue = &expand.Config{
	Env: expand.FuncEnviron(func(string) string { return "1" }),
	CmdSubst: func(w io.Writer, _ *syntax.CmdSubst) error {
		_, err := io.WriteString(w, "1")
		return err
	},
}

// mistakesIn checks each sf command in a page's shell blocks as Main would. Of one
// that the prose mentions, which may be only a part, it checks the name and the flags.
func mistakesIn(page string) (mistakes []string, checked int) {
	for _, block := range shellBlock.FindAllStringSubmatch(page, -1) {
		script, err := syntax.NewParser().Parse(strings.NewReader(block[1]), "")
		if err != nil {
			mistakes = append(mistakes, block[1]+err.Error())
			continue
		}
		syntax.Walk(script, func(node syntax.Node) bool {
			if call, ok := node.(*syntax.CallExpr); ok && len(call.Args) > 0 && call.Args[0].Lit() == "sf" {
				argv, err := expand.Fields(anyValue, call.Args...)
				if err == nil {
					_, err = parse(argv[1:])
				}
				if checked++; err != nil {
					mistakes = append(mistakes, strings.Join(argv, " ")+": "+err.Error())
				}
			}
			return true
		})
	}
	root := Commands()
	for _, text := range mention.FindAllStringSubmatch(shellBlock.ReplaceAllString(page, ""), -1) {
		own, _, _ := strings.Cut(text[1], " -- ")
		argv := strings.Fields(strings.NewReplacer("|", " ", `\`, "").Replace(own))[1:]
		cmd, rest, _ := root.Find(argv)
		if checked++; onlyGroups(cmd) && len(rest) > 0 && rest[0] == strings.ToLower(rest[0]) && !strings.ContainsAny(rest[0][:1], "-.[") && rest[0] != "…" {
			mistakes = append(mistakes, text[1]+": no such command")
		}
		for _, word := range rest {
			if name := flagWord.FindStringSubmatch(word); name != nil && cmd.Flag(name[1]) == nil {
				mistakes = append(mistakes, text[1]+": no flag "+word)
			}
		}
	}
	return mistakes, checked
}

func TestTheManualsCommandsExist(t *testing.T) {
	top, _ := filepath.Glob("../../*.md")
	pages, _ := filepath.Glob("../../docs/*.md")
	all := 0
	for _, path := range append(top, pages...) {
		if filepath.Base(path) == "cli.md" { // made of the examples, which have their own test
			continue
		}
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		mistakes, checked := mistakesIn(string(page))
		for _, mistake := range mistakes {
			t.Errorf("%s: %s", path, mistake)
		}
		all += checked
	}
	const wrong = "```sh\nsf ls && sf start --fast 1\nsf stop\n```\nTry `sf auto walk`, `sf auto` or `sf rm --all`."
	if mistakes, _ := mistakesIn(wrong); len(mistakes) != 4 || all < 500 {
		t.Errorf("%d commands were checked, and of four wrong ones it found %q", all, mistakes)
	}
}
