package mcp_test

import (
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/vault"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
	"github.com/superfarm/superfarm/lab"
)

// sf returns a command of the built program for a farm.
func sf(t *testing.T, f *dt.Farm, args ...string) *exec.Cmd {
	cmd := exec.Command(lab.Built(t, lab.SF), append([]string{"--home", string(f.Home)}, args...)...)
	cmd.Env = []string{"HOME=" + os.Getenv("HOME")}
	return cmd
}

func output(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	var said strings.Builder
	cmd.Stderr = &said
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%v: %v\n%s", cmd.Args, err, &said)
	}
	return string(out)
}

// fails checks that a command exits with a code, and says why on stderr alone.
func fails(t *testing.T, cmd *exec.Cmd, code int, words string) {
	t.Helper()
	var said strings.Builder
	cmd.Stderr = &said
	if out, _ := cmd.Output(); cmd.ProcessState.ExitCode() != code || len(out) > 0 || !strings.Contains(said.String(), words) {
		t.Errorf("%v: exit %d, stdout %q, stderr %q; want %d with %q", cmd.Args[3:], cmd.ProcessState.ExitCode(), out, &said, code, words)
	}
}

// killDaemon ends the daemon that `sf mcp` has started in the test's own home.
func killDaemon(t *testing.T, f *dt.Farm) {
	if info, err := f.Home.ReadDaemonInfo(); err == nil && f.Home.DaemonRunning() {
		lab.Check(t, dt.Must(os.FindProcess(info.PID))(t).Kill())
		dt.Eventually(t, "the daemon has ended", func() bool { return !f.Home.DaemonRunning() })
	}
}

func launched(t *testing.T, cmd *exec.Cmd) agent {
	t.Helper()
	return connect(t, &sdk.CommandTransport{Command: cmd}, oldRevision, nil)
}

