package assistant

import (
	"slices"

	"github.com/superfarm/superfarm/internal/platform/excerpt"
	"github.com/superfarm/superfarm/internal/platform/fence"
	"github.com/superfarm/superfarm/internal/platform/llm"
)

const (
	// leastResult is the fewest characters to which the latest results are cut.
	leastResult = 200

	leftOut = "(This result was left out to save room. Call the tool again if you need it.)"
)

// toolTokens errs less high than llm.Tokens, since tools are English and plain JSON.
func toolTokens(tools []llm.Tool) (n int) {
	for _, t := range tools {
		n += 2*llm.FrameTokens + (len(t.Name)+len(t.Description)+len(t.Parameters))/3
	}
	return n
}

func tokens(messages ...llm.Message) (n int) {
	for _, m := range messages {
		n += llm.FrameTokens + llm.Tokens(m.Content) + llm.Tokens(m.Thought) + len(m.Images)*llm.ImageTokens
		for _, call := range m.Calls {
			n += llm.FrameTokens + llm.Tokens(call.Name+call.Arguments)
		}
	}
	return n
}

// A step is what is kept or dropped as one: a message, with the results of its calls.
type step []llm.Message

func (s step) isUsers() bool { return len(s) > 0 && s[0].Role == llm.User }

// fit shortens a chat to room tokens, as far as it can. The user's latest message
// always stays whole, and so does the latest step, but for the length of its results.
func fit(chat []llm.Message, room int) (fitted []llm.Message, ok bool) {
	var steps []step
	goal := 0
	for _, m := range chat {
		if m.Role != llm.Result || len(steps) == 0 {
			steps = append(steps, nil)
		}
		if m.Role == llm.User {
			goal = len(steps) - 1
		}
		steps[len(steps)-1] = append(steps[len(steps)-1], m)
	}
	over, last := tokens(chat...)-room, len(steps)-1
	// give replaces a step, if room is still lacking and that makes some.
	give := func(i int, with step) {
		if saved := tokens(steps[i]...) - tokens(with...); over > 0 && saved > 0 {
			steps[i], over = with, over-saved
		}
	}
	for i := range last {
		give(i, steps[i].withResults(func(m *llm.Message) { m.Content, m.Images = leftOut, nil }))
	}
	// The user's words go last, and of them the first, which "go on" may refer to.
	for _, users := range []bool{false, true} {
		for i := 1; i < last; i++ {
			if i != goal && steps[i].isUsers() == users {
				give(i, nil)
			}
		}
	}
	for limit := 1 << 16; limit >= leastResult; limit = limit * 3 / 4 {
		give(last, steps[last].withResults(func(m *llm.Message) { m.Content = clip(m.Content, limit) }))
	}
	give(last, steps[last].withResults(func(m *llm.Message) { m.Images = nil }))
	for i := 0; goal > 0 && i < goal && (over > 0 || steps[0] == nil); i++ {
		// Without the first message, what answered it would open the chat.
		steps[i], over = nil, over-tokens(steps[i]...)
	}
	return alternate(slices.Concat(steps...)), over <= 0
}

func (s step) withResults(edit func(*llm.Message)) step {
	s = slices.Clone(s)
	for i := 1; i < len(s); i++ {
		edit(&s[i])
	}
	return s
}

// alternate joins messages of the user's that have become neighbours, which some templates refuse.
func alternate(chat []llm.Message) (joined []llm.Message) {
	for _, m := range chat {
		if last := len(joined) - 1; last >= 0 && m.Role == llm.User && joined[last].Role == llm.User {
			joined[last].Content += "\n\n" + m.Content
		} else {
			joined = append(joined, m)
		}
	}
	return joined
}

// clip shortens a result. What a device wrote stays inside a block that is closed.
func clip(result string, limit int) string {
	own, device := fence.Split(result)
	if device == "" {
		return excerpt.Cut(own, limit)
	}
	return excerpt.Cut(own, limit) + "\n" + fence.Device(excerpt.Cut(device, limit))
}
