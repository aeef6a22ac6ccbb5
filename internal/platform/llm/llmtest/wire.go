package llmtest

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/internal/platform/llm"
)

type object = map[string]any

type wireMessage struct {
	Role    llm.Role
	Content json.RawMessage
	Images  [][]byte
	CallID  string `json:"tool_call_id"`
	Calls   []struct {
		ID       string
		Function struct {
			Name      string
			Arguments json.RawMessage
		}
	} `json:"tool_calls"`
}

func parse(provider string, body []byte) (Chat, error) {
	var wire struct {
		Stream  bool
		Options struct {
			Usage bool `json:"include_usage"`
		} `json:"stream_options"`
		Messages []wireMessage
		Tools    []struct{ Function llm.Tool }
	}
	if err := json.Unmarshal(body, &wire); err != nil {
		return Chat{}, err
	}
	chat := Chat{Provider: provider, Body: string(body), Stream: wire.Stream, wantsUsage: wire.Options.Usage}
	for _, t := range wire.Tools {
		chat.Tools = append(chat.Tools, t.Function.Name)
	}
	for _, w := range wire.Messages {
		m, err := w.message(provider)
		if err != nil {
			return chat, err
		}
		chat.Messages = append(chat.Messages, m)
	}
	return chat, paired(chat.Messages)
}

func (w wireMessage) message(provider string) (llm.Message, error) {
	m := llm.Message{Role: w.Role, CallID: w.CallID}
	for _, data := range w.Images {
		m.Images = append(m.Images, llm.Image{Data: data})
	}
	if json.Unmarshal(w.Content, &m.Content) != nil {
		var parts []struct {
			Text  string
			Image struct{ URL string } `json:"image_url"`
		}
		if provider != llm.OpenAI || w.Role != llm.User || json.Unmarshal(w.Content, &parts) != nil {
			return m, errors.New("content must be a string")
		}
		for _, part := range parts {
			m.Content += part.Text
			if kind, encoded, ok := strings.Cut(strings.TrimPrefix(part.Image.URL, "data:"), ";base64,"); ok {
				data, _ := base64.StdEncoding.DecodeString(encoded)
				m.Images = append(m.Images, llm.Image{Type: kind, Data: data})
			}
		}
	}
	for _, call := range w.Calls {
		arguments := string(call.Function.Arguments)
		if provider == llm.OpenAI && json.Unmarshal(call.Function.Arguments, &arguments) != nil || json.Unmarshal([]byte(arguments), new(object)) != nil {
			return m, fmt.Errorf("bad arguments: %s", arguments)
		}
		m.Calls = append(m.Calls, llm.Call{ID: call.ID, Name: call.Function.Name, Arguments: arguments})
	}
	return m, nil
}

// paired fails unless each call is followed by its result, and each result follows its call.
func paired(messages []llm.Message) error {
	var open []llm.Call
	for i, m := range messages {
		at := slices.IndexFunc(open, func(c llm.Call) bool { return c.ID == m.CallID })
		switch {
		case m.Role == llm.Result && at < 0:
			return fmt.Errorf("the result %q answers no call", m.CallID)
		case m.Role == llm.Result:
			open = slices.Delete(open, at, at+1)
		case m.Role == llm.User && i > 0 && messages[i-1].Role == llm.Result:
			return errors.New("the user follows a result")
		case m.Role == llm.Assistant && len(m.Calls) == 0 && strings.TrimSpace(m.Content) == "":
			return errors.New("a message of the model's is empty")
		case len(open) > 0:
			return fmt.Errorf("the call %q has no result", open[0].ID)
		default:
			open = slices.Clone(m.Calls)
		}
	}
	if len(open) > 0 || len(messages) == 0 {
		return errors.New("the chat is unfinished")
	}
	return nil
}

func line(v any) string {
	data, _ := json.Marshal(v)
	return string(data) + "\n"
}

// pieces cuts text after every third character, as tokens do not mind words.
func pieces(text string) (cut []string) {
	for runes := range slices.Chunk([]rune(text), 3) {
		cut = append(cut, string(runes))
	}
	return cut
}

func halves(text string) []string { return []string{text[:len(text)/2], text[len(text)/2:]} }

func (r Reply) reason() string {
	if r.Long {
		return "length"
	}
	return "stop"
}

func ollamaParts(r Reply, stream bool) (parts []string) {
	var calls []any
	for _, call := range r.Calls {
		var arguments any = call.Arguments
		if json.Valid([]byte(call.Arguments)) {
			arguments = json.RawMessage(call.Arguments)
		}
		calls = append(calls, object{"id": call.ID, "function": object{"name": call.Name, "arguments": arguments}})
	}
	message := func(text string, calls []any) object {
		return object{"role": "assistant", "content": text, "tool_calls": calls}
	}
	if !stream {
		return halves(line(object{"message": message(r.Text, calls), "done": true, "done_reason": r.reason(), "prompt_eval_count": r.Tokens}))
	}
	for _, text := range pieces(r.Text) {
		parts = append(parts, line(object{"message": message(text, nil), "done": false}))
	}
	return append(parts, line(object{"message": message("", calls), "done": false}), line(object{"message": message("", nil), "done": true, "done_reason": r.reason(), "prompt_eval_count": r.Tokens}))
}

func openAIParts(r Reply, chat Chat) (parts []string) {
	usage := object{"prompt_tokens": r.Tokens}
	event := func(delta object, reason any) {
		parts = append(parts, "data: "+line(object{"choices": []any{object{"delta": delta, "finish_reason": reason}}})+"\n")
	}
	event(object{"role": "assistant", "content": nil}, nil)
	for _, text := range pieces(r.Text) {
		event(object{"content": text}, nil)
	}
	var calls []any
	for i, call := range r.Calls {
		id := "call_" + rand.Text()
		calls = append(calls, object{"id": id, "type": "function", "function": object{"name": call.Name, "arguments": call.Arguments}})
		event(object{"tool_calls": []any{object{"index": i, "id": id, "function": object{"name": call.Name, "arguments": ""}}}}, nil)
		for _, text := range pieces(call.Arguments) {
			event(object{"tool_calls": []any{object{"index": i, "function": object{"arguments": text}}}}, nil)
		}
	}
	if !chat.Stream {
		message := object{"role": "assistant", "content": r.Text, "tool_calls": calls}
		return halves(line(object{"choices": []any{object{"message": message, "finish_reason": r.reason()}}, "usage": usage}))
	}
	event(object{}, r.reason())
	if chat.wantsUsage {
		parts[len(parts)-1] += "data: " + line(object{"choices": []any{}, "usage": usage}) + "\n"
	}
	parts[len(parts)-1] += "data: [DONE]\n\n"
	return parts
}
