package mcp_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/mcp"
)

var first = args{"selector": "1"}

func TestOverEachTransportAndRevision(t *testing.T) {
	t.Parallel()
	eachWay(t, func(t *testing.T, f *dt.Farm, open func(*sdk.ClientOptions) agent) {
		news, changed := make(chan string, 100), make(chan struct{}, 100)
		var asked atomic.Int32
		var reply atomic.Pointer[sdk.ElicitResult]
		a := open(&sdk.ClientOptions{
			ProgressNotificationHandler: func(_ context.Context, req *sdk.ProgressNotificationClientRequest) { news <- req.Params.Message },
			ToolListChangedHandler:      func(context.Context, *sdk.ToolListChangedRequest) { changed <- struct{}{} },
			ElicitationHandler: func(_ context.Context, req *sdk.ElicitRequest) (*sdk.ElicitResult, error) {
				if asked.Add(1); !strings.Contains(req.Params.Message, "Delete") {
					t.Errorf("the question is %q", req.Params.Message)
				}
				return reply.Load(), nil
			},
		})
		// Without a session, and before the new revision, nothing can reach a client but answers.
		deaf := strings.HasSuffix(t.Name(), "http_"+oldRevision)
		waits := func() api.Approval {
			request := pending(t, f)
			dt.Eventually(t, "progress has the link", func() bool { return len(news) > 0 && strings.Contains(<-news, request.Link) })
			return request
		}
		reply.Store(&sdk.ElicitResult{Action: "accept", Content: args{"approve": true}})

		ended := a.begin(t.Context(), "delete_androids", first)
		if request := waits(); request.Caller != "go-peer" && !deaf {
			t.Errorf("the caller is %q", request.Caller)
		}
		dt.Must(f.Deny(t.Context(), pending(t, f).ID, "not today"))(t)
		expect(t, ended(), true, "not today")

		ctx, cancel := context.WithCancel(t.Context())
		ended = a.begin(ctx, "delete_androids", first)
		request := waits()
		cancel()
		ended()
		dt.Eventually(t, "the cancelled call's request is withdrawn", func() bool {
			return dt.Must(f.Approval(t.Context(), request.ID))(t).State == api.ApprovalExpired
		})

		ended = a.begin(t.Context(), "create_androids", nil)
		dt.Must(f.Approve(t.Context(), waits().ID, api.ApproveRequest{}))(t)
		if expect(t, ended(), false, ""); androids(t, f) != 2 || asked.Load() != 0 {
			t.Fatalf("%d Androids, and the client was asked %d times", androids(t, f), asked.Load())
		}

		if !deaf {
			f.Set("ai.mcp.elicitation=true")
			for _, no := range []*sdk.ElicitResult{{Action: "decline"}, {Action: "accept", Content: args{"approve": false}}} {
				yes := reply.Swap(no)
				expect(t, a.call("delete_androids", first), true, "denied")
				reply.Store(yes)
			}
			if expect(t, a.call("delete_androids", first), false, ""); androids(t, f) != 1 || asked.Load() != 3 {
				t.Errorf("%d Androids, and the client was asked %d times", androids(t, f), asked.Load())
			}
		}

		if a.tools()["tap"] == nil {
			t.Error("tap is not listed")
		}
		if f.Set("ai.deny=tap"); !deaf {
			dt.Eventually(t, "the client hears of it", func() bool { return len(changed) > 0 })
		}
		if tools := a.tools(); tools["tap"] != nil || tools["run_shell"] == nil {
			t.Error("the list does not follow ai.deny")
		}
	})
}

func refusedWith(t *testing.T, words string) func(any, error) {
	return func(_ any, err error) {
		t.Helper()
		if err == nil || !strings.Contains(err.Error(), words) {
			t.Errorf("got %v, want an error with %q", err, words)
		}
	}
}

