// Package llm asks a language model, on Ollama or on a server with OpenAI's API.
package llm

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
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
	// Key, if any, goes in the Authorization header and nowhere else.
	Key string
	// Timeout bounds a call, with its retries.
	Timeout     time.Duration
	Temperature float64
	// Context is the context length that Ollama is asked for, in tokens.
	Context int
}

// Role says who wrote a message.
type Role string

// The roles.
const (
	System    Role = "system"
	User      Role = "user"
	Assistant Role = "assistant"
)

// Message is one turn of a chat.
type Message struct {
	Role    Role   `json:"role"`
	Content string `json:"content"`
}

// Request is a chat to be continued.
type Request struct {
	Messages []Message
	// Schema, unless nil, is a JSON Schema for the answer. Servers do not show it
	// to the model, and not all enforce it. For OpenAI, it must require every
	// property and forbid others.
	Schema    json.RawMessage
	MaxTokens int
}

// dialect is what differs between the kinds of server.
type dialect interface {
	chat(context.Context, Request) (Message, error)
	models(context.Context) ([]string, error)
}

// ErrCutOff says that an answer reached Request.MaxTokens, or filled the context.
var ErrCutOff = errors.New("the model's answer was cut off")

// Chat returns the model's next message.
func (c *Client) Chat(ctx context.Context, r Request) (Message, error) {
	d, err := c.dialect()
	if err != nil {
		return Message{}, err
	}
	return d.chat(ctx, r)
}

// Models returns the names of the server's models.
func (c *Client) Models(ctx context.Context) ([]string, error) {
	d, err := c.dialect()
	if err != nil {
		return nil, err
	}
	return d.models(ctx)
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
