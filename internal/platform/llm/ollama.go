package llm

import (
	"context"
	"encoding/json"
	"io"
	"regexp"
	"slices"
	"strings"
)

type ollama struct{ *Client }

// inOllamasCloud matches the names that Ollama passes on to its cloud, pulled or not.
var inOllamasCloud = regexp.MustCompile(`(?i):([^:/]*-)?cloud$`)

// think returns the least thinking that the model can do. GPT-OSS cannot do without,
// and if it is told to, gives an empty answer to a schema.
func (o ollama) think() any {
	if strings.Contains(strings.ToLower(o.Model), "gpt-oss") {
		return "low"
	}
	return false
}

func (o ollama) chat(r Request) (string, map[string]any) {
	options := map[string]any{"temperature": o.Temperature, "num_ctx": o.Context}
	if r.MaxTokens > 0 {
		options["num_predict"] = r.MaxTokens
	}
	// Unless told not to, Ollama drops the oldest messages of a long chat in silence.
	body := map[string]any{
		"model": o.Model, "messages": o.messages(r.Messages), "options": options,
		"stream": r.Stream != nil, "think": o.think(), "truncate": false, "shift": false,
	}
	if r.Schema != nil {
		body["format"] = r.Schema
	}
	if len(r.Tools) > 0 {
		body["tools"] = functions(r.Tools)
	}
	return "api/chat", body
}

func (ollama) messages(messages []Message) (wire []any) {
	for _, m := range messages {
		w := struct {
			Role    Role     `json:"role"`
			Content string   `json:"content"`
			Thought string   `json:"thinking,omitempty"`
			Images  [][]byte `json:"images,omitempty"`
			Calls   []any    `json:"tool_calls,omitempty"`
			CallID  string   `json:"tool_call_id,omitempty"`
			Tool    string   `json:"tool_name,omitempty"`
		}{Role: m.Role, Content: m.Content, Thought: m.Thought, CallID: m.CallID, Tool: m.Tool}
		for _, image := range m.Images {
			w.Images = append(w.Images, image.Data)
		}
		for _, call := range m.Calls {
			arguments, _ := call.Object()
			w.Calls = append(w.Calls, map[string]any{"id": call.ID, "function": map[string]any{"name": call.Name, "arguments": arguments}})
		}
		wire = append(wire, w)
	}
	return wire
}

// read takes one JSON value, or a stream of them of which the last says done.
func (o ollama) read(body io.Reader, _ bool, into *draft) error {
	for values := json.NewDecoder(body); ; {
		var chunk struct {
			Message piece
			Done    *bool
			Reason  string `json:"done_reason"`
			Input   int    `json:"prompt_eval_count"`
			Error   json.RawMessage
		}
		if err := o.decode(values, &chunk); err != nil {
			return err
		}
		if said := complaint(chunk.Error); said != "" {
			return o.explain("failed", said)
		}
		done := chunk.Done != nil && *chunk.Done
		if chunk.Message.Role == "" && chunk.Reason == "" && !done {
			return o.foreign()
		}
		into.reason, into.input = chunk.Reason, max(into.input, chunk.Input)
		if chunk.Done != nil && !done && into.text.stream == nil { // it has stopped a model that repeats itself
			into.reason = "length"
		}
		if err := into.add(chunk.Message); err != nil || done || into.text.stream == nil {
			return err
		}
	}
}

// Blind reports whether the server says that the model cannot read pictures. Only
// Ollama says so, and it alone would drop a picture in silence and let the model guess.
func (c *Client) Blind(ctx context.Context) bool {
	var answer struct{ Capabilities []string }
	return c.Provider == Ollama && c.call(ctx, "api/show", map[string]any{"model": c.Model}, func(body io.Reader, _ bool) error {
		return c.decode(json.NewDecoder(body), &answer)
	}) == nil && len(answer.Capabilities) > 0 && !slices.Contains(answer.Capabilities, "vision")
}

func (o ollama) models(ctx context.Context) (names []string, err error) {
	var answer struct{ Models []struct{ Name string } }
	err = o.get(ctx, "api/tags", &answer)
	for _, m := range answer.Models {
		names = append(names, m.Name)
	}
	return names, err
}
