package llm

import (
	"context"
	"net/url"
	"strings"
)

type openAI struct{ *Client }

// path adds the usual /v1 to an address that has no path of its own.
func (o openAI) path(route string) string {
	if u, err := url.Parse(o.BaseURL); err == nil && strings.Trim(u.Path, "/") == "" {
		return "v1/" + route
	}
	return route
}

func (o openAI) chat(ctx context.Context, r Request) (Message, error) {
	body := map[string]any{"model": o.Model, "messages": r.Messages, "temperature": o.Temperature}
	if r.MaxTokens > 0 {
		body["max_completion_tokens"] = r.MaxTokens
	}
	if r.Schema != nil {
		body["response_format"] = map[string]any{
			"type": "json_schema", "json_schema": map[string]any{"name": "answer", "strict": true, "schema": r.Schema},
		}
	}
	var answer struct {
		Choices []struct {
			Message Message
			Reason  string `json:"finish_reason"`
		}
	}
	if err := o.call(ctx, o.path("chat/completions"), body, &answer); err != nil {
		return Message{}, err
	}
	switch {
	case len(answer.Choices) == 0:
		return Message{}, o.foreign()
	case answer.Choices[0].Reason == "length":
		return Message{}, ErrCutOff
	}
	return answer.Choices[0].Message, nil
}

func (o openAI) models(ctx context.Context) (names []string, err error) {
	var answer struct{ Data []struct{ ID string } }
	err = o.call(ctx, o.path("models"), nil, &answer)
	for _, m := range answer.Data {
		names = append(names, m.ID)
	}
	return names, err
}
