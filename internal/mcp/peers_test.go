package mcp_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

// builtDoor starts `sf mcp --http` and returns its address.
func builtDoor(t *testing.T, f *dt.Farm) string {
	door := lab.Start(t, sf(t, f, "mcp", "--http", "--port", "0"))
	door.AwaitOutput(t, "/mcp\n")
	return regexp.MustCompile(`http://\S+`).FindString(door.Output())
}

func TestTheTypeScriptAndPythonSDKs(t *testing.T) {
	t.Parallel()
	node, modules := lab.MCPNode(t)
	f := dt.Start(t)
	f.Boot(1)
	targets := map[string][]string{"stdio": sf(t, f, "mcp").Args, "HTTP with OAuth": {builtDoor(t, f)}}
	for peer, command := range map[string][]string{"TypeScript": {node, "testdata/peer.cjs"}, "Python": {lab.MCPPython(t), "testdata/peer.py"}} {
		for way, target := range targets {
			t.Run(peer+" over "+way, func(t *testing.T) {
				cmd := exec.Command(command[0], slices.Concat(command[1:], target)...)
				cmd.Env = []string{"NODE_PATH=" + modules, "PROOF=" + dt.Must(f.SignInCode(t.Context()))(t).Code}
				script := lab.Start(t, cmd)
				script.AwaitOutput(t, "progress:")
				request := pending(t, f)
				script.AwaitOutput(t, request.Link)
				if viaOAuth := strings.HasPrefix(request.Token, "oauth-"+strings.ToLower(peer)); viaOAuth == (way == "stdio") {
					t.Errorf("%s asks", request.Token)
				}
				dt.Must(f.Approve(t.Context(), request.ID, api.ApproveRequest{}))(t)
				script.AwaitOutput(t, "all is well")
			})
		}
	}
}

// The suite asks for a fixture server's tools, resources and prompts by name. These stand in for them.
var standIns = map[string]args{
	"test_simple_text":           {"name": "farm_status"},
	"test_image_content":         {"name": "screenshot", "arguments": args{"id": 1}},
	"test_error_handling":        {"name": "get_android", "arguments": args{"id": 999}},
	"test_tool_with_progress":    {"name": "stop_androids", "arguments": args{"selector": "2"}},
	"test://template/123/data":   {"uri": "farm://android/123"},
	"test://static-text":         {"uri": "farm://status"},
	"test_simple_prompt":         {"name": "check_farm_health"},
	"test_prompt_with_arguments": {"name": "roll_out_app", "arguments": args{"app": "testValue1", "selector": "testValue2"}},
}

var applies = strings.Fields(`server-initialize ping logging-set-level completion-complete tools-list resources-list prompts-list dns-rebinding-protection
	tools-call-simple-text tools-call-image tools-call-error tools-call-with-progress resources-read-text resources-templates-read
	prompts-get-simple prompts-get-with-args`)

// doesNotApply has the other scenarios, by the reason.
var doesNotApply = map[string]string{
	"the farm has no such content": "tools-call-audio tools-call-embedded-resource tools-call-mixed-content resources-read-binary " +
		"prompts-get-embedded-resource prompts-get-with-image",
	"it expects a fixture's own schema":                          "json-schema-2020-12 elicitation-sep1034-defaults elicitation-sep1330-enums",
	"the door offers no log messages, sampling or subscriptions": "tools-call-with-logging tools-call-sampling resources-subscribe resources-unsubscribe",
	"it needs an MCP session, and HTTP is stateless":             "server-sse-polling server-sse-multiple-streams tools-call-elicitation",
}

