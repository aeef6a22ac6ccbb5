package llm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// The most that one answer may hold.
const (
	maxText  = 1 << 20 // bytes, with its calls
	maxCalls = 128
)

// draft is an answer that is still arriving. Nobody sees its calls until it is whole.
type draft struct {
	text    speech
	thought strings.Builder
	calls   []Call
	size    int
	reason  string
	input   int // tokens
	// reasoned says that the model has thought, be it unseen.
	reasoned bool
	declined strings.Builder
	// indexed has the place in calls of the latest call with each index.
	indexed map[int]int
}

// piece is a message, or a part of one, as both dialects write it.
type piece struct {
	Role    string
	Content content
	Thought string `json:"reasoning_content"`
	// Thinking is Ollama's name for that.
	Thinking string
	// Refusal is what OpenAI's models give in place of content that they will not write.
	Refusal string
	Calls   []struct {
		Index    *int
		ID       string
		Extra    json.RawMessage `json:"extra_content"`
		Function struct {
			Name      string
			Arguments json.RawMessage
		}
	} `json:"tool_calls"`
}

// content is a string, or from Mistral's reasoning models a list of parts.
type content string

func (c *content) UnmarshalJSON(data []byte) error {
	if data[0] != '[' {
		return json.Unmarshal(data, (*string)(c))
	}
	var parts []struct{ Type, Text string }
	err := json.Unmarshal(data, &parts)
	var text strings.Builder
	for _, part := range parts {
		if part.Type == "text" {
			text.WriteString(part.Text)
		}
	}
	*c = content(text.String())
	return err
}

func (d *draft) add(p piece) error {
	d.size += len(p.Content) + len(p.Thought) + len(p.Thinking) + len(p.Refusal)
	for _, part := range p.Calls {
		// The arguments are an object, or a string that holds a part of one.
		arguments := string(part.Function.Arguments)
		_ = json.Unmarshal(part.Function.Arguments, &arguments)
		if string(part.Function.Arguments) == "null" {
			arguments = ""
		}
		call := d.call(part.Index, Call{ID: part.ID, Name: part.Function.Name, Arguments: arguments})
		call.Name = cmp.Or(call.Name, part.Function.Name)
		call.Arguments += arguments
		if bytes.HasPrefix(part.Extra, []byte("{")) {
			call.Extra = string(part.Extra)
		}
		d.size += len(part.ID) + len(part.Function.Name) + len(arguments) + len(part.Extra)
	}
	if d.size > maxText || len(d.calls) > maxCalls {
		return fmt.Errorf("the model's answer is too long: the limit is %d MiB and %d tool calls; lower max_tokens", maxText>>20, maxCalls)
	}
	d.thought.WriteString(p.Thought + p.Thinking)
	d.declined.WriteString(p.Refusal)
	d.reasoned = d.reasoned || d.thought.Len() > 0
	d.text.add(string(p.Content))
	return nil
}

// call returns the call that a part belongs to.
func (d *draft) call(index *int, part Call) *Call {
	at, seen := len(d.calls)-1, len(d.calls) > 0
	if index != nil {
		at, seen = d.indexed[*index]
	}
	if seen && !begins(part, d.calls[at], index != nil) {
		return &d.calls[at]
	}
	if index != nil {
		d.indexed[*index] = len(d.calls)
	}
	d.calls = append(d.calls, Call{ID: part.ID})
	return &d.calls[len(d.calls)-1]
}

// begins tells a new call from more of the one before. Some servers give every call
// the index 0 or none, and some give each part a new id or the name again.
func begins(part, before Call, indexed bool) bool {
	whole := func() bool { return strings.HasSuffix(before.Arguments, "}") && json.Valid([]byte(before.Arguments)) }
	otherID := part.ID != "" && part.ID != before.ID
	if part.Name == "" || before.Name == "" {
		return otherID && whole()
	}
	return otherID || part.Name != before.Name || !indexed && part.ID == "" || part.Arguments != "" && whole()
}

// failure says why an answer that has ended is not whole, if it is not.
func (d *draft) failure() error {
	switch d.reason {
	case "length", "model_length":
		return ErrCutOff
	case "content_filter":
		return errors.New("the model's server stopped the answer with its content filter; word the request differently")
	case "error", "abort", "insufficient_system_resource":
		return ErrBroken
	}
	return nil
}

// functions returns tools as both dialects declare them.
func functions(tools []Tool) (declared []any) {
	for _, t := range tools {
		declared = append(declared, map[string]any{"type": "function", "function": t})
	}
	return declared
}
