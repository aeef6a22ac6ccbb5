package main

import (
	"bytes"
	"debug/buildinfo"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/superfarm/superfarm/internal/cli"
)

const (
	docFolder   = "share/doc/" + product
	noticesFile = "THIRD-PARTY.txt"
	zshFile     = "share/zsh/site-functions/_sf"
)

// documents returns the manual, and the licences of all that is in program.
func documents(program []byte) (tree, error) {
	docs, err := tracked("README.md", "LICENSE", "SECURITY.md", "CONTRIBUTING.md", "docs", "examples")
	if err != nil {
		return nil, err
	}
	docs[noticesFile], err = notices(program)
	return docs, err
}

// installation returns what goes below a prefix such as /usr/local.
func (s source) installation(program []byte, docs tree) (tree, error) {
	files, root := docs.under(docFolder), cli.Commands()
	maps.Copy(files, manPages(root, s.time).under("share/man/man1"))
	var bash, zsh, fish bytes.Buffer
	err := errors.Join(root.GenBashCompletionV2(&bash, true), root.GenZshCompletion(&zsh), root.GenFishCompletion(&fish, true))
	files["share/bash-completion/completions/sf"] = bash.Bytes()
	files[zshFile] = zsh.Bytes()
	files["share/fish/vendor_completions.d/sf.fish"] = fish.Bytes()
	files["bin/sf"] = program
	return files, err
}

var licenceName = regexp.MustCompile(`(?i)^((un)?licen[cs]e|copying|notice|patents)`)

// notices gathers the licences of Go, of each module in program, and of the panel's libraries.
func notices(program []byte) ([]byte, error) {
	info, err := buildinfo.Read(bytes.NewReader(program))
	if err != nil {
		return nil, err
	}
	list := exec.Command("go", "list", "-m", "-f", "{{.Path}} {{.Version}}\t{{.Dir}}")
	for _, module := range info.Deps {
		list.Args = append(list.Args, module.Path)
	}
	modules, err := output(list)
	if err != nil {
		return nil, err
	}
	text := bytes.NewBufferString("sf contains the following software, under these licences.\n\n" +
		"Go's runtime and standard library have the licence of the golang.org/x modules.\n")
	for line := range strings.SplitSeq(modules+"\nThe panel's libraries and font\tinternal/panel/dist", "\n") {
		name, dir, _ := strings.Cut(line, "\t")
		licences, err := licencesIn(dir)
		if err != nil {
			return nil, fmt.Errorf("the licence of %s: %w", name, err)
		}
		fmt.Fprintf(text, "\n%s\n%s\n%[1]s\n%[3]s", strings.Repeat("=", 78), name, licences)
	}
	return text.Bytes(), nil
}

func licencesIn(dir string) (all []byte, err error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if !entry.IsDir() && licenceName.MatchString(entry.Name()) && filepath.Ext(entry.Name()) != ".go" {
			text, err := os.ReadFile(filepath.Join(dir, entry.Name()))
			if err != nil {
				return nil, err
			}
			all = fmt.Appendf(all, "\n%s\n", bytes.TrimSpace(text))
		}
	}
	if all == nil {
		return nil, fmt.Errorf("%s has none", dir)
	}
	return all, nil
}
