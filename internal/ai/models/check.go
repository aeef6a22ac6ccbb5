package models

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"regexp"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/llm"
)

// Test makes real requests of a profile, and reports each check apart.
func (s *Service) Test(ctx context.Context, caller *auth.Caller, name string) (api.ModelTest, error) {
	if err := caller.Require(api.ScopeAdmin, "test a model"); err != nil {
		return api.ModelTest{}, err
	}
	model, err := s.Open(name)
	if err != nil {
		return api.ModelTest{}, err
	}
	t := &trial{Model: model}
	result, began, blocked := api.ModelTest{Profile: model.Name, OK: true}, time.Now(), ""
	for _, c := range []struct {
		id, title string
		claimed   bool
		// vital says that without it no later check can tell anything.
		vital bool
		run   func(context.Context) (string, error)
	}{
		{"server", "The server answers", true, true, t.server},
		{"model", "It has the model", true, true, t.present},
		{"reply", "The model replies", true, true, t.reply},
		{"tools", "A tool call goes there and back", model.Tools, false, t.tools},
		{"vision", "The model reads a picture", model.Vision, false, t.vision},
	} {
		check := api.ModelCheck{ID: c.id, Title: c.title, Status: api.ModelCheckSkipped, Detail: blocked}
		if !c.claimed {
			check.Detail = "the profile has " + c.id + " off"
		} else if blocked == "" {
			start := time.Now()
			detail, err := c.run(ctx)
			check.Status, check.Seconds = api.ModelCheckOK, since(start)
			if err != nil {
				check.Status, detail, result.OK = api.ModelCheckFailed, err.Error(), false
				if c.vital {
					blocked = "an earlier check failed"
				}
			}
			check.Detail = model.Mask(detail)
		}
		result.Checks = append(result.Checks, check)
	}
	result.Seconds = since(began)
	return result, nil
}

func since(start time.Time) float64 { return time.Since(start).Round(time.Millisecond).Seconds() }

// trial is one test of a model.
type trial struct {
	*Model
	names []string
}

func (t *trial) server(ctx context.Context) (detail string, err error) {
	t.names, err = t.Models(ctx)
	return fmt.Sprintf("models on it: %d", len(t.names)), err
}

func (t *trial) present(context.Context) (string, error) { return t.Client.Model, t.Among(t.names) }

// say streams, as the Assistant does. A model that runs on has still replied.
func (t *trial) say(ctx context.Context, tools []llm.Tool, messages ...llm.Message) (llm.Message, error) {
	reply, err := t.Chat(ctx, llm.Request{Messages: messages, Tools: tools, Stream: func(string) {}})
	if errors.Is(err, llm.ErrCutOff) && reply.Content != "" {
		err = nil
	} else if errors.Is(err, llm.ErrCutOff) {
		err = fmt.Errorf("%w; raise the profile's max_tokens, which is %d", err, t.MaxTokens)
	}
	return reply, err
}

// quote masks before it cuts, or the start of a secret could be left.
func (t *trial) quote(text string) string {
	return fmt.Sprintf("%.120q", strings.TrimSpace(t.Mask(text)))
}

func (t *trial) reply(ctx context.Context) (string, error) {
	reply, err := t.say(ctx, nil, llm.Message{Role: llm.User, Content: "Reply with the one word: ready"})
	if err == nil && strings.TrimSpace(reply.Content) == "" {
		err = errors.New("the reply was empty; check the model's chat template")
	}
	return "it said " + t.quote(reply.Content), err
}

var (
	add = []llm.Tool{{
		Name: "add", Description: "Add two numbers.",
		Parameters: json.RawMessage(`{"type":"object","properties":{"a":{"type":"integer","description":"The first number."},` +
			`"b":{"type":"integer","description":"The second number."}},"required":["a","b"]}`),
	}}
	saysFive = regexp.MustCompile(`(?i)\b(5|five)\b`)
	saysRed  = regexp.MustCompile(`(?i)\bred\b`)
)

func (t *trial) tools(ctx context.Context) (string, error) {
	question := llm.Message{Role: llm.User, Content: "Call the tool add with a=2 and b=3, and then tell me its result."}
	reply, err := t.say(ctx, add, question)
	switch {
	case err != nil:
		return "", err
	case len(reply.Calls) == 0 && llm.WrittenCall(reply.Content, add) != "":
		return "", fmt.Errorf("it wrote the call as text: %s; the server needs a chat template that knows this model's calls", t.quote(reply.Content))
	case len(reply.Calls) == 0:
		return "", fmt.Errorf("it called no tool, and said %s; choose a model that was trained to call tools", t.quote(reply.Content))
	}
	call := reply.Calls[0]
	var got struct{ A, B json.Number }
	if json.Unmarshal([]byte(call.Arguments), &got) != nil || call.Name != "add" || got.A != "2" || got.B != "3" {
		return "", fmt.Errorf("it called %s with %s, not add with a=2 and b=3", t.quote(call.Name), t.quote(call.Arguments))
	}
	reply.Calls = reply.Calls[:1]
	answer, err := t.say(ctx, add, question, reply, llm.Message{Role: llm.Result, CallID: call.ID, Tool: call.Name, Content: "5"})
	switch {
	case err != nil:
		return "", err
	case len(answer.Calls) > 0:
		return "", errors.New("it called add(a=2, b=3), and when given the result called a tool again")
	case !saysFive.MatchString(answer.Content):
		return "", fmt.Errorf("it called add(a=2, b=3), and when given 5 said %s", t.quote(answer.Content))
	}
	return "it called add(a=2, b=3), and then said " + t.quote(answer.Content), nil
}

func (t *trial) vision(ctx context.Context) (string, error) {
	if t.Blind(ctx) {
		return "", errors.New("the server says that this model cannot read pictures; choose one that can, or set the profile's vision to false")
	}
	var square bytes.Buffer
	if err := png.Encode(&square, image.NewPaletted(image.Rect(0, 0, 128, 128), color.Palette{color.RGBA{R: 255, A: 255}})); err != nil {
		return "", err
	}
	reply, err := t.say(ctx, nil, llm.Message{
		Role: llm.User, Content: "What colour is this picture? Answer with one word.", Images: []llm.Image{{Type: "image/png", Data: square.Bytes()}},
	})
	if err == nil && !saysRed.MatchString(reply.Content) {
		err = fmt.Errorf("shown a red square, it said %s; choose a model that can read pictures, or set the profile's vision to false", t.quote(reply.Content))
	}
	return "shown a red square, it said " + t.quote(reply.Content), err
}
