// Package llm asks a language model, on Ollama or on a server with OpenAI's API.
package llm

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"sync"
	"time"
)

// The kinds of server.
const (
	Ollama = "ollama"
	OpenAI = "openai"
)

// Client is one model on one server.
type Client struct {
	Provider string
	BaseURL  string
	Model    string
	// Transport, if not nil, carries the requests. It is what adds an API key.
	Transport http.RoundTripper
	// Mask, if not nil, takes secrets out of all that is sent, and out of errors.
	Mask func(string) string
	// Timeout bounds a call, with its retries.
	Timeout     time.Duration
	Temperature float64
	// Context is the context length that Ollama is asked for, in tokens.
	Context int
	// MaxTokens is for requests that do not say.
	MaxTokens int
	Headers   map[string]string
	// Extra is merged into each chat's body, in which a nil removes a field.
	Extra map[string]any

	// refused has the names of the optional fields that the server has turned down.
	refused sync.Map
}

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
	// Thought is the reasoning that came with them, which DeepSeek and Kimi insist on getting back.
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

// dialect is what differs between the kinds of server.
type dialect interface {
	chat(Request) (path string, body map[string]any)
	read(body io.Reader, streamed bool, into *draft) error
	models(context.Context) ([]string, error)
}

var (
	// ErrCutOff says that an answer reached MaxTokens, or filled the context.
	ErrCutOff = errors.New("the model's answer was cut off")
	// ErrBroken says that the connection ended in the middle of an answer.
	ErrBroken = errors.New("the model's server broke off its answer; see its log, since it may have run out of memory")
	// ErrTooLong says that the server found the request too long for the model's context.
	ErrTooLong = errors.New("the request does not fit in the model's context")
	// ErrNoSchema says that the server does not take a request's Schema.
	ErrNoSchema = errors.New("the model's server cannot hold an answer to a schema")
)

// Chat returns the model's next message. With an error it returns no call, and
// text only if the error is ErrCutOff.
func (c *Client) Chat(ctx context.Context, r Request) (Message, error) {
	d, err := c.dialect()
	if err != nil {
		return Message{}, err
	}
	r = r.Masked(c.mask) // the last that happens to it, whoever sends it
	r.MaxTokens = cmp.Or(r.MaxTokens, c.MaxTokens)
	answer, err := c.complete(ctx, d, r)
	for c.relents(err) {
		answer, err = c.complete(ctx, d, r)
	}
	if errors.Is(err, ErrCutOff) {
		return Message{Role: Assistant, Content: answer.text.end(), InputTokens: answer.input}, err
	} else if refusal, ok := errors.AsType[invalid](err); ok && r.Schema != nil && saysNoSchema.Match(refusal.body) {
		return Message{}, noSchemaError{err}
	} else if err != nil {
		return Message{}, err
	}
	message := Message{Role: Assistant, Content: answer.text.end(), Thought: answer.thought.String(), InputTokens: answer.input}
	for _, call := range answer.calls {
		if call.ID == "" || slices.ContainsFunc(message.Calls, func(c Call) bool { return c.ID == call.ID }) {
			call.ID = rand.Text()[:9] // Mistral takes nine letters or digits, and nothing else
		}
		message.Calls = append(message.Calls, call)
	}
	return message, nil
}

func (c *Client) complete(ctx context.Context, d dialect, r Request) (answer *draft, err error) {
	path, body := d.chat(r)
	err = c.call(ctx, path, withExtra(body, c.Extra), func(body io.Reader, streamed bool) error {
		answer = &draft{text: speech{stream: r.Stream}, indexed: map[int]int{}}
		if err := d.read(body, streamed, answer); err != nil {
			return err
		}
		return answer.failure()
	})
	return answer, err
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

func (c *Client) mask(text string) string {
	if c.Mask == nil {
		return text
	}
	return c.Mask(text)
}

// withExtra merges extra into body, but for the fields that make the chat what it is.
func withExtra(body, extra map[string]any) map[string]any {
	for name, value := range extra {
		ours, _ := body[name].(map[string]any)
		theirs, _ := value.(map[string]any)
		switch {
		case name == "messages" || name == "tools" || name == "stream":
		case value == nil:
			delete(body, name)
		case ours != nil && theirs != nil:
			withExtra(ours, theirs)
		default:
			body[name] = value
		}
	}
	return body
}

// Models returns the names of the server's models.
func (c *Client) Models(ctx context.Context) ([]string, error) {
	d, err := c.dialect()
	if err != nil {
		return nil, err
	}
	return d.models(ctx)
}

// Among fails unless the model is one of those that Models returned.
func (c *Client) Among(names []string) error {
	// llama.cpp serves its one model under any name, Ollama adds a tag, and Gemini a folder.
	if c.Provider == OpenAI && len(names) == 1 || slices.ContainsFunc(names, func(name string) bool {
		return name == c.Model || name == c.Model+":latest" || name == "models/"+c.Model
	}) {
		return nil
	}
	return fmt.Errorf("the server has no model %q; it has %s%s", c.Model, c.mask(fmt.Sprintf("%.80q", names[:min(len(names), 10)])), c.howToGet())
}

func (c *Client) howToGet() string {
	if c.Provider == Ollama {
		return "; get it with: ollama pull " + c.Model
	}
	return ""
}

func (c *Client) dialect() (dialect, error) {
	switch c.Provider {
	case Ollama:
		return ollama{c}, nil
	case OpenAI:
		return openAI{c}, nil
	}
	return nil, fmt.Errorf("%q is no provider of models; use %s or %s", c.Provider, Ollama, OpenAI)
}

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
