package llm

import "strings"

const (
	thinkOpen  = "<think>"
	thinkClose = "</think>"
	spaces     = " \t\r\n"
)

// speech is an answer's text, without the thinking with which a reasoning
// model begins it if the server does not take that apart.
type speech struct {
	stream func(string)
	// held is text that is not known to be for the reader yet.
	held              string
	thinking, thought bool
	said              strings.Builder
}

func (s *speech) add(text string) {
	if s.said.Len() == 0 {
		text = s.opening(text)
	}
	s.say(text)
}

// opening returns what may be said of text, while nothing has been.
func (s *speech) opening(text string) string {
	text, s.held = s.held+text, ""
	if !s.thinking && !s.thought {
		start := strings.TrimLeft(text, spaces)
		if s.thinking = strings.HasPrefix(start, thinkOpen); !s.thinking && strings.HasPrefix(thinkOpen, start) && len(text) < 64 {
			s.held = text
			return ""
		}
	}
	if s.thinking {
		_, rest, closed := strings.Cut(text, thinkClose)
		if !closed {
			s.held = text[max(0, len(text)-len(thinkClose)):]
			return ""
		}
		text, s.thinking, s.thought = rest, false, true
	}
	if s.thought {
		return strings.TrimLeft(text, spaces)
	}
	return text
}

func (s *speech) say(text string) {
	s.said.WriteString(text)
	if s.stream != nil && text != "" {
		s.stream(s.said.String())
	}
}

// end returns all that was said.
func (s *speech) end() string {
	if !s.thinking {
		s.say(s.held)
	}
	return s.said.String()
}
