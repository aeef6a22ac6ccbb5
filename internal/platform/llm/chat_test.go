package llm_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/internal/platform/llm"
	"github.com/superfarm/superfarm/internal/platform/llm/llmtest"
)

var (
	tools = []llm.Tool{{Name: "tap", Description: "Tap.", Parameters: json.RawMessage(`{"type":"object"}`)}}
	ask   = []llm.Message{{Role: llm.User, Content: "go"}}
)

// eachWay runs a test in both dialects, streamed and not.
func eachWay(t *testing.T, test func(*testing.T, *llmtest.Server, *llm.Client, llm.Request)) {
	for _, provider := range []string{llm.Ollama, llm.OpenAI} {
		for way, stream := range map[string]func(string){"whole": nil, "streamed": func(string) {}} {
			t.Run(provider+" "+way, func(t *testing.T) {
				server := llmtest.Start(t)
				test(t, server, &llm.Client{Provider: provider, BaseURL: server.URL, Model: llmtest.Model}, llm.Request{Messages: ask, Tools: tools, Stream: stream})
			})
		}
	}
}

func TestAnyAnswerArrivesAsItWasWritten(t *testing.T) {
	eachWay(t, func(t *testing.T, server *llmtest.Server, client *llm.Client, r llm.Request) {
		rapid.Check(t, func(t *rapid.T) {
			want := llmtest.Say(rapid.StringN(0, 20, -1).Draw(t, "text"))
			for _, value := range rapid.SliceOfN(rapid.StringN(0, 8, -1), 0, 2).Draw(t, "values") {
				arguments, _ := json.Marshal(map[string]string{"v": value})
				want.Calls = append(want.Calls, llm.Call{Name: "tap", Arguments: string(arguments)})
			}
			server.Script(want)
			streamed := ""
			if r.Stream != nil {
				r.Stream = func(text string) { streamed = text }
			}
			got, err := client.Chat(t.Context(), r)
			ids := map[string]bool{"": true}
			for i, call := range got.Calls {
				ids[call.ID], got.Calls[i].ID = true, ""
			}
			if err != nil || got.Content != want.Text || !reflect.DeepEqual(got.Calls, want.Calls) || len(ids) != 1+len(want.Calls) || r.Stream != nil && streamed != want.Text {
				t.Fatalf("got %+v, streamed as %q: %v", got, streamed, err)
			}
		})
	})
}

func TestAnUnfinishedAnswerHoldsNoCall(t *testing.T) {
	eachWay(t, func(t *testing.T, server *llmtest.Server, client *llm.Client, r llm.Request) {
		whole := llmtest.Call("tap", `{"x":1}`)
		cut, long := whole, whole
		cut.Cut, long.Long = true, true
		for _, c := range []struct {
			script       []llmtest.Reply
			err          error
			calls, asked int
		}{
			{[]llmtest.Reply{cut}, llm.ErrBroken, 0, 3},
			{[]llmtest.Reply{long}, llm.ErrCutOff, 0, 1},
			{[]llmtest.Reply{cut, {Status: 429}, whole}, nil, 1, 3},
		} {
			server.Script(c.script...)
			before := len(server.Chats())
			got, err := client.Chat(t.Context(), r)
			if asked := len(server.Chats()) - before; !errors.Is(err, c.err) || len(got.Calls) != c.calls || asked != c.asked {
				t.Errorf("%+v: got %+v after %d requests: %v", c.script, got, asked, err)
			}
		}
	})
}

func TestAllThatIsSentIsMasked(t *testing.T) {
	eachWay(t, func(t *testing.T, server *llmtest.Server, client *llm.Client, r llm.Request) {
		r.Messages = []llm.Message{
			{Role: llm.System, Content: "hunter2"},
			{Role: llm.User, Content: "hunter2"},
			{Role: llm.Assistant, Content: "hunter2", Calls: []llm.Call{{ID: "hunter2", Name: "hunter2", Arguments: `{"a":"hunter2"}`}}},
			{Role: llm.Result, CallID: "hunter2", Tool: "hunter2", Content: "hunter2"},
		}
		for _, mask := range []func(string) string{strings.NewReplacer("hunter2", "*").Replace, nil} {
			client.Mask = mask
			_, err := client.Chat(t.Context(), r)
			chats := server.Chats()
			if sent := chats[len(chats)-1].Body; err != nil || strings.Contains(sent, "hunter2") != (mask == nil) {
				t.Errorf("sent %s: %v", sent, err)
			}
		}
	})
}

func TestPicturesHeadersAndExtra(t *testing.T) {
	eachWay(t, func(t *testing.T, server *llmtest.Server, client *llm.Client, r llm.Request) {
		picture := []llm.Image{{Type: "image/png", Data: []byte("png")}}
		r.Messages = []llm.Message{
			{Role: llm.User, Content: "look", Images: picture},
			{Role: llm.Assistant, Calls: []llm.Call{{ID: "1", Name: "tap", Arguments: `{"x":`}, {ID: "2", Name: "tap"}}},
			{Role: llm.Result, CallID: "1", Images: picture},
			{Role: llm.Result, CallID: "2"},
		}
		client.Headers = map[string]string{"X-Team": "qa"}
		client.Extra = map[string]any{"options": map[string]any{"seed": 7}, "think": nil, "messages": nil}
		if _, err := client.Chat(t.Context(), r); err != nil {
			t.Fatal(err)
		}
		chat, pictures := server.Chats()[0], ""
		for _, m := range chat.Messages {
			for _, image := range m.Images {
				pictures += string(image.Data)
			}
		}
		if pictures != "pngpng" || chat.Header.Get("X-Team") != "qa" || !strings.Contains(chat.Body, `"seed":7`) || !strings.Contains(chat.Body, `"temperature"`) || strings.Contains(chat.Body, `"think"`) {
			t.Errorf("sent %s with %v", chat.Body, chat.Header)
		}
	})
}

