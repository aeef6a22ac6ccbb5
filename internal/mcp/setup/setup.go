// Package setup words what an MCP client has to be told in order to reach a farm.
package setup

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/home"
)

// Name is the server's name, and that of its entry in a client's settings.
const Name = "superfarm"

// Launch is how `sf mcp` is started. A client has its own PATH, folder and
// environment, so it depends on none of them.
type Launch struct {
	Program string
	Args    []string
}

// For returns the Launch of this program for the farm in dir.
func For(dir home.Dir, flags ...string) Launch {
	args := []string{"mcp"}
	if usual, err := home.Resolve(home.Default); err != nil || usual != dir {
		args = append(args, "--home", string(dir))
	}
	return Launch{Program: program(), Args: append(args, flags...)}
}

// program prefers the name on PATH: a package manager's link outlasts an upgrade, and its target does not.
func program() string {
	self, err := os.Executable()
	if err != nil {
		return "sf"
	}
	if named, err := exec.LookPath("sf"); err == nil && filepath.IsAbs(named) {
		a, errA := os.Stat(named)
		b, errB := os.Stat(self)
		if errA == nil && errB == nil && os.SameFile(a, b) {
			return named
		}
	}
	return self
}

// URL returns the address of MCP over HTTP on a port.
func URL(port int) string { return fmt.Sprintf("http://127.0.0.1:%d/mcp", port) }

// Info words it for each client. With port 0 there is no address to tell any of them.
func (l Launch) Info(settings config.MCP, httpFlags ...string) api.MCPInfo {
	url, words := URL(settings.HTTPPort), append([]string{l.Program}, l.Args...)
	stdio := entry{Command: l.Program, Args: l.Args}
	const (
		terminal = "Run this in a terminal."
		cursor   = "Add this to ~/.cursor/mcp.json, or to a project's .cursor/mcp.json."
		vscode   = "Add this to .vscode/mcp.json, or to the file that \"MCP: Open User Configuration\" opens."
		codex    = "Add this to ~/.codex/config.toml."
		gemini   = "Add this to ~/.gemini/settings.json."
	)
	claude := []string{"claude", "mcp", "add", "--scope", "user", "--transport"}
	clients := []api.MCPClient{
		{ID: "claude-desktop", Name: "Claude Desktop", Stdio: inJSON("Add this to claude_desktop_config.json (Settings, Developer, Edit Config), and restart the app.", "mcpServers", stdio)},
		{
			ID: "claude-code", Name: "Claude Code", Stdio: inShell(terminal, slices.Concat(claude, []string{"stdio", Name, "--"}, words)),
			HTTP: new(inShell(terminal+" Then sign in with /mcp.", slices.Concat(claude, []string{"http", Name, url}))),
		},
		{ID: "cursor", Name: "Cursor", Stdio: inJSON(cursor, "mcpServers", stdio.typed("stdio")), HTTP: new(inJSON(cursor, "mcpServers", entry{URL: url}))},
		{ID: "vscode", Name: "VS Code", Stdio: inJSON(vscode, "servers", stdio.typed("stdio")), HTTP: new(inJSON(vscode, "servers", entry{Type: "http", URL: url}))},
		{
			ID: "codex", Name: "Codex", Stdio: inTOML(codex, "command = "+encode(l.Program, ""), "args = "+encode(l.Args, "")),
			HTTP: new(inTOML(codex+" Then run `codex mcp login "+Name+"`.", "url = "+encode(url, ""))),
		},
		{
			ID: "gemini", Name: "Gemini CLI", Stdio: inJSON(gemini, "mcpServers", stdio),
			HTTP: new(inJSON(gemini+" Then sign in with /mcp auth "+Name+".", "mcpServers", entry{HTTPURL: url})),
		},
		{
			ID: "other", Name: "Any other client", Stdio: api.MCPSnippet{Where: "Give this to its stdio transport, or to your SDK's.", Format: "json", Text: encode(stdio, "  ")},
			HTTP: &api.MCPSnippet{Where: "Give this to its Streamable HTTP transport, or to your SDK's.", Format: "json", Text: encode(entry{URL: url}, "  ")},
		},
	}
	if settings.HTTPPort == 0 {
		url = ""
		for i := range clients {
			clients[i].HTTP = nil
		}
	}
	return api.MCPInfo{
		Enabled: settings.Enabled, Elicitation: settings.Elicitation, URL: url, Clients: clients,
		HTTPCommand: commandLine(slices.Concat(words, []string{"--http"}, httpFlags), runtime.GOOS),
	}
}

// entry is a server in a client's JSON.
type entry struct {
	Type    string   `json:"type,omitempty"`
	Command string   `json:"command,omitempty"`
	Args    []string `json:"args,omitempty"`
	URL     string   `json:"url,omitempty"`
	HTTPURL string   `json:"httpUrl,omitempty"`
}

func (e entry) typed(transport string) entry {
	e.Type = transport
	return e
}

func inJSON(where, key string, e entry) api.MCPSnippet {
	return api.MCPSnippet{Where: where, Format: "json", Text: encode(map[string]map[string]entry{key: {Name: e}}, "  ")}
}

// inTOML relies on JSON's strings and lists being TOML's too.
func inTOML(where string, lines ...string) api.MCPSnippet {
	return api.MCPSnippet{Where: where, Format: "toml", Text: "[mcp_servers." + Name + "]\n" + strings.Join(lines, "\n")}
}

func inShell(where string, words []string) api.MCPSnippet {
	return api.MCPSnippet{Where: where, Format: "shell", Text: commandLine(words, runtime.GOOS)}
}

func encode(v any, indent string) string {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	_ = encoder.Encode(v) // of strings only
	return strings.TrimSpace(text.String())
}

var plainWord = regexp.MustCompile(`^[A-Za-z0-9_./:-]+$`)

// commandLine quotes for sh or, on Windows, for PowerShell.
func commandLine(words []string, system string) string {
	quote, quoted := `'\''`, slices.Clone(words)
	if system == "windows" {
		quote = `''`
	}
	for i, word := range words {
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", quote) + "'"
		}
	}
	if system == "windows" && quoted[0] != words[0] {
		quoted[0] = "& " + quoted[0]
	}
	return strings.Join(quoted, " ")
}
