package llm_test

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/internal/platform/llm"
)

// events is a stream of these deltas, with a keep-alive between them and the usage after its end.
func events(reason string, deltas ...string) (body string) {
	for _, delta := range deltas {
		body += `data: {"choices":[{"delta":` + delta + `,"finish_reason":null}],"usage":null}` + "\n\n: keep-alive\n\n"
	}
	return body + `data: {"choices":[{"delta":{},"finish_reason":"` + reason + `"}]}` + "\n\n" + `data: {"choices":[],"usage":{}}` + "\n\ndata: [DONE]\n\n"
}

func callPart(fields, name, arguments string) string {
	function, _ := json.Marshal(map[string]string{"name": name, "arguments": arguments})
	return `{"tool_calls":[{` + fields + `"function":` + string(function) + `}]}`
}

func TestPartsFindTheirCall(t *testing.T) {
	const first, second = `"index":0,"id":"a",`, `"index":1,"id":"b",`
	for _, c := range []struct {
		what, want string
		parts      []string
	}{
		{"interleaved", "tap{1}key{2}", []string{callPart(first, "tap", "{"), callPart(second, "key", "{"), callPart(`"index":0,`, "", "1}"), callPart(`"index":1,`, "", "2}")}},
		{"no index", "tap{1}", []string{callPart(`"id":"a",`, "tap", ""), callPart("", "", "{1}")}},
		{"no index, two calls", "tap{}tap{}", []string{callPart(`"id":"a",`, "tap", "{}"), callPart(`"id":"b",`, "tap", "{}")}},
		{"a new id each time", "tap{1}", []string{callPart(first, "tap", ""), callPart(`"index":0,"id":"b",`, "", "{1}")}},
		{"the name each time", "tap{}", []string{callPart(first, "tap", "{"), callPart(first, "tap", "}"), callPart(first, "tap", "")}},
		{"one index and no id", "tap{}tap{}", []string{callPart(`"index":0,`, "tap", "{}"), callPart(`"index":0,`, "tap", "{}")}},
	} {
		reply, err := streamed(t, llm.OpenAI, events("tool_calls", c.parts...))
		var calls []string
		for _, call := range reply.Calls {
			calls = append(calls, call.Name+call.Arguments)
		}
		got := strings.Join(calls, "")
		if err != nil || got != c.want || len(reply.Calls) != strings.Count(got, "{") {
			t.Errorf("%s: got %+v, %v", c.what, reply.Calls, err)
		}
	}
}

func TestAnAnswerThatTheServerStoppedHoldsNoCall(t *testing.T) {
	for _, reason := range []string{"stop", "error", "content_filter", "model_length", "insufficient_system_resource"} {
		got, err := streamed(t, llm.OpenAI, events(reason, callPart(`"index":0,`, "tap", "")))
		if whole := reason == "stop"; (err == nil) != whole || (len(got.Calls) == 1) != whole {
			t.Errorf("%s: got %+v, %v", reason, got, err)
		}
	}
}

func TestThinkingIsNoPartOfTheAnswer(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		c := rapid.SampledFrom([][2]string{
			{"\n<think>tap(x=1)\n</think>\n\nHi <think>", "Hi <think>"}, {"<think>on and on", ""}, {" <th", " <th"}, {"<thin> </think>", "<thin> </think>"},
		}).Draw(t, "text")
		deltas := []string{`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]}]}`}
		for rest := c[0]; rest != ""; {
			n := rapid.IntRange(1, len(rest)).Draw(t, "n")
			text, _ := json.Marshal(rest[:n])
			deltas, rest = append(deltas, `{"content":`+rapid.SampledFrom([]string{string(text), `[{"type":"text","text":` + string(text) + `}]`}).Draw(t, "form")+`}`), rest[n:]
		}
		client := llm.Client{Provider: llm.OpenAI, BaseURL: "http://model.invalid", Transport: canned{200, http.Header{"Content-Type": {"text/event-stream"}}, events("stop", deltas...)}}
		shown := ""
		got, err := client.Chat(t.Context(), llm.Request{Stream: func(text string) {
			if len(text) <= len(shown) || !strings.HasPrefix(c[1], text) {
				t.Fatalf("streamed %q after %q", text, shown)
			}
			shown = text
		}})
		if err != nil || got.Content != c[1] || shown != c[1] {
			t.Fatalf("got %q, streamed as %q: %v", got.Content, shown, err)
		}
	})
}

// picky refuses each request that has the text, and otherwise answers with the deltas.
func picky(t *testing.T, text string, status int, refusal string, deltas ...string) (*llm.Client, *[]string) {
	var sent []string
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if sent = append(sent, string(body)); strings.Contains(string(body), text) {
			http.Error(w, refusal, status)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, events("stop", deltas...))
	}))
	t.Cleanup(server.Close)
	return &llm.Client{Provider: llm.OpenAI, BaseURL: server.URL, MaxTokens: 9}, &sent
}

func TestARefusedFieldIsNotSentAgain(t *testing.T) {
	const mistral = `{"object":"error","message":{"detail":[{"type":"extra_forbidden","loc":["body","max_completion_tokens"],"msg":"Extra inputs are not permitted"}]}}`
	for _, c := range []struct {
		text       string
		status     int
		refusal    string
		asked      int // for two chats
		last, fail string
	}{
		{"temperature", 400, `{"error":{"message":"Unsupported value: 'temperature' does not support 0.1 with this model."}}`, 3, `"max_completion_tokens":9`, ""},
		{"max_completion_tokens", 422, mistral, 3, `"max_tokens":9`, ""},
		{"model", 422, mistral, 3, `"max_tokens":9`, "not permitted: [body max_completion_tokens]"},
		{"model", 400, `[{"error":{"message":"max_completion_tokens is too large"}}]`, 2, `"max_completion_tokens":9`, "is too large"},
	} {
		client, sent := picky(t, c.text, c.status, c.refusal)
		_, first := client.Chat(t.Context(), llm.Request{Messages: ask})
		_, second := client.Chat(t.Context(), llm.Request{Messages: ask})
		err := errors.Join(first, second)
		if len(*sent) != c.asked || !strings.Contains((*sent)[c.asked-1], c.last) || (err == nil) != (c.fail == "") || err != nil && !strings.Contains(err.Error(), c.fail) {
			t.Errorf("%s: sent %s: %v", c.refusal, *sent, err)
		}
	}
}

func TestWhatAServerAttachedGoesBack(t *testing.T) {
	const signature = `"extra_content":{"google":{"thought_signature":"c2ln"}}`
	client, sent := picky(t, "hunter2", 400, "a secret", `{"reasoning_content":"so hunter2"}`, callPart(signature+",", "no such.tool", "{}"))
	client.Mask = strings.NewReplacer("hunter2", "*").Replace
	reply, err := client.Chat(t.Context(), llm.Request{Messages: ask})
	if err == nil {
		_, err = client.Chat(t.Context(), llm.Request{Messages: []llm.Message{reply}})
	}
	for _, want := range []string{signature, `"reasoning_content":"so *"`, `"name":"no_such_tool"`} {
		if err != nil || !strings.Contains((*sent)[1], want) {
			t.Errorf("no %s in %s: %v", want, *sent, err)
		}
	}
	if err := client.Among([]string{"other", "models/" + client.Model}); err != nil {
		t.Error(err)
	}
}
