package steer

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/platform/llm"
)

// These bound what a model writes, in characters.
const maxText, maxReason = 1000, 200

// reply is a model's answer. Action is one of those offered, in any letter case:
//
//	tap Settings, long_press Settings, type into Name (with Text), type {city} into Name,
//	scroll down, swipe left, back, home, enter, wait, launch, more, give_up, done
//
// Without a check, done is followed by the element that proves it. Not every server
// holds a model to the schema, so an element may also be given by its number, or as
// Element, and may be any that the screen has.
type reply struct {
	Action  string `json:"action"`
	Element any    `json:"element,omitempty"`
	Text    string `json:"text,omitempty"`
	Reason  string `json:"reason"`
}

func (r reply) message(asCall bool) llm.Message {
	data, _ := json.Marshal(r) // of strings
	if asCall {
		return llm.Message{Role: llm.Assistant, Calls: []llm.Call{{ID: "1", Name: tool.Name, Arguments: string(data)}}}
	}
	return llm.Message{Role: llm.Assistant, Content: string(data)}
}

// Written returns what a model wrote as its answer: its call's arguments, or else its words after any thinking.
func Written(answer llm.Message) string {
	if len(answer.Calls) > 0 {
		return answer.Calls[0].Arguments
	}
	if _, after, thought := strings.Cut(answer.Content, "</think>"); thought {
		return after
	}
	return answer.Content
}

// decode finds the reply in a call, in JSON among other words, or in a call that was written out.
func decode(answer llm.Message) (reply, error) {
	text := Written(answer)
	var r struct {
		reply
		Arguments, Parameters *reply
	}
	if start := strings.IndexByte(text, '{'); start < 0 || json.NewDecoder(strings.NewReader(text[start:])).Decode(&r) != nil {
		return reply{}, fmt.Errorf("%q is not the JSON that was asked for", plain(text, 60))
	}
	return *cmp.Or(r.Arguments, r.Parameters, &r.reply), nil
}

func (s *screen) read(answer llm.Message, m *menu) (Action, error) {
	r, err := decode(answer)
	if err != nil {
		return Action{}, err
	}
	says := r.Action
	if r.Element != nil {
		says += " " + fmt.Sprint(r.Element)
	}
	a, ok := s.meant(strings.Join(strings.Fields(says), " "), m)
	if !ok && r.Element != nil {
		a, ok = s.meant(strings.TrimSpace(r.Action), m)
	}
	if !ok {
		return Action{}, fmt.Errorf("%q cannot be done on this screen", plain(says, 60))
	}
	if a.Reason = plain(r.Reason, maxReason); a.Kind == Type && a.Value == "" {
		if a.Text = r.Text; a.Text == "" || len([]rune(a.Text)) > maxText {
			return Action{}, errors.New("typing needs a text of 1 to " + strconv.Itoa(maxText) + " characters")
		}
	}
	return a, nil
}

// meant returns the action that some words stand for.
func (s *screen) meant(says string, m *menu) (Action, bool) {
	if o := s.find(func(o *option) bool { return strings.EqualFold(o.says, says) }); o != nil {
		return o.Action, true
	}
	verb, object, _ := strings.Cut(says, " ")
	switch kind := Kind(strings.ToLower(verb)); kind {
	case More, GiveUp, Wait, Launch:
		return Action{Kind: kind}, true
	case Key:
		o := s.saying(strings.ToLower(object))
		return Action{Kind: Key, Key: strings.ToLower(object)}, o != nil && o.Kind == Key
	case Done:
		if e := s.named(object, m); e != nil {
			return Action{Kind: Done, Row: e.Row}, true
		}
		return Action{Kind: Done}, true // a claim all the same
	case Tap, LongPress:
		if e := s.named(object, m); e != nil && e.Node.Enabled && !e.isList() {
			return Action{Kind: kind, Row: e.Row}, true
		}
	case Type:
		value := ""
		if rest, ok := strings.CutPrefix(object, "{"); ok {
			value, object, _ = strings.Cut(rest, "} ")
		}
		// Text for a password field is passed on, to be refused where all typing is.
		e := s.named(strings.TrimPrefix(object, "into "), m)
		if e != nil && e.isField() && (value == "" || s.find(func(o *option) bool { return o.Value == value }) != nil) {
			return Action{Kind: Type, Row: e.Row, Value: value}, true
		}
	default:
	}
	return Action{}, false
}

// named returns the element that has a name or a label, or else that number in the menu.
func (s *screen) named(name string, m *menu) *element {
	name = strings.Trim(name, `"' `)
	for _, is := range []func(*element) bool{
		func(e *element) bool { return strings.EqualFold(e.name, name) || strings.EqualFold(e.line(), name) },
		func(e *element) bool { return strings.EqualFold(labelOf(e.Row), name) },
	} {
		if i := slices.IndexFunc(s.elements, is); i >= 0 && name != "" {
			return s.elements[i]
		}
	}
	if n, err := strconv.Atoi(name); err == nil && 1 <= n && n <= len(m.elements) {
		return m.elements[n-1]
	}
	return nil
}
