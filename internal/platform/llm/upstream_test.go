package llm_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/internal/platform/llm"
)

// exchange is a server that answers by a function of the request's body.
type exchange func(body string) (status int, answer string)

func (e exchange) RoundTrip(r *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(r.Body)
	status, answer := e(string(body))
	header := http.Header{"Retry-After": {"0"}, "X-Request-Id": {"req_1"}}
	if strings.HasPrefix(answer, "data:") {
		header.Set("Content-Type", "text/event-stream")
	}
	return &http.Response{StatusCode: status, Header: header, Body: io.NopCloser(strings.NewReader(answer))}, nil
}

func clientOf(provider string, e exchange) *llm.Client {
	return &llm.Client{Provider: provider, BaseURL: "http://model.invalid", Model: "m", Transport: e, MaxTokens: 100, Context: 4000}
}

const (
	openAIHi = `{"choices":[{"message":{"role":"assistant","content":"Hi","refusal":null},"finish_reason":"stop"}]}`
	ollamaHi = `{"message":{"role":"assistant","content":"Hi"},"done":true,"done_reason":"stop"}`
	noEffort = `{"error":{"message":"Function tools with reasoning_effort are not supported for m in /v1/chat/completions. ` +
		`To use function tools, use /v1/responses or set reasoning_effort to 'none'.","param":"reasoning_effort"}}`
)

var withATool = llm.Request{Messages: hello, Tools: []llm.Tool{{Name: "tap", Parameters: []byte(`{"type":"object","properties":{}}`)}}}

func TestOpenAIsOwnRefusalsAreMet(t *testing.T) {
	var shown string
	for name, c := range map[string]struct {
		request llm.Request
		refuses func(body string) bool
		refusal string
	}{
		"tools need no reasoning": {withATool, func(body string) bool { return !strings.Contains(body, `"reasoning_effort":"none"`) }, noEffort},
		"no stream": {
			llm.Request{Messages: hello, Stream: func(text string) { shown = text }},
			func(body string) bool { return strings.Contains(body, "stream") },
			`{"error":{"message":"Your organization must be verified to stream this model.","param":"stream","code":"unsupported_value"}}`,
		},
		"a quotation mark in an enum": {
			llm.Request{Messages: hello, Schema: []byte(`{"enum":["tap \"Save\""]}`)},
			func(body string) bool { return strings.Contains(body, `"strict":true`) },
			`{"error":{"message":"Invalid schema for response_format 'answer': \" is not allowed in string literals for structured outputs (strict=true)."}}`,
		},
	} {
		asked, relents := 0, true
		client := clientOf(llm.OpenAI, func(body string) (int, string) {
			if asked++; c.refuses(body) || !relents {
				return http.StatusBadRequest, c.refusal
			}
			return http.StatusOK, openAIHi
		})
		for range 2 {
			if got, err := client.Chat(t.Context(), c.request); err != nil || got.Content != "Hi" {
				t.Errorf("%s: %+v, %v", name, got, err)
			}
		}
		relents = false
		if _, err := client.Chat(t.Context(), c.request); err == nil || asked != 4 {
			t.Errorf("%s: asked %d times in three chats, and a refusal that stays gave %v", name, asked, err)
		}
	}
	if shown != "Hi" {
		t.Errorf("with no stream, %q was shown", shown)
	}
}

func TestTwoChatsMayLearnTheSameRefusal(t *testing.T) {
	var client *llm.Client
	overlap := true
	client = clientOf(llm.OpenAI, func(body string) (int, string) {
		if !strings.Contains(body, "temperature") {
			return http.StatusOK, openAIHi
		}
		if overlap {
			overlap = false
			if _, err := client.Chat(t.Context(), withATool); err != nil {
				t.Error(err)
			}
		}
		return http.StatusBadRequest, `{"error":{"message":"Unsupported value: 'temperature' does not support 0 with this model."}}`
	})
	if _, err := client.Chat(t.Context(), withATool); err != nil {
		t.Error(err)
	}
}

func TestReasoningGetsRoomOfItsOwn(t *testing.T) {
	const usage = `"usage":{"prompt_tokens":9,"completion_tokens_details":{"reasoning_tokens":100}}`
	for name, c := range map[string]struct {
		provider, whole string
		status          int
		cut             string
		reasons         bool
	}{
		"counted":           {llm.OpenAI, openAIHi, 200, `{"choices":[{"message":{"content":""},"finish_reason":"length"}],` + usage + `}`, true},
		"streamed":          {llm.OpenAI, openAIHi, 200, `data: {"choices":[{"delta":{},"finish_reason":"length"}]}` + "\n\n" + `data: {"choices":[],` + usage + "}\n\n", true},
		"refused":           {llm.OpenAI, openAIHi, 400, `{"error":{"message":"Could not finish the message because max_tokens or model output limit was reached."}}`, true},
		"on Ollama":         {llm.Ollama, ollamaHi, 200, `{"message":{"role":"assistant","thinking":"Hm"},"done":true,"done_reason":"length"}`, true},
		"only too long":     {llm.OpenAI, openAIHi, 200, `{"choices":[{"message":{"content":"Hi"},"finish_reason":"length"}]}`, false},
		"it repeats itself": {llm.Ollama, ollamaHi, 200, `{"message":{"role":"assistant","content":"Hi Hi Hi"},"done":false}`, false},
	} {
		asked := 0
		client := clientOf(c.provider, func(body string) (int, string) {
			if asked++; strings.Contains(body, ":2100") {
				return http.StatusOK, c.whole
			}
			return c.status, c.cut
		})
		for range 2 {
			if _, err := client.Chat(t.Context(), llm.Request{Messages: hello}); c.reasons && err != nil || !c.reasons && !errors.Is(err, llm.ErrCutOff) {
				t.Errorf("%s: %v", name, err)
			}
		}
		if want := map[bool]int{true: 3, false: 2}[c.reasons]; asked != want {
			t.Errorf("%s: asked %d times, want %d", name, asked, want)
		}
	}
}