func TestTools(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Boot(1)
	ctx := t.Context()
	a := connect(t, stdio(t, mcp.Options{Farm: assistant(f)}), newRevision, nil)

	tools := a.tools()
	for _, want := range dt.Must(f.Tools(ctx, api.ToolQuery{}))(t).Tools {
		got := tools[want.Name].Annotations
		destroys := got.DestructiveHint != nil && *got.DestructiveHint
		if got.ReadOnlyHint != (want.Class == api.ToolRead) || destroys != (want.Class == api.ToolDestructive) ||
			!got.ReadOnlyHint && got.DestructiveHint == nil || got.IdempotentHint != want.Idempotent || *got.OpenWorldHint != want.OpenWorld {
			t.Errorf("%s (%s) is annotated %+v", want.Name, want.Class, got)
		}
		if tools[want.Name].OutputSchema != nil {
			t.Errorf("%s has an output schema", want.Name)
		}
	}
	if size := len(dt.Must(json.Marshal(dt.Must(a.ListTools(ctx, nil))(t)))(t)); size > 18_000 || len(tools) < 36 {
		t.Errorf("%d tools take %d bytes", len(tools), size)
	}
	picture := a.call("screenshot", args{"id": 1})
	if image, ok := picture.Content[1].(*sdk.ImageContent); !ok || http.DetectContentType(image.Data) != image.MIMEType || picture.StructuredContent != nil {
		t.Errorf("the screenshot is %+v", picture)
	}
	expect(t, a.call("get_android", args{"id": "x"}), true, "id")
	expect(t, a.call("run_shell", args{"selector": "1", "argv": []string{"id"}}), true, "run_shell")
	refusedWith(t, `"list_androids"?`)(a.CallTool(ctx, &sdk.CallToolParams{Name: "list_android"}))

	debug := connect(t, stdio(t, mcp.Options{Farm: assistant(f), Toolsets: []string{"farm", "debug"}, Plan: true}), oldRevision, nil)
	more := debug.tools()
	if tools[api.PlanTool] != nil || more[api.PlanTool] == nil {
		t.Error("only plan mode is to list its tool")
	}
	for _, tool := range dt.Must(f.Tools(ctx, api.ToolQuery{Toolsets: []string{"debug"}, Plan: true}))(t).Tools {
		if tool.Toolset == api.ToolsetDebug && (more[tool.Name] == nil || tools[tool.Name] != nil) {
			t.Errorf("%s does not follow the toolsets", tool.Name)
		}
	}
	expect(t, debug.call("stop_androids", first), true, api.PlanTool)
}

func TestResourcesPromptsAndTheSwitch(t *testing.T) {
	t.Parallel()
	f := dt.Start(t)
	f.Boot(1)
	ctx := t.Context()
	a := connect(t, stdio(t, mcp.Options{Farm: assistant(f)}), oldRevision, nil)
	tools := a.tools()

	for uri, words := range map[string]string{"farm://status": "1 Android", "farm://androids": "booted", "farm://android/1": "booted"} {
		if got := dt.Must(a.ReadResource(ctx, &sdk.ReadResourceParams{URI: uri}))(t); !strings.Contains(got.Contents[0].Text, words) {
			t.Errorf("%s is %q", uri, got.Contents[0].Text)
		}
	}
	refusedWith(t, "not found")(a.ReadResource(ctx, &sdk.ReadResourceParams{URI: "farm://android/one"}))
	refusedWith(t, "9")(a.ReadResource(ctx, &sdk.ReadResourceParams{URI: "farm://android/9"}))
	f.Set("ai.deny=farm_status")
	refusedWith(t, "farm_status")(a.ReadResource(ctx, &sdk.ReadResourceParams{URI: "farm://status"}))

	var names []string
	for _, prompt := range dt.Must(a.ListPrompts(ctx, nil))(t).Prompts {
		given := map[string]string{}
		for _, argument := range prompt.Arguments {
			given[argument.Name] = "<" + argument.Name + ">"
		}
		text := dt.Must(a.GetPrompt(ctx, &sdk.GetPromptParams{Name: prompt.Name, Arguments: given}))(t).Messages[0].Content.(*sdk.TextContent).Text
		for _, word := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(" ,.", r) }) {
			if strings.Contains(word, "_") && tools[word] == nil && word != "app_id" || strings.Contains(word, "%!") {
				t.Errorf("%s names %s", prompt.Name, word)
			}
		}
		names = append(names, fmt.Sprint(prompt.Name, strings.Count(text, "<")))
	}
	if want := []string{"check_farm_health0", "diagnose_boot1", "roll_out_app2"}; !slices.Equal(names, want) {
		t.Errorf("the prompts are %v", names)
	}
	refusedWith(t, "1 to 200")(a.GetPrompt(ctx, &sdk.GetPromptParams{Name: "diagnose_boot", Arguments: map[string]string{"id": strings.Repeat("1", 201)}}))

	f.Set("ai.mcp.enabled=false")
	expect(t, a.call("list_androids", nil), true, "ai.mcp.enabled")
	refusedWith(t, "ai.mcp.enabled")(a.ListTools(ctx, nil))
	refusedWith(t, "ai.mcp.enabled")(a.ReadResource(ctx, &sdk.ReadResourceParams{URI: "farm://androids"}))
	f.Set("ai.mcp.enabled=true")
	expect(t, a.call("list_androids", nil), false, "booted")
}

