package mcp_test

import (
	"context"
	"io"
	"net/http"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/mcp"
	"github.com/superfarm/superfarm/lab"
)

func TestMain(m *testing.M) {
	lab.Enclose() // so that no daemon that `sf mcp` starts outlives the tests
	dt.Main(m)
}

const (
	newRevision = "2026-07-28"
	oldRevision = "2025-06-18"
)

// served runs serve until the test ends.
func served(t *testing.T, serve func(context.Context) error) {
	ctx, stop := context.WithCancel(context.Background())
	ended := make(chan error, 1)
	go func() { ended <- serve(ctx) }()
	t.Cleanup(func() {
		stop()
		if err := <-ended; err != nil {
			t.Errorf("the door ended with %v", err)
		}
	})
}

// site is a door over HTTP.
type site struct {
	t   *testing.T
	url string
}

func serveHTTP(t *testing.T, f *dt.Farm) site {
	l := dt.Must(mcp.Listen(0, ""))(t)
	farm := f.WithToken("")
	served(t, func(ctx context.Context) error { return mcp.ServeHTTP(ctx, mcp.Options{Farm: farm}, l) })
	return site{t, "http://" + l.Addr().String()}
}

// raw sends a request such as "GET /mcp", with headers given as "Name: value".
func (s site) raw(line, body string, headers ...string) dt.Answer {
	s.t.Helper()
	method, path, _ := strings.Cut(line, " ")
	req := dt.Must(http.NewRequestWithContext(s.t.Context(), method, s.url+path, strings.NewReader(body)))(s.t)
	for _, header := range headers {
		name, value, _ := strings.Cut(header, ": ")
		if req.Header.Set(name, value); name == "Host" {
			req.Host = value
		}
	}
	resp, err := (&http.Transport{DisableKeepAlives: true}).RoundTrip(req)
	lab.Check(s.t, err)
	defer resp.Body.Close()
	return dt.Answer{Status: resp.StatusCode, Header: resp.Header, Body: string(dt.Must(io.ReadAll(resp.Body))(s.t))}
}

func (s site) post(message string, headers ...string) dt.Answer {
	s.t.Helper()
	return s.raw("POST /mcp", message, append(headers, "Content-Type: application/json", "Accept: application/json, text/event-stream")...)
}

const listAndroids = `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"list_androids"}}`

// opens reports whether a token is let in.
func (s site) opens(token string) bool {
	s.t.Helper()
	return s.post(listAndroids, dt.Bearer(token)).Status == http.StatusOK
}

type bearer string

func (b bearer) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	r.Header.Set("Authorization", "Bearer "+string(b))
	return (&http.Transport{DisableKeepAlives: true}).RoundTrip(r)
}

func (s site) transport(token string) sdk.Transport {
	return &sdk.StreamableClientTransport{Endpoint: s.url + "/mcp", HTTPClient: &http.Client{Transport: bearer(token)}}
}

func stdio(t *testing.T, opts mcp.Options) sdk.Transport {
	in, feed := io.Pipe()
	answers, out := io.Pipe()
	served(t, func(ctx context.Context) error {
		defer out.Close()
		defer in.Close()
		return mcp.ServeStdio(ctx, opts, in, out)
	})
	return &sdk.IOTransport{Reader: answers, Writer: feed}
}

func assistant(f *dt.Farm) *client.Client {
	_, c := f.As(api.ScopeAssistant, "")
	return c
}

// agent is a client of the Go SDK.
type agent struct {
	*sdk.ClientSession
	t *testing.T
}

func connect(t *testing.T, transport sdk.Transport, revision string, opts *sdk.ClientOptions) agent {
	t.Helper()
	peer := sdk.NewClient(&sdk.Implementation{Name: "go-peer", Version: "1"}, opts)
	session := dt.Must(peer.Connect(t.Context(), transport, &sdk.ClientSessionOptions{ProtocolVersion: revision}))(t)
	t.Cleanup(func() { session.Close() })
	if got := session.InitializeResult().ProtocolVersion; got != revision {
		t.Fatalf("the revision is %s, want %s", got, revision)
	}
	return agent{session, t}
}

// eachWay runs a test over both transports in both kinds of revision, each on a farm with one Android.
func eachWay(t *testing.T, test func(t *testing.T, f *dt.Farm, open func(*sdk.ClientOptions) agent)) {
	for _, way := range []string{"stdio " + oldRevision, "stdio " + newRevision, "http " + oldRevision, "http " + newRevision} {
		t.Run(way, func(t *testing.T) {
			t.Parallel()
			f := dt.Start(t, "android.runtime=sim")
			f.Sims(1)
			test(t, f, func(opts *sdk.ClientOptions) agent {
				made, farm := f.As(api.ScopeAssistant, "")
				transport, revision, _ := strings.Cut(way, " ")
				if transport == "http" {
					return connect(t, serveHTTP(t, f).transport(made.Token), revision, opts)
				}
				return connect(t, stdio(t, mcp.Options{Farm: farm}), revision, opts)
			})
		})
	}
}

type args = map[string]any

func (a agent) call(tool string, arguments args) *sdk.CallToolResult {
	a.t.Helper()
	return dt.Must(a.CallTool(a.t.Context(), &sdk.CallToolParams{Name: tool, Arguments: arguments}))(a.t)
}

// begin makes a call, and returns a function that waits for its result: nil if there is none.
func (a agent) begin(ctx context.Context, tool string, arguments args) func() *sdk.CallToolResult {
	ended := make(chan *sdk.CallToolResult, 1)
	go func() {
		params := &sdk.CallToolParams{Name: tool, Arguments: arguments}
		params.SetProgressToken("p")
		result, _ := a.CallTool(ctx, params)
		ended <- result
	}()
	return func() *sdk.CallToolResult { return <-ended }
}

func (a agent) tools() map[string]*sdk.Tool {
	a.t.Helper()
	byName := map[string]*sdk.Tool{}
	for _, tool := range dt.Must(a.ListTools(a.t.Context(), nil))(a.t).Tools {
		byName[tool.Name] = tool
	}
	return byName
}

func textOf(result *sdk.CallToolResult) (text string) {
	for _, block := range result.Content {
		if block, ok := block.(*sdk.TextContent); ok {
			text += block.Text + "\n"
		}
	}
	return text
}

func expect(t *testing.T, result *sdk.CallToolResult, isError bool, words string) {
	t.Helper()
	if result == nil {
		t.Fatal("the call has no result")
	}
	if result.IsError != isError || !strings.Contains(textOf(result), words) {
		t.Errorf("got (error: %v) %q, want (error: %v) with %q", result.IsError, textOf(result), isError, words)
	}
}

func expectAnswer(t *testing.T, got dt.Answer, status int, words string) {
	t.Helper()
	if got.Status != status || !strings.Contains(got.Body, words) {
		t.Errorf("got %d %.300q, want %d with %q", got.Status, got.Body[max(0, strings.Index(got.Body, "role=")):], status, words)
	}
}

func pending(t *testing.T, f *dt.Farm) (request api.Approval) {
	t.Helper()
	dt.Eventually(t, "a request waits", func() bool {
		list := dt.Must(f.Approvals(t.Context(), api.ApprovalPending, 0))(t).Approvals
		if len(list) > 0 {
			request = list[0]
		}
		return len(list) > 0
	})
	return request
}

func androids(t *testing.T, f *dt.Farm) int {
	t.Helper()
	return len(dt.Must(f.Instances(t.Context(), ""))(t).Instances)
}