// relay adds the token, for which the suite has no option, and puts in the stand-ins.
// A Host or an Origin that is not its own passes as it is, and so do all answers, which also go to heard.
func relay(t *testing.T, door, token string, heard io.Writer) string {
	target := dt.Must(url.Parse(door))(t)
	front := httptest.NewUnstartedServer(nil)
	own := front.Listener.Addr().String()
	front.Config.Handler = &httputil.ReverseProxy{Transport: bearer(token), Rewrite: func(r *httputil.ProxyRequest) {
		r.Out.URL, r.Out.Host = target, strings.Replace(r.In.Host, own, target.Host, 1)
		if origin := r.In.Header.Get("Origin"); origin != "" {
			r.Out.Header.Set("Origin", strings.Replace(origin, own, target.Host, 1))
		}
		body, _ := io.ReadAll(r.In.Body)
		var message args
		if json.Unmarshal(body, &message) == nil {
			params, _ := message["params"].(args)
			for name, standIn := range standIns {
				if params["name"] == name || params["uri"] == name {
					maps.Copy(params, standIn)
					body, _ = json.Marshal(message)
				}
			}
		}
		r.Out.Body, r.Out.ContentLength = http.NoBody, int64(len(body))
		if len(body) > 0 {
			r.Out.Body = io.NopCloser(bytes.NewReader(body))
		}
	}, ModifyResponse: func(r *http.Response) error {
		r.Body = struct {
			io.Reader
			io.Closer
		}{io.TeeReader(r.Body, heard), r.Body}
		return nil
	}}
	front.Start()
	t.Cleanup(front.Close)
	return front.URL + "/mcp"
}

// slowOwner approves once the three notices of progress that the suite asks for have passed.
type slowOwner struct {
	*dt.Farm
	notices atomic.Int32
}

func (o *slowOwner) Write(p []byte) (int, error) {
	if n := bytes.Count(p, []byte("notifications/progress")); n == 0 || o.notices.Add(int32(n)) < 3 {
		return len(p), nil
	}
	list, err := o.Approvals(context.Background(), api.ApprovalPending, 0)
	for _, request := range list.Approvals {
		_, err = o.Approve(context.Background(), request.ID, api.ApproveRequest{})
	}
	return len(p), err
}

func TestTheConformanceSuite(t *testing.T) {
	t.Parallel()
	node, modules := lab.MCPNode(t)
	f := dt.Start(t)
	f.Boot(1)
	f.Sims(61) // the suite reads the template with the id 123
	f.Sims(61)
	made, _ := f.As(api.ScopeAssistant, "")
	results := t.TempDir()
	// It exits with 1, for those that do not apply.
	said, _ := exec.CommandContext(t.Context(), node, "--require", "./testdata/oldnode.cjs", filepath.Join(modules, "@modelcontextprotocol/conformance/dist/index.js"),
		"server", "--suite", "all", "--output-dir", results, "--url", relay(t, builtDoor(t, f), made.Token, &slowOwner{Farm: f})).CombinedOutput()

	excused, passed := strings.Fields(strings.Join(slices.Collect(maps.Values(doesNotApply)), " ")), 0
	for _, folder := range dt.Must(os.ReadDir(results))(t) {
		scenario := regexp.MustCompile(`^server-(.*)-\d{4}-\d\d-\d\dT`).FindStringSubmatch(folder.Name())[1]
		if slices.Contains(excused, scenario) {
			continue
		}
		var checks []struct {
			ID, Status, ErrorMessage string
			Details                  struct{ Result struct{ IsError bool } }
		}
		lab.Check(t, json.Unmarshal(dt.Must(os.ReadFile(filepath.Join(results, folder.Name(), "checks.json")))(t), &checks))
		for _, check := range checks {
			// The suite itself takes a failed call's text for a result.
			if check.Status != "SUCCESS" || check.Details.Result.IsError != (scenario == "tools-call-error") {
				t.Errorf("%s: %+v", scenario, check)
			}
		}
		if len(checks) > 0 && slices.Contains(applies, scenario) {
			passed++
		}
	}
	if passed != len(applies) {
		t.Errorf("%d of %d scenarios ran\n%.3000s", passed, len(applies), said)
	}
}
