package cli

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/spf13/cobra"
	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

var update = flag.Bool("update", false, "write docs/cli.md")

func walk(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, sub := range cmd.Commands() {
		walk(sub, visit)
	}
}

// words splits an example as a shell would, leaving out redirections.
func words(t *testing.T, example string) []string {
	t.Helper()
	file, err := syntax.NewParser().Parse(strings.NewReader(example), "")
	if err != nil {
		t.Fatalf("%s: %v", example, err)
	}
	argv, err := expand.Fields(nil, file.Stmts[0].Cmd.(*syntax.CallExpr).Args...)
	if err != nil || argv[0] != "sf" {
		t.Fatalf("%s: got %q, %v", example, argv, err)
	}
	return argv[1:]
}

// parse does all that Main does but run the command, whose path it returns.
func parse(args []string) (string, error) {
	root := Commands()
	walk(root, func(cmd *cobra.Command) {
		cmd.RunE = func(*cobra.Command, []string) error { return nil }
		if cmd.Name() == "rm" || cmd.Name() == "credentials" {
			cmd.PreRunE = nil // wants a terminal
		}
	})
	root.SetArgs(shieldNegatives(root, args))
	cmd, err := root.ExecuteC()
	return cmd.CommandPath(), err
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	if _, err := parse([]string{"ls", "--no-such-flag"}); err == nil {
		t.Fatal("anything parses")
	}
	walk(Commands(), func(cmd *cobra.Command) {
		own := false
		for example := range strings.Lines(strings.TrimSpace(cmd.Example)) {
			path, err := parse(words(t, example))
			if err != nil {
				t.Errorf("%s: %v", example, err)
			}
			own = own || strings.HasPrefix(path+" ", cmd.CommandPath()+" ")
		}
		if !own || cmd.Short == "" {
			t.Errorf("%s lacks a summary or an example of itself", cmd.CommandPath())
		}
	})
}

func TestReferencePageIsFresh(t *testing.T) {
	const path = "../../docs/cli.md"
	page := referencePage(Commands())
	if *update {
		if err := os.WriteFile(path, []byte(page), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	onDisk, err := os.ReadFile(path)
	if diff := cmp.Diff(page, strings.ReplaceAll(string(onDisk), "\r\n", "\n")); diff != "" || err != nil {
		t.Errorf("run `go test ./internal/cli -update`: %v\n%s", err, diff)
	}
}

func referencePage(root *cobra.Command) string {
	var b strings.Builder
	block := func(kind, text string) {
		if text = strings.TrimRight(text, "\n"); text != "" {
			fmt.Fprintf(&b, "\n```%s\n%s\n```\n", kind, strings.ReplaceAll("\n"+text, "\n  ", "\n")[1:])
		}
	}
	prose, environment, _ := strings.Cut(root.Long, "\n\nEnvironment:\n")
	fmt.Fprintf(&b, "# The sf command\n\n<!-- Made from the commands' help by `go test ./internal/cli -update`. -->\n\n%s\n", prose)
	block("sh", root.Example)
	b.WriteString("\n| Topic | Commands |\n|---|---|\n")
	for _, g := range root.Groups() {
		var links []string
		for _, cmd := range root.Commands() {
			if cmd.GroupID == g.ID {
				links = append(links, fmt.Sprintf("[%s](#sf-%[1]s)", cmd.Name()))
			}
		}
		fmt.Fprintf(&b, "| %s | %s |\n", g.ID, strings.Join(links, ", "))
	}
	b.WriteString("\n## Flags and environment of every command\n")
	block("text", root.PersistentFlags().FlagUsages())
	block("text", environment)
	walk(root, func(cmd *cobra.Command) {
		if cmd == root {
			return
		}
		heading := strings.Repeat("#", len(strings.Fields(cmd.CommandPath())))
		text, fields, _ := strings.Cut(strings.TrimPrefix(cmd.Long, cmd.Short+"."), "\n  ")
		fmt.Fprintf(&b, "\n%s %s\n\n`%s`", heading, cmd.CommandPath(), usageLine(cmd))
		if len(cmd.Aliases) > 0 {
			fmt.Fprintf(&b, " (also `%s`)", strings.Join(cmd.Aliases, "`, `"))
		}
		fmt.Fprintf(&b, "\n\n%s.%s\n", cmd.Short, text)
		block("text", fields)
		block("sh", cmd.Example)
		cmd.Flag("help").Hidden = true // every command has it
		block("text", cmd.LocalNonPersistentFlags().FlagUsages())
	})
	return b.String()
}