const hello = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2024-11-05","capabilities":{},"clientInfo":{"name":"x","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`

// piped gives a door all its input at once, and returns its lines.
func piped(t testing.TB, farm *client.Client, input string) []string {
	t.Helper()
	var out bytes.Buffer
	if err := mcp.ServeStdio(t.Context(), mcp.Options{Farm: farm}, strings.NewReader(input), &out); err != nil {
		t.Fatal(err)
	}
	return slices.Collect(strings.Lines(out.String()))
}

// mockDaemon lists one tool, and leaves calls to serve.
func mockDaemon(serve http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/api/ai/calls" {
			serve(w, r)
			return
		}
		_, _ = io.WriteString(w, `{"mcp":true,"tools":[{"name":"list_androids","class":"read","treatment":"run","input_schema":{"type":"object"}}]}`)
	})
}

// direct hands requests to a handler, with no network.
type direct struct{ http.Handler }

func (d direct) RoundTrip(r *http.Request) (*http.Response, error) {
	w := httptest.NewRecorder()
	d.ServeHTTP(w, r)
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	return w.Result(), nil
}

func mocked(t testing.TB, daemon http.Handler) *client.Client {
	return dt.Must(client.New("http://127.0.0.1:1", "", client.WithHTTPClient(&http.Client{Transport: direct{daemon}})))(t)
}

var willing = mockDaemon(func(w http.ResponseWriter, _ *http.Request) {
	_, _ = io.WriteString(w, `{"state":"done","text":"none"}`)
})

func TestStdioOutlivesBadLinesAndAnswersAllThatCameBeforeTheEnd(t *testing.T) {
	t.Parallel()
	bad := "not json\n\n[]\n{}\n42\n\"" + strings.Repeat("x", api.MaxCallBytes) + "\"\n"
	got := strings.Join(piped(t, mocked(t, willing), "\ufeff"+hello+bad+listAndroids), "")
	for words, want := range map[string]int{`"2024-11-05"`: 1, "-32700": 1, "-32600": 4, "12582912 bytes": 1, `"text":"none"`: 1, "\n": 7} {
		if n := strings.Count(got, words); n != want {
			t.Errorf("%q comes %d times, want %d, in %s", words, n, want, got)
		}
	}
}

func FuzzStdio(f *testing.F) {
	for _, seed := range []string{
		listAndroids, `{"jsonrpc":"2.0","id":"a","method":"tools/call"}`, `{"jsonrpc":"2.0","id":1.5,"method":"ping"}`, `{"jsonrpc":"2.0","id":2,"result":{}}`,
		`{"jsonrpc":"2.0","method":"notifications/cancelled"}`, `{"jsonrpc":"2.0","id":3,"method":"completion/complete"}`, `{"jsonrpc":"2.0","id":4,"method":"tools/list","params":[]}`,
		`{"jsonrpc":"2.0","id":5,"method":"tools/call","params":{"name":"list_androids","requestState":"a","inputResponses":{"approval":{"action":"accept"}}}}`,
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, line string) {
		lines := piped(t, mocked(t, willing), hello+line+"\n"+`{"jsonrpc":"2.0","id":"last","method":"ping"}`)
		if slices.ContainsFunc(lines, func(line string) bool { return !json.Valid([]byte(line)) }) || !strings.Contains(strings.Join(lines, ""), `"id":"last"`) {
			t.Errorf("got %q", lines)
		}
	})
}

func TestNoCallBlocksPastFiftySeconds(t *testing.T) {
	hang := func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() }
	for words, daemon := range map[string]http.Handler{"may or may not have run": mockDaemon(hang), "Nothing ran": http.HandlerFunc(hang)} {
		synctest.Test(t, func(t *testing.T) {
			began := time.Now()
			lines := piped(t, mocked(t, daemon), hello+listAndroids)
			if took := time.Since(began); took >= 50*time.Second || !strings.Contains(lines[1], words) {
				t.Errorf("after %s: %q", took, lines)
			}
		})
	}
}

func TestACallWhoseAnswerIsLostIsNotRepeated(t *testing.T) {
	t.Parallel()
	var calls atomic.Int32
	daemon := httptest.NewServer(mockDaemon(func(w http.ResponseWriter, _ *http.Request) {
		calls.Add(1)
		conn, _, _ := http.NewResponseController(w).Hijack()
		conn.(*net.TCPConn).Close()
	}))
	defer daemon.Close()
	farm := dt.Must(client.New(daemon.URL, ""))(t)
	defer farm.Close()
	if lines := piped(t, farm, hello+listAndroids); calls.Load() != 1 || !strings.Contains(lines[1], "was not repeated") {
		t.Errorf("%d calls: %q", calls.Load(), lines)
	}
}