func TestRoomForReasoningStaysWithinTheContext(t *testing.T) {
	// The context is 4,000 tokens and the limit 100. Each case is two chats.
	for name, c := range map[string]struct {
		estimate, counted int
		limits            []int
	}{
		"estimated":       {3000, 0, []int{100, 1000, 1000}},
		"counted":         {3000, 2500, []int{100, 1500, 1000, 1500}},
		"no room is left": {3950, 0, []int{100, 100}},
	} {
		var limits []int
		client := clientOf(llm.OpenAI, func(body string) (int, string) {
			var sent struct {
				Limit int `json:"max_completion_tokens"`
			}
			if err := json.Unmarshal([]byte(body), &sent); err != nil {
				t.Error(err)
			}
			limits = append(limits, sent.Limit)
			return http.StatusOK, fmt.Sprintf(`{"choices":[{"message":{"content":""},"finish_reason":"length"}],`+
				`"usage":{"prompt_tokens":%d,"completion_tokens_details":{"reasoning_tokens":100}}}`, c.counted)
		})
		long := llm.Request{Messages: []llm.Message{{Role: llm.User, Content: strings.Repeat("ab", c.estimate-llm.FrameTokens)}}}
		for range 2 {
			if _, err := client.Chat(t.Context(), long); !errors.Is(err, llm.ErrCutOff) {
				t.Errorf("%s: %v", name, err)
			}
		}
		if !slices.Equal(limits, c.limits) {
			t.Errorf("%s: the limits were %v, want %v", name, limits, c.limits)
		}
	}
}

func TestHostedFailuresNameTheirFix(t *testing.T) {
	for _, c := range []struct {
		provider     string
		status       int
		answer, want string
	}{
		{llm.OpenAI, 200, `{"choices":[{"message":{"content":null,"refusal":"I cannot help."},"finish_reason":"stop"}]}`, "declined: I cannot help."},
		{llm.OpenAI, 200, events("stop", `{"refusal":"I cannot"}`, `{"refusal":" help."}`), "declined: I cannot help."},
		{llm.OpenAI, 500, `{"error":{"message":"The server had an error.","type":"server_error"}}`, "tried 3 times"},
		{llm.OpenAI, 403, `{"error":{"message":"No access.","code":"model_not_found"}}`, "may not use this model"},
		{llm.OpenAI, 400, noEffort, "take reasoning_effort out"},
		{llm.Ollama, 401, `{"error":"unauthorized","signin_url":"https://signin.invalid"}`, "ollama signin"},
	} {
		client := clientOf(c.provider, func(string) (int, string) { return c.status, c.answer })
		client.Extra = map[string]any{"reasoning_effort": "high"}
		if _, err := client.Chat(t.Context(), withATool); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %q", err, c.want)
		}
	}
}

func TestOllamasThinking(t *testing.T) {
	var sent string
	client := clientOf(llm.Ollama, func(body string) (int, string) {
		sent = body
		return http.StatusOK, `{"message":{"role":"assistant","content":"Hi","thinking":"Hm"},"done":true}`
	})
	reply := hello[0]
	for _, c := range [][2]string{{"qwen3", `"think":false`}, {"gpt-oss:20b", `"think":"low"`}, {"qwen3", `"thinking":"Hm"`}} {
		var err error
		client.Model = c[0]
		if reply, err = client.Chat(t.Context(), llm.Request{Messages: []llm.Message{reply}}); err != nil || !strings.Contains(sent, c[1]) {
			t.Errorf("%s: sent %s: %v", c[0], sent, err)
		}
	}
}

func TestOllamasNames(t *testing.T) {
	for model, want := range map[string]bool{"Qwen3": true, "glm-5:cloud": true, "gpt-oss:120b-cloud": true, "my-cloud": false, "qwen3:8b": false} {
		if err := (&llm.Client{Provider: llm.Ollama, Model: model}).Among([]string{"qwen3:latest"}); (err == nil) != want {
			t.Errorf("%s: %v", model, err)
		}
	}
}
