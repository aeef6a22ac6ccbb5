package llm

import (
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const key = "sk-test-0123456789"

var hello = Request{Messages: []Message{{Role: User, Content: "hello"}}, Schema: json.RawMessage(`{"type":"object"}`), MaxTokens: 9}

func serve(t *testing.T, provider string, h http.HandlerFunc) *Client {
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return &Client{Provider: provider, BaseURL: server.URL, Model: "m", Headers: map[string]string{"Authorization": "Bearer " + key}, Mask: strings.NewReplacer(key, "***").Replace, Timeout: time.Minute, Context: 4096}
}

func reply(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func TestDialects(t *testing.T) {
	const choices = `{"choices":[{"message":{"role":"assistant","content":"hi"},"finish_reason":"stop"}],"data":[{"id":"m"}]}`
	openAISends := []string{`"response_format":{"json_schema":{"name":"answer","schema":{"type":"object"},"strict":true},"type":"json_schema"}`}
	for _, c := range []struct {
		provider, base, answer string
		paths, sends           []string
	}{
		{
			Ollama, "/", `{"message":{"role":"assistant","content":"hi"},"done_reason":"stop","models":[{"name":"m"}]}`,
			[]string{"POST /api/chat", "GET /api/tags"},
			[]string{`"format":{"type":"object"}`, `"num_ctx":4096`, `"stream":false`, `"truncate":false`},
		},
		{OpenAI, "", choices, []string{"POST /v1/chat/completions", "GET /v1/models"}, openAISends},
		{OpenAI, "/openai/v2/", choices, []string{"POST /openai/v2/chat/completions", "GET /openai/v2/models"}, openAISends},
	} {
		var paths []string
		var sent string
		client := serve(t, c.provider, func(w http.ResponseWriter, r *http.Request) {
			body, _ := io.ReadAll(r.Body)
			paths, sent = append(paths, r.Method+" "+r.RequestURI), sent+string(body)
			if r.Header.Get("Authorization") == "Bearer "+key {
				_, _ = io.WriteString(w, c.answer)
			}
		})
		client.BaseURL += c.base
		message, err := client.Chat(t.Context(), hello)
		models, listErr := client.Models(t.Context())
		if err != nil || listErr != nil || message.Content != "hi" || !slices.Equal(models, []string{"m"}) || !slices.Equal(paths, c.paths) {
			t.Errorf("%s: got %v and %v by %v: %v, %v", c.provider, message, models, paths, err, listErr)
		}
		if strings.Contains(sent, key) || slices.ContainsFunc(c.sends, func(part string) bool { return !strings.Contains(sent, part) }) {
			t.Errorf("%s sent %s", c.provider, sent)
		}
	}
}

func TestFailures(t *testing.T) {
	for _, c := range []struct {
		provider   string
		status     int
		body, want string
		calls      int32
	}{
		{Ollama, 404, `{"error":"model 'm' not found"}`, "not found; check model and base_url", 1},
		{Ollama, 400, `{"error":"the input exceeds the context length"}`, "num_ctx is 4096", 1},
		{Ollama, 400, `{"error":"library/m does not support tools"}`, "choose a model that can call tools", 1},
		{OpenAI, 500, `{"error":{"message":"image input is not supported"}}`, "can read pictures", 1},
		{OpenAI, 404, `404 page not found`, "check provider and base_url", 1},
		{Ollama, 503, `{"error":"busy"}`, "503: busy", 1 + maxRetries},
		{Ollama, 200, `<html>`, "does not answer as ollama does", 1},
		{Ollama, 200, `{"choices":[]}`, "does not answer as ollama does", 1},
		{Ollama, 200, `{"done_reason":"length"}`, ErrCutOff.Error(), 1},
		{Ollama, 200, strings.Repeat(" ", maxAnswer+1), "the limit is", 1},
		{OpenAI, 200, `{}`, "does not answer as openai does", 1},
		{OpenAI, 401, `{"error":{"message":"bad key ` + key + `"}}`, "api_key_secret", 1},
		{OpenAI, 500, `{"error":{"message":"a\u001b[2Jb ` + key + `"}}`, "a [2Jb ***", 1},
		{OpenAI, 429, `{"error":{"message":"slow down"}}`, "slow down", 1 + maxRetries},
		{OpenAI, 429, `{"error":{"message":"pay up","code":"insufficient_quota"}}`, "pay up", 1},
		{"none", 200, ``, "no provider", 0},
	} {
		var calls atomic.Int32
		_, err := serve(t, c.provider, func(w http.ResponseWriter, r *http.Request) {
			calls.Add(1)
			reply(c.status, c.body)(w, r)
		}).Chat(t.Context(), hello)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), key) || calls.Load() != c.calls {
			t.Errorf("%d %.40s: got %v after %d calls", c.status, c.body, err, calls.Load())
		}
	}
}

func TestARedirectIsNotFollowed(t *testing.T) {
	var reached atomic.Bool
	other := serve(t, Ollama, func(http.ResponseWriter, *http.Request) { reached.Store(true) })
	client := serve(t, Ollama, http.RedirectHandler(other.BaseURL, http.StatusTemporaryRedirect).ServeHTTP)
	if _, err := client.Chat(t.Context(), hello); err == nil || !strings.Contains(err.Error(), "redirect") || reached.Load() {
		t.Errorf("got %v; followed: %t", err, reached.Load())
	}
	resp, err := http.Get(client.BaseURL)
	if err == nil {
		err = resp.Body.Close()
	}
	if err != nil || !reached.Load() {
		t.Errorf("the control was not redirected: %v", err)
	}
}

func TestASilentServerTimesOut(t *testing.T) {
	client := serve(t, Ollama, func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	})
	client.Timeout = 20 * time.Millisecond
	if _, err := client.Chat(t.Context(), hello); err == nil || errors.Is(err, ErrCutOff) || !strings.Contains(err.Error(), "no answer in 20ms") {
		t.Errorf("got %v", err)
	}
}
