package llm

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
)

// Role says who wrote a message.
type Role string

// The roles.
const (
	System    Role = "system"
	User      Role = "user"
	Assistant Role = "assistant"
	Result    Role = "tool"
)

// Message is one turn of a chat.
type Message struct {
	Role    Role    `json:"role"`
	Content string  `json:"content"`
	Images  []Image `json:"-"`
	// Calls are those that an Assistant message makes.
	Calls []Call `json:"calls,omitempty"`
	// Thought is the reasoning that came with them, which Ollama, DeepSeek and Kimi want back.
	Thought string `json:"thought,omitempty"`
	// CallID and Tool say which call a Result answers.
	CallID string `json:"call_id,omitempty"`
	Tool   string `json:"tool,omitempty"`
	// InputTokens is the server's count for the request that this answers, cached
	// ones included. If it gave none this is 0, and Request.Tokens estimates it.
	InputTokens int `json:"-"`
}

// Image is a picture, with its media type.
type Image struct {
	Type string
	Data []byte
}

// Tool is something that the model may call.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	Parameters  json.RawMessage `json:"parameters"`
}

// Call is a model's call of a tool. Arguments is what it wrote, which need not be JSON.
type Call struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	Arguments string `json:"arguments"`
	// Extra is JSON that the server attached. Gemini refuses a chat that has lost it.
	Extra string `json:"extra,omitempty"`
}

// Object returns the arguments if they are a JSON object, and else an empty one.
func (c Call) Object() (arguments json.RawMessage, ok bool) {
	text := bytes.TrimSpace([]byte(c.Arguments))
	if bytes.HasPrefix(text, []byte("{")) && json.Valid(text) {
		return text, true
	}
	return json.RawMessage("{}"), len(text) == 0 || string(text) == "null"
}

// Request is a chat to be continued.
type Request struct {
	Messages []Message
	Tools    []Tool
	// Schema, unless nil, is a JSON Schema for the answer. Servers do not show it
	// to the model, and not all enforce it. For OpenAI, it must require every
	// property and forbid others. On Ollama it rules out calls of tools.
	Schema    json.RawMessage
	MaxTokens int
	// Stream, if not nil, is given the answer's text so far, each time that it grows.
	// After a retry it starts again from nothing.
	Stream func(text string)
}

// Masked returns a copy of the request with mask applied to all its text.
func (r Request) Masked(mask func(string) string) Request {
	r.Messages, r.Tools, r.Schema = slices.Clone(r.Messages), slices.Clone(r.Tools), maskedJSON(r.Schema, mask)
	for i, m := range r.Messages {
		r.Messages[i] = m.Masked(mask)
	}
	for i, t := range r.Tools {
		r.Tools[i] = Tool{Name: mask(t.Name), Description: mask(t.Description), Parameters: maskedJSON(t.Parameters, mask)}
	}
	return r
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// maskedJSON masks names too, and keeps their order: a model writes its answer in that of the schema.
func maskedJSON(document json.RawMessage, mask func(string) string) json.RawMessage {
	return jsonString.ReplaceAllFunc(document, func(quoted []byte) []byte {
		var text string
		if json.Unmarshal(quoted, &text) == nil {
			if masked := mask(text); masked != text {
				quoted, _ = json.Marshal(masked)
			}
		}
		return quoted
	})
}

// Masked returns a copy of the message with mask applied to all its text.
func (m Message) Masked(mask func(string) string) Message {
	m.Content, m.Tool, m.CallID, m.Calls = mask(m.Content), mask(m.Tool), mask(m.CallID), slices.Clone(m.Calls)
	m.Thought = mask(m.Thought)
	for i, call := range m.Calls {
		m.Calls[i] = Call{ID: mask(call.ID), Name: mask(call.Name), Arguments: mask(call.Arguments), Extra: mask(call.Extra)}
	}
	return m
}

// What a template puts around a message, and what a screenshot costs, in tokens.
const (
	FrameTokens = 8
	ImageTokens = 1000
)

// Tokens estimates a text's length in tokens. It errs high, since each model
// counts in its own way and digits and rare scripts cost the most.
func Tokens(text string) int { return (len(text) + 1) / 2 }

// Tokens estimates what a model reads of a request, but for its pictures.
func (r Request) Tokens() (n int) {
	for _, m := range r.Messages {
		n += Tokens(m.Content)
		for _, call := range m.Calls {
			n += Tokens(call.Name + call.Arguments)
		}
	}
	for _, t := range r.Tools {
		n += Tokens(t.Name + t.Description + string(t.Parameters))
	}
	return n
}
