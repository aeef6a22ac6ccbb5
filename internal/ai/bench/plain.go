package bench

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/internal/ai/pilot/steer"
	"github.com/superfarm/superfarm/internal/ai/view"
	"github.com/superfarm/superfarm/internal/platform/fence"
	"github.com/superfarm/superfarm/internal/platform/llm"
)

const plainRules = `You operate an Android app to reach a goal, one action at a time. You get the goal, your actions so far and the numbered elements of the screen. Choose the one action that brings the goal nearest, and give a reason of a few words.
- tap, long_press: element is its number.
- type: element is a field, and text is what it should hold.
- scroll: text is down, up, left or right. Scroll down if what you need is not listed and the screen scrolls.
- swipe: text is the finger's direction.
- key: text is back, home or enter. Go back from a wrong screen.
- wait: for a screen that is loading.
- launch: start the app again.
- done: the goal is reached, and element shows that.
- give_up: it cannot be reached.
Where there is no element write 0, and where there is no text "". Do not repeat an action that changed nothing.
Answer in JSON: {"reason":"...","action":"...","element":0,"text":""}
` + fence.Rule

const plainSchema = `{"type":"object","properties":{"reason":{"type":"string","maxLength":80},` +
	`"action":{"type":"string","enum":["tap","long_press","type","key","swipe","scroll","wait","launch","done","give_up"]},` +
	`"element":{"type":"integer"},"text":{"type":"string","maxLength":200}},` +
	`"required":["reason","action","element","text"],"additionalProperties":false}`

const (
	plainTool      = "act"
	plainMaxTokens = 200
)

var (
	directions = []string{"down", "up", "left", "right"}
	keys       = []string{steer.Back, steer.Home, steer.Enter}
	reference  = regexp.MustCompile(`(?m)^e(\d+) `)
)

type plainAnswer struct {
	Reason  string     `json:"reason"`
	Action  steer.Kind `json:"action"`
	Element int        `json:"element"`
	Text    string     `json:"text"`
}

// plain is the baseline: it shows the model each screen whole and does as it is told.
type plain struct {
	steer.Options
	history []string
}

func newPlain(opts steer.Options) steer.Steerer { return &plain{Options: opts} }

func (p *plain) Next(ctx context.Context, sight steer.Sight) (steer.Action, error) {
	rows := sight.Listing.Fit(p.MaxElements)
	reply, err := p.Ask(ctx, steer.Question{Request: p.request(sight.Listing), Offers: p.offers(rows)})
	if err != nil && !errors.Is(err, llm.ErrCutOff) {
		return steer.Action{}, err
	}
	a, err := p.read(reply, rows)
	if err != nil {
		p.history = append(p.history, "an invalid answer: "+err.Error())
		return steer.Action{}, fmt.Errorf("%w: %w", steer.ErrBadAnswer, err)
	}
	return a, nil
}

func (p *plain) Did(before steer.Sight, a steer.Action, after steer.Sight) {
	line := describe(a)
	if before.Screen.Exact == after.Screen.Exact {
		line += " (nothing changed)"
	}
	p.history = append(p.history, line)
}

func (p *plain) Refused(a steer.Action, why string) {
	p.history = append(p.history, describe(a)+" (refused: "+why+")")
}

func (*plain) Reached([]int) {}

func (p *plain) request(l *view.Listing) llm.Request {
	seen := "Actions so far: none"
	if len(p.history) > 0 {
		seen = "Actions so far:\n- " + strings.Join(p.history, "\n- ")
	}
	seen += "\nScreen: " + reference.ReplaceAllString(l.Text(p.MaxElements), "$1 ")
	question := "Goal: " + p.Goal + "\n" + fence.Device(seen) + "\n"
	if slices.ContainsFunc(l.Rows, scrolls) {
		question += "The screen scrolls, so more elements may be out of sight.\n"
	}
	r := llm.Request{MaxTokens: plainMaxTokens, Messages: []llm.Message{
		{Role: llm.System, Content: plainRules},
		{Role: llm.User, Content: question + "Which action comes next for the goal: " + p.Goal},
	}}
	if p.Tools {
		r.Tools = []llm.Tool{{Name: plainTool, Description: "Make the next action.", Parameters: json.RawMessage(plainSchema)}}
	} else {
		r.Schema = json.RawMessage(plainSchema)
	}
	return r
}

func scrolls(r *view.Row) bool { return r.Node.Scrollable }