func TestALaptopWithOneDeviceWorksAtOnce(t *testing.T) {
	t.Parallel()
	adb := lab.ADBServer(t)
	f := dt.New(t, "adb.server="+adb.Address)
	t.Cleanup(func() { killDaemon(t, f) })

	clients, leaked, err := os.Pipe()
	lab.Check(t, err)
	defer clients.Close()
	var both sync.WaitGroup
	for range 2 {
		cmd := sf(t, f, "mcp")
		cmd.ExtraFiles = []*os.File{leaked}
		both.Go(func() {
			cmd.Stdin = strings.NewReader(hello + listAndroids)
			if out, err := cmd.Output(); err != nil || strings.Count(string(out), "\n") != 2 || !strings.Contains(string(out), "sf attach --all") {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	both.Wait()
	lab.Check(t, errors.Join(leaked.Close(), clients.SetReadDeadline(time.Now().Add(time.Minute))))
	if _, err := io.ReadAll(clients); err != nil {
		t.Errorf("the daemon holds its client's pipe: %v", err)
	}
	if tokens := output(t, sf(t, f, "token", "ls", "-q")); tokens != "mcp-stdio\n" {
		t.Errorf("the tokens are %q", tokens)
	}

	var serials []string
	for range 2 {
		android, _ := simtest.Boot(t)
		serials = append(serials, simtest.Listen(t, android))
		adb.Connect(t, serials[len(serials)-1])
	}
	a := launched(t, sf(t, f, "mcp"))
	expect(t, a.call("list_androids", nil), false, "several devices")
	adb.Run(t, "disconnect", serials[1])
	expect(t, launched(t, sf(t, f, "mcp", "--no-attach")).call("list_androids", nil), false, "No Android")
	expect(t, a.call("read_screen", args{"id": 1}), false, "Settings")

	// A call that waits ends with its daemon, and the next starts another.
	ended := a.begin(t.Context(), "delete_androids", first)
	dt.Eventually(t, "a request waits", func() bool {
		return strings.Contains(output(t, sf(t, f, "approvals", "ls", "--json")), `"state": "pending"`)
	})
	killDaemon(t, f)
	expect(t, ended(), true, "was not repeated")
	expect(t, a.call("get_android", args{"id": 1}), false, "")
	if requests := output(t, sf(t, f, "approvals", "ls", "--json")); strings.Contains(requests, `"state": "pending"`) {
		t.Errorf("the call was made again: %s", requests)
	}
}

func TestTheCommandsToken(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Sims(2)
	ctx := t.Context()
	names := func() (list []string) {
		for _, grant := range dt.Must(f.Tokens(ctx))(t).Tokens {
			if list = append(list, grant.Name); grant.Scope != api.ScopeAssistant {
				t.Errorf("%s has the scope %s", grant.Name, grant.Scope)
			}
		}
		return list
	}
	before := launched(t, sf(t, f, "mcp", "--androids", "all,!1"))
	expect(t, before.call("get_android", args{"id": 1}), true, "")
	expect(t, launched(t, sf(t, f, "mcp", "--androids", "all,!1")).call("get_android", args{"id": 2}), false, "")
	expect(t, before.call("get_android", args{"id": 2}), false, "")
	f.Sims(1)
	expect(t, before.call("get_android", args{"id": 3}), true, "")
	after := launched(t, sf(t, f, "mcp", "--androids", "all,!1"))
	expect(t, after.call("get_android", args{"id": 3}), false, "")
	if len(names()) != 1 {
		t.Fatalf("the tokens are %v", names())
	}
	name := names()[0]
	file := f.Home.AgentToken(name)
	token := string(dt.Must(os.ReadFile(file))(t))
	if mode := dt.Must(os.Stat(file))(t).Mode(); mode != 0o600 || !vault.Open(f.Home, config.OpenAnyway(f.Home.Config()).Current).Masker().Finds(token) || vault.CheckName(filepath.Base(file)) == nil {
		t.Errorf("the token's file (%v) is not private, masked and kept from being named as a key", mode)
	}

	// Revoked, it stays so until the owner deletes its file.
	dt.Must(f.RevokeToken(ctx, name))(t)
	expect(t, after.call("list_androids", nil), true, "revoked")
	fails(t, sf(t, f, "mcp", "--androids", "all,!1"), 1, "delete "+file)
	lab.Check(t, os.Remove(file))
	expect(t, launched(t, sf(t, f, "mcp", "--androids", "all,!1")).call("get_android", args{"id": 3}), false, "")
	dt.Must(f.RevokeToken(ctx, name))(t)

	given, _ := f.As(api.ScopeAssistant, "3")
	withToken := func(token string, args ...string) *exec.Cmd {
		cmd := sf(t, f, append([]string{"mcp"}, args...)...)
		cmd.Env = append(cmd.Env, "SUPERFARM_TOKEN="+token)
		return cmd
	}
	a := launched(t, withToken(given.Token))
	if expect(t, a.call("get_android", args{"id": 1}), true, ""); len(names()) != 1 {
		t.Errorf("the tokens are %v", names())
	}
	fails(t, withToken("wrong", "--json"), 1, "$SUPERFARM_TOKEN")
	fails(t, withToken(given.Token, "--androids", "1"), 2, "cannot narrow")
	fails(t, sf(t, f, "mcp", "--androids", "tag:none"), 1, "tag:none")

	// A client that goes takes its requests with it.
	cmd := withToken(given.Token)
	ended := launched(t, cmd).begin(ctx, "delete_androids", args{"selector": "3"})
	request := pending(t, f)
	lab.Check(t, cmd.Process.Signal(os.Interrupt))
	ended()
	dt.Eventually(t, "it is withdrawn", func() bool { return dt.Must(f.Approval(ctx, request.ID))(t).State == api.ApprovalExpired })
}

func TestTheCommandSaysWhyItCannotStart(t *testing.T) {
	t.Parallel()
	lab.Enclosed(t)
	taken := dt.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer taken.Close()
	port := strconv.Itoa(taken.Addr().(*net.TCPAddr).Port)
	f := dt.New(t, "server.port="+port, "ai.mcp.http_port="+port)
	fails(t, sf(t, f, "mcp"), 1, "sf config set server.port")
	fails(t, sf(t, f, "mcp", "--http"), 1, "ai.mcp.http_port")
	fails(t, sf(t, f, "mcp", "--port", "1"), 2, "goes with --http")
	fails(t, sf(t, f, "mcp", "--http", "--androids", "1"), 2, "does not go with")
	fails(t, sf(t, f, "mcp", "config", "--toolsets", "frm"), 2, "farm")
	fails(t, sf(t, f, "mcp", "config", "--androids", "1-"), 1, "1-")
	fails(t, sf(t, f, "mcp", "config", "emacs"), 2, "cursor")
	fails(t, sf(t, f, "mcp", "config", "--http", "claude-desktop"), 2, "leave out --http")
	f.Set("ai.mcp.enabled=false", "server.port=0")
	if fails(t, sf(t, f, "mcp"), 1, "ai.mcp.enabled"); f.Home.DaemonRunning() {
		t.Error("it started a daemon")
	}
}

func TestTheOtherCommands(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	for args, pattern := range map[string]string{
		"config":                        `(?s)Claude Desktop.*Claude Code.*Cursor.*VS Code.*Codex.*Gemini`,
		"config --http --port 7999":     `(?s)--http --port 7999\n.*"httpUrl": "http://127.0.0.1:7999/mcp"`,
		"config codex --toolsets debug": `^\[mcp_servers.superfarm\]\ncommand = "/.*/sf"\nargs = \["mcp","--home","/.*","--toolsets","debug"\]\n$`,
		"tools":                         `(?s)tap +change +ask .*run_shell +destructive +refuse`,
		"tools --markdown":              "\n\\| `get_android` \\| read \\| run \\| `id` \\|",
		"grants":                        `^$`,
		"code":                          `^[0-9a-f]{64}\n$`,
		"totp":                          `TOTP is off`,
		"totp enrol":                    `^Key: [A-Z2-7]{32}\nURI: otpauth://totp/`,
	} {
		got := output(t, sf(t, f, append([]string{"mcp"}, strings.Fields(args)...)...))
		if !regexp.MustCompile(pattern).MatchString(got) || strings.Contains(got, f.Token) {
			t.Errorf("sf mcp %s prints %s", args, got)
		}
	}
	if info := dt.Must(f.MCPInfo(t.Context()))(t); !info.Enabled || info.URL != "http://127.0.0.1:7711/mcp" || !strings.Contains(info.Clients[0].Stdio.Text, string(f.Home)) {
		t.Errorf("the info is %+v", info)
	}

	// A snippet is all that a client needs, with no environment of ours.
	var snippet struct {
		Servers map[string]struct {
			Command string
			Args    []string
		} `json:"mcpServers"`
	}
	lab.Check(t, json.Unmarshal([]byte(output(t, sf(t, f, "mcp", "config", "claude-desktop"))), &snippet))
	cmd := exec.Command(snippet.Servers["superfarm"].Command, snippet.Servers["superfarm"].Args...)
	cmd.Env, cmd.Dir = []string{}, "/"
	expect(t, launched(t, cmd).call("farm_status", nil), false, "0 Androids")
}
