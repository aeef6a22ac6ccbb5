package setup

import (
	"os/exec"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/lab"
)

func TestAPathStaysOneWord(t *testing.T) {
	words := []string{"/My Apps/sf", "it's", "$HOME", "`x`", "a;b", "*", "~", "all,!1", `C:\sf`}
	out, err := exec.Command(lab.Program(t, "sh"), "-c", `printf '%s\n' `+commandLine(words, "linux")).Output()
	if got := strings.Split(strings.TrimSpace(string(out)), "\n"); err != nil || !slices.Equal(got, words) {
		t.Errorf("sh reads %q (%v)", got, err)
	}
	if got, want := commandLine([]string{`C:\O'Neil\sf.exe`, "mcp"}, "windows"), `& 'C:\O''Neil\sf.exe' mcp`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestOnlyAnotherHomeIsNamed(t *testing.T) {
	t.Setenv(home.EnvVar, "/elsewhere")
	usual, err := home.Resolve(home.Default)
	lab.Check(t, err)
	if a, b := For(usual).Args, For("/elsewhere").Args; !slices.Equal(a, []string{"mcp"}) || !slices.Equal(b, []string{"mcp", "--home", "/elsewhere"}) {
		t.Errorf("got %q and %q", a, b)
	}
}

func TestEachClientsFormat(t *testing.T) {
	const stdio, url = `"command":"/sf","args":["mcp"]`, `"http://127.0.0.1:7711/mcp"`
	want := map[string][2]string{
		"claude-desktop": {`{"mcpServers":{"superfarm":{` + stdio + `}}}`},
		"claude-code":    {"claude mcp add --scope user --transport stdio superfarm -- /sf mcp", "claude mcp add --scope user --transport http superfarm http://127.0.0.1:7711/mcp"},
		"cursor":         {`{"mcpServers":{"superfarm":{"type":"stdio",` + stdio + `}}}`, `{"mcpServers":{"superfarm":{"url":` + url + `}}}`},
		"vscode":         {`{"servers":{"superfarm":{"type":"stdio",` + stdio + `}}}`, `{"servers":{"superfarm":{"type":"http","url":` + url + `}}}`},
		"codex":          {"[mcp_servers.superfarm]\ncommand = \"/sf\"\nargs = [\"mcp\"]", "[mcp_servers.superfarm]\nurl = " + url},
		"other":          {`{` + stdio + `}`, `{"url":` + url + `}`},
		"gemini":         {`{"mcpServers":{"superfarm":{` + stdio + `}}}`, `{"mcpServers":{"superfarm":{"httpUrl":` + url + `}}}`},
	}
	for _, c := range (Launch{"/sf", []string{"mcp"}}).Info(config.MCP{HTTPPort: 7711}).Clients {
		got := [2]string{c.Stdio.Text}
		if c.HTTP != nil {
			got[1] = c.HTTP.Text
		}
		for i := range got {
			if c.Stdio.Format == "json" {
				got[i] = strings.Join(strings.Fields(got[i]), "")
			}
		}
		if got != want[c.ID] {
			t.Errorf("%s: %q", c.ID, got)
		}
	}
}