func number(r *view.Row) int {
	n, _ := strconv.Atoi(strings.TrimPrefix(r.Ref, "e")) // a listing numbers its rows so
	return n
}

// read takes an answer as a call, or as JSON with any words around it.
func (p *plain) read(reply llm.Message, rows []*view.Row) (steer.Action, error) {
	text := steer.Written(reply)
	var answer plainAnswer
	if json.NewDecoder(strings.NewReader(text[max(strings.IndexByte(text, '{'), 0):])).Decode(&answer) != nil {
		return steer.Action{}, errors.New("it was not the JSON asked for")
	}
	return p.action(answer, rows)
}

func (p *plain) action(answer plainAnswer, rows []*view.Row) (a steer.Action, err error) {
	a = steer.Action{Kind: answer.Action, Reason: answer.Reason}
	var row *view.Row
	if at := slices.IndexFunc(rows, func(r *view.Row) bool { return number(r) == answer.Element }); at >= 0 {
		row = rows[at]
	}
	need := func(met bool, what string) {
		if !met {
			err = fmt.Errorf("%s needs %s", a.Kind, what)
		}
	}
	word := strings.ToLower(strings.TrimSpace(answer.Text))
	switch a.Kind {
	case steer.Tap, steer.LongPress, steer.Done:
		a.Row = row
		need(row != nil || a.Kind == steer.Done && p.Checked, "the number of an element")
	case steer.Type:
		a.Row, a.Text = row, answer.Text
		need(row != nil && row.Node.Editable && a.Text != "", "the number of a field, and a text")
	case steer.Key:
		a.Key = word
		need(slices.Contains(keys, word), "the text back, home or enter")
	case steer.Scroll, steer.Swipe:
		if a.Direction = word; row != nil && scrolls(row) {
			a.Row = row
		}
		if a.Kind == steer.Scroll && word == "" { // small models leave the obvious out
			a.Direction = "down"
		}
		need(slices.Contains(directions, a.Direction), "the text down, up, left or right")
	case steer.Wait, steer.Launch, steer.GiveUp:
	default:
		err = errors.New("there is no such action")
	}
	return a, err
}

// offers leaves out the answers that are valid but plainly idle, which would only make chance look worse.
func (p *plain) offers(rows []*view.Row) (offers []steer.Offer) {
	add := func(when bool, answer plainAnswer) {
		a, err := p.action(answer, rows)
		if !when || err != nil {
			return
		}
		a.Text = ""
		offers = append(offers, steer.Offer{Action: a, Answer: func(text string) llm.Message {
			if a.Kind == steer.Type {
				answer.Text = text
			}
			data, _ := json.Marshal(answer) // it has only strings and a number
			if p.Tools {
				return llm.Message{Role: llm.Assistant, Calls: []llm.Call{{Name: plainTool, Arguments: string(data)}}}
			}
			return llm.Message{Role: llm.Assistant, Content: string(data)}
		}})
	}
	for _, r := range rows {
		add(!scrolls(r), plainAnswer{Action: steer.Tap, Element: number(r)})
		add(r.Node.LongClickable, plainAnswer{Action: steer.LongPress, Element: number(r)})
		add(r.Node.Editable, plainAnswer{Action: steer.Type, Element: number(r), Text: "any"})
	}
	for _, direction := range directions[:2] {
		add(slices.ContainsFunc(rows, scrolls), plainAnswer{Action: steer.Scroll, Text: direction})
	}
	for _, direction := range directions[2:] {
		add(true, plainAnswer{Action: steer.Swipe, Text: direction})
	}
	for _, key := range keys {
		add(true, plainAnswer{Action: steer.Key, Text: key})
	}
	for _, kind := range []steer.Kind{steer.Wait, steer.Launch, steer.GiveUp} {
		add(true, plainAnswer{Action: kind})
	}
	add(true, plainAnswer{Action: steer.Done, Element: 1})
	return offers
}

// describe words an action in a line.
func describe(a steer.Action) string {
	words := []string{string(a.Kind), a.Key, a.Direction}
	if a.Text != "" {
		words = append(words, fmt.Sprintf("%.60q into", a.Text))
	}
	switch {
	case a.Row == nil || a.Direction != "":
	case len(a.Row.Labels) > 0:
		words = append(words, fmt.Sprintf("%.60q", a.Row.Labels[0]))
	default:
		words = append(words, fmt.Sprint("element ", number(a.Row)))
	}
	return strings.Join(slices.DeleteFunc(words, func(word string) bool { return word == "" }), " ")
}