// canned answers each request with the same bytes, without a network.
type canned struct {
	status int
	header http.Header
	body   string
}

func (c canned) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: c.status, Header: c.header, Body: io.NopCloser(strings.NewReader(c.body))}, nil
}

func streamed(t *testing.T, provider, body string) (llm.Message, error) {
	client := llm.Client{Provider: provider, BaseURL: "http://model.invalid", Transport: canned{200, http.Header{"Content-Type": {"text/event-stream"}}, body}}
	return client.Chat(t.Context(), llm.Request{Messages: ask, Stream: func(string) {}})
}

const (
	openAICall = `data: {"choices":[{"delta":{"tool_calls":[{"index":0,"id":"a","function":{"name":"tap","arguments":"{}"}}]}}]}` + "\r\n\r\n"
	openAIEnd  = `data:{"choices":[{"delta":{},"finish_reason":"tool_calls"}]}` + "\n\n"
	ollamaCall = `{"message":{"role":"assistant","tool_calls":[{"function":{"name":"tap","arguments":{}}}]},"done":false}` + "\n"
	ollamaEnd  = `{"message":{"role":"assistant"},"done":true}`
)

func TestOddStreams(t *testing.T) {
	for _, c := range []struct {
		provider, body string
		calls          int
		problem        string
	}{
		{llm.OpenAI, ": ping\n\n" + `data: {"choices":[]}` + "\n\n" + openAICall + openAIEnd, 1, ""},
		{llm.OpenAI, openAICall + strings.Replace(openAICall, `"a"`, `"b"`, 1) + openAIEnd, 2, ""},
		{llm.OpenAI, openAICall + "data: [DONE]\n\n", 0, "broke off"},
		{llm.OpenAI, openAICall + `data: {"error":{"message":"out of memory"}}` + "\n\n" + openAIEnd, 0, "out of memory"},
		{llm.OpenAI, openAICall + "data: <html>\n\n" + openAIEnd, 0, "does not answer as"},
		{llm.OpenAI, "data: " + strings.Repeat("x", 5<<20), 0, "the limit is"},
		{llm.Ollama, ollamaCall + `{"error":"the runner died"}`, 0, "the runner died"},
		{llm.Ollama, strings.Repeat(ollamaCall, 129) + ollamaEnd, 0, "128 tool calls"},
	} {
		got, err := streamed(t, c.provider, c.body)
		if len(got.Calls) != c.calls || (err == nil) != (c.problem == "") || err != nil && !strings.Contains(err.Error(), c.problem) {
			t.Errorf("%.200s: got %+v, %v", c.body, got, err)
		}
	}
}

func TestAStreamCutAtAnyByteIsNoAnswer(t *testing.T) {
	for provider, body := range map[string]string{llm.Ollama: ollamaCall + ollamaEnd, llm.OpenAI: openAICall + strings.TrimSpace(openAIEnd)} {
		for n := range len(body) + 1 {
			if got, err := streamed(t, provider, body[:n]); (err == nil) != (n == len(body)) || (len(got.Calls) == 1) != (err == nil) {
				t.Errorf("%q: got %+v, %v", body[:n], got, err)
			}
		}
	}
}

func FuzzStream(f *testing.F) {
	f.Add(ollamaCall + ollamaEnd)
	f.Add(openAICall + openAIEnd)
	f.Fuzz(func(t *testing.T, body string) {
		llm.WrittenCall(body, tools)
		for _, provider := range []string{llm.Ollama, llm.OpenAI} {
			if got, err := streamed(t, provider, body); err != nil && len(got.Calls) > 0 {
				t.Errorf("calls came with %v", err)
			}
		}
	})
}

func TestALongPauseIsNotWaitedFor(t *testing.T) {
	for _, after := range []string{"3600", time.Now().Add(2 * time.Hour).UTC().Format(http.TimeFormat)} {
		client := llm.Client{Provider: llm.OpenAI, BaseURL: "http://model.invalid", Transport: canned{429, http.Header{"Retry-After": {after}}, ""}}
		if _, err := client.Chat(t.Context(), llm.Request{}); err == nil || !strings.Contains(err.Error(), "asks for a pause of") {
			t.Errorf("%s: got %v", after, err)
		}
	}
}

func TestAServerThatIsDown(t *testing.T) {
	server := httptest.NewServer(nil)
	server.Close()
	client := llm.Client{Provider: llm.Ollama, BaseURL: strings.Replace(server.URL, "//", "//me:hunter2@", 1)}
	if _, err := client.Models(t.Context()); err == nil || !strings.Contains(err.Error(), "start it, or correct base_url") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestWrittenCall(t *testing.T) {
	for text, want := range map[string]bool{
		`{"name":"tap","arguments":{"x":5,"y":9}}`:               true,
		"Sure:\n```json\n{\"tool\": \"tap\", \"x\": 1}\n```":     true,
		`{"name": "click", "parameters": {}}`:                    true,
		`<tool_call>[]</tool_call>`:                              true,
		`[TOOL_CALLS]tap`:                                        true,
		"I will do it.\n`tap(x=1, y=2)`":                         true,
		`tap {"x": 1}`:                                           true,
		`I used tap(x=1) and it worked.`:                         false,
		`The Android is {"name": "qa-1", "state": "booted"}.`:    false,
		"Running (2)\nStopped (1)\nYou can tap the Save button.": false,
	} {
		if got := llm.WrittenCall(text, tools); (got != "") != want || !strings.Contains(text, got) {
			t.Errorf("%s: got %q", text, got)
		}
	}
}
