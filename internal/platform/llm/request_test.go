package llm_test

import (
	"encoding/json"
	"errors"
	"net/http"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/internal/platform/llm"
	"github.com/superfarm/superfarm/internal/platform/llm/llmtest"
)

var hello = []llm.Message{{Role: llm.User, Content: "Hello"}}

func TestAnAnswerHasTheServersCountOfInputTokens(t *testing.T) {
	server := llmtest.Start(t)
	for _, provider := range []string{llm.Ollama, llm.OpenAI} {
		for _, stream := range []func(string){nil, func(string) {}} {
			for _, count := range []int{612, 0} {
				server.Script(llmtest.Reply{Text: "Hi", Tokens: count})
				c := llm.Client{Provider: provider, BaseURL: server.URL}
				got, err := c.Chat(t.Context(), llm.Request{Messages: hello, Stream: stream})
				if err != nil || got.Content != "Hi" || got.InputTokens != count {
					t.Errorf("%s, streamed %v: %+v, %v; want %d", provider, stream != nil, got, err, count)
				}
			}
		}
	}
	if n := (llm.Request{Messages: hello, Tools: []llm.Tool{{Name: "ab", Parameters: []byte("{}")}}}).Tokens(); n != 5 {
		t.Errorf("the estimate is %d", n)
	}
}

func TestAServerThatRefusesToCountIsAskedWithout(t *testing.T) {
	server := llmtest.Start(t)
	server.Answer(func(c llmtest.Chat) llmtest.Reply {
		if strings.Contains(c.Body, "stream_options") {
			return llmtest.Reply{Status: http.StatusUnprocessableEntity, Text: "stream_options: Extra inputs are not permitted"}
		}
		return llmtest.Say("Hi")
	})
	c := llm.Client{Provider: llm.OpenAI, BaseURL: server.URL}
	if got, err := c.Chat(t.Context(), llm.Request{Messages: hello, Stream: func(string) {}}); err != nil || got.Content != "Hi" || len(server.Chats()) != 2 {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestASchemaAndToolsAreMaskedAndKeepTheirOrder(t *testing.T) {
	const secret = `hun"ter<2`
	quoted, _ := json.Marshal("tap " + secret)
	schema := json.RawMessage(`{"z":{"enum":[` + string(quoted) + `]},"a":1}`)
	request := llm.Request{Messages: hello, Schema: schema, Tools: []llm.Tool{{Name: "act", Description: secret, Parameters: schema}}}
	server := llmtest.Start(t)
	for _, provider := range []string{llm.Ollama, llm.OpenAI} {
		for want, mask := range map[int]func(string) string{0: nil, 2: strings.NewReplacer(secret, "•••").Replace} {
			c := llm.Client{Provider: provider, BaseURL: server.URL, Mask: mask}
			if _, err := c.Chat(t.Context(), request); err != nil {
				t.Fatal(err)
			}
			chats := server.Chats()
			body := chats[len(chats)-1].Body
			if strings.Count(body, `{"z":{"enum":["tap •••"]},"a":1}`) != want || strings.Contains(body, "hun") != (mask == nil) {
				t.Errorf("%s: %s", provider, body)
			}
		}
	}
}

func TestARefusalOfASchemaIsToldFromOthers(t *testing.T) {
	server := llmtest.Start(t)
	c := llm.Client{Provider: llm.OpenAI, BaseURL: server.URL}
	for said, want := range map[string]bool{"This response_format type is unavailable now": true, "messages must not be empty": false} {
		server.Script(llmtest.Reply{Status: http.StatusBadRequest, Text: said})
		if _, err := c.Chat(t.Context(), llm.Request{Messages: hello, Schema: []byte("{}")}); errors.Is(err, llm.ErrNoSchema) != want || !strings.Contains(err.Error(), said) {
			t.Errorf("%s: %v", said, err)
		}
	}
}
