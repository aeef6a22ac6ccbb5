// Package llm asks a language model, on Ollama or on a server with OpenAI's API.
package llm

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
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
	// reasons is set once the model's reasoning has used up an answer's limit.
	reasons atomic.Bool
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
	room := 0
	if c.reasons.Load() {
		room = c.roomToReason(r, 0)
	}
	answer, err := c.negotiate(ctx, d, r, room)
	if errors.Is(err, ErrCutOff) && answer.reasoned {
		c.reasons.Store(true)
		if more := c.roomToReason(r, answer.input); more > room {
			answer, err = c.negotiate(ctx, d, r, more)
		}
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

// maxReasoning is the most tokens that are added to a limit for a model's reasoning, which servers count against it.
const maxReasoning = 8192

// roomToReason returns the tokens to add to a request's limit, within what the context
// has left. Input is the server's count of the request, or 0 to have it estimated.
func (c *Client) roomToReason(r Request, input int) int {
	if r.MaxTokens <= 0 {
		return 0
	}
	if input <= 0 {
		input = r.Tokens()
		for _, m := range r.Messages {
			input += FrameTokens + Tokens(m.Thought) + len(m.Images)*ImageTokens
		}
	}
	return max(0, min(maxReasoning, c.Context/2, c.Context-input-r.MaxTokens))
}

// negotiate asks until the server has nothing against the form of the request.
// Room is added to the limit, for reasoning.
func (c *Client) negotiate(ctx context.Context, d dialect, r Request, room int) (*draft, error) {
	r.MaxTokens += room
	for {
		path, body := d.chat(r)
		body = withExtra(body, c.Extra)
		answer, err := c.complete(ctx, d, r, path, body)
		if refusal, ok := errors.AsType[invalid](err); ok && saysNoRoom.Match(refusal.body) {
			return &draft{reasoned: true}, ErrCutOff
		}
		if !c.relents(err, body) {
			return answer, err
		}
	}
}

func (c *Client) complete(ctx context.Context, d dialect, r Request, path string, body map[string]any) (answer *draft, err error) {
	err = c.call(ctx, path, body, func(body io.Reader, streamed bool) error {
		answer = &draft{text: speech{stream: r.Stream}, indexed: map[int]int{}}
		if err := d.read(body, streamed, answer); err != nil {
			return err
		}
		if answer.declined.Len() > 0 {
			return fmt.Errorf("the model declined: %.300s; word the request differently", c.printable(answer.declined.String()))
		}
		return answer.failure()
	})
	return answer, err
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
	if c.Provider == OpenAI && len(names) == 1 || c.Provider == Ollama && inOllamasCloud.MatchString(c.Model) || slices.ContainsFunc(names, func(name string) bool {
		if c.Provider == Ollama { // which ignores case
			return strings.EqualFold(name, c.Model) || strings.EqualFold(name, c.Model+":latest")
		}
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
