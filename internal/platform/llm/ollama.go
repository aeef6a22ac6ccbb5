package llm

import "context"

type ollama struct{ *Client }

func (o ollama) chat(ctx context.Context, r Request) (Message, error) {
	options := map[string]any{"temperature": o.Temperature, "num_ctx": o.Context}
	if r.MaxTokens > 0 {
		options["num_predict"] = r.MaxTokens
	}
	// Unless told not to, Ollama drops the oldest messages of a long chat in silence.
	body := map[string]any{
		"model": o.Model, "messages": r.Messages, "options": options,
		"stream": false, "think": false, "truncate": false, "shift": false,
	}
	if r.Schema != nil {
		body["format"] = r.Schema
	}
	var answer struct {
		Message Message
		Reason  string `json:"done_reason"`
	}
	if err := o.call(ctx, "api/chat", body, &answer); err != nil {
		return Message{}, err
	}
	switch {
	case answer.Reason == "length":
		return Message{}, ErrCutOff
	case answer.Message.Role == "":
		return Message{}, o.foreign()
	}
	return answer.Message, nil
}

func (o ollama) models(ctx context.Context) (names []string, err error) {
	var answer struct{ Models []struct{ Name string } }
	err = o.call(ctx, "api/tags", nil, &answer)
	for _, m := range answer.Models {
		names = append(names, m.Name)
	}
	return names, err
}
