package llm

import (
	"encoding/json"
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
	stream func(string)
	text   strings.Builder
	calls  []Call
	size   int
	reason string
	// indexed has the place in calls of the latest call with each index.
	indexed map[int]int
}

// piece is a message, or a part of one, as both dialects write it.
type piece struct {
	Role    string
	Content string
	Calls   []struct {
		Index    *int
		ID       string
		Function struct {
			Name      string
			Arguments json.RawMessage
		}
	} `json:"tool_calls"`
}

func (d *draft) add(p piece) error {
	d.size += len(p.Content)
	for _, part := range p.Calls {
		// The arguments are an object, or a string that holds a part of one.
		arguments := string(part.Function.Arguments)
		_ = json.Unmarshal(part.Function.Arguments, &arguments)
		if string(part.Function.Arguments) == "null" {
			arguments = ""
		}
		call := d.call(part.Index, part.ID)
		if call.Name == "" {
			call.Name = part.Function.Name
		}
		call.Arguments += arguments
		d.size += len(part.ID) + len(part.Function.Name) + len(arguments)
	}
	if d.size > maxText || len(d.calls) > maxCalls {
		return fmt.Errorf("the model's answer is too long: the limit is %d MiB and %d tool calls; lower max_tokens", maxText>>20, maxCalls)
	}
	d.text.WriteString(p.Content)
	if d.stream != nil && p.Content != "" {
		d.stream(d.text.String())
	}
	return nil
}

// call returns the call that a part belongs to. Some servers give every call the index 0.
func (d *draft) call(index *int, id string) *Call {
	if index != nil {
		if at, seen := d.indexed[*index]; seen && (id == "" || id == d.calls[at].ID) {
			return &d.calls[at]
		}
		if d.indexed == nil {
			d.indexed = map[int]int{}
		}
		d.indexed[*index] = len(d.calls)
	}
	d.calls = append(d.calls, Call{ID: id})
	return &d.calls[len(d.calls)-1]
}

// functions returns tools as both dialects declare them.
func functions(tools []Tool) (declared []any) {
	for _, t := range tools {
		declared = append(declared, map[string]any{"type": "function", "function": t})
	}
	return declared
}
