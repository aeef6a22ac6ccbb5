package assistant

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/models"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
	"github.com/superfarm/superfarm/internal/platform/llm"
	"github.com/superfarm/superfarm/internal/platform/task"
)

const (
	// maxUnusable is how many replies that are neither a call nor an answer end a turn.
	maxUnusable = 3
	// maxSqueezes is how often a chat is halved after the server has found it too long.
	maxSqueezes = 3
)

// turn is the answering of one message.
type turn struct {
	Options
	c     *conversation
	asker *auth.Caller
	model *models.Model

	limits   config.Assistant
	system   llm.Message
	tools    []llm.Tool
	classes  map[string]api.ToolClass
	planning bool
	// left is what remains of max_seconds.
	left time.Duration
	// room is how many tokens the chat may take, beside the prompt, the tools and the answer.
	room int

	calls, unusable int
	repeats         repeats
	// picture is the latest result that had one. Older pictures are not sent again.
	picture llm.Message
	ended   bool
}

// work is the turn's task. Whoever may read tasks sees how it ends, so that says nothing of the conversation.
func (t *turn) work(ctx context.Context, _ *task.Job) (string, error) {
	answer, err := t.run(ctx)
	if err != nil && task.Interrupted(ctx) {
		err = errStopped
	} else if err != nil && ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	t.ended = true
	t.c.end(answer, err)
	if err != nil {
		return "", api.Errorf(codeOf(err), "the Assistant gave no answer; its conversation says why")
	}
	return "answered", nil
}

// end closes a turn whose work never began, or panicked.
func (t *turn) end() {
	if !t.ended {
		t.c.end("", api.Errorf(api.CodeCancelled, "the turn's task was refused or ended early"))
	}
}

func (t *turn) run(ctx context.Context) (answer string, err error) {
	settings := t.Config()
	t.limits, t.left = settings.AI.Assistant, settings.AI.Assistant.MaxSeconds.Duration()
	if err := t.offer(); err != nil {
		return "", err
	}
	t.system = llm.Message{Role: llm.System, Content: t.prompt(settings)}
	t.room = t.model.Context - min(t.model.MaxTokens, t.model.Context/4) - tokens(t.system) - toolTokens(t.tools)

	// aside is a reply that could not be used and the farm's word on it. It is not kept.
	var aside []llm.Message
	for range t.limits.MaxSteps {
		reply, err := t.ask(ctx, aside)
		if errors.Is(err, llm.ErrCutOff) {
			_ = t.say(api.EntryModel, reply.Content) // the turn's end is stored next
			return "", api.Errorf(api.CodeTooLarge, "%w, so no call in it ran; raise the profile's max_tokens (%d) or num_ctx (%d)", err, t.model.MaxTokens, t.model.Context)
		} else if err != nil {
			return "", err
		}
		if len(reply.Calls) > 0 {
			aside, err = nil, t.callAll(ctx, reply)
		} else if fault, again := t.fault(reply.Content); fault != "" {
			aside = []llm.Message{{Role: llm.Assistant, Content: cmp.Or(excerpt.Cut(strings.TrimSpace(reply.Content), 400), "(nothing)")}, {Role: llm.User, Content: again}}
			err = t.reject(reply.Content, fault)
		} else {
			return strings.TrimSpace(reply.Content), nil
		}
		if err != nil {
			return "", err
		}
	}
	return "", limitReached("max_steps", t.limits.MaxSteps, "model turns")
}

func limitReached(setting string, limit int, unit string) error {
	return api.Errorf(api.CodeRefused, "stopped at the limit of %d %s for one message; say \"go on\", ask for less, or raise ai.assistant.%s", limit, unit, setting)
}

// fault says why a reply with no calls is no answer either, and what to tell the model.
func (t *turn) fault(text string) (fault, again string) {
	written := llm.WrittenCall(text, t.tools)
	switch {
	case strings.TrimSpace(text) == "":
		return "gave an empty reply", againEmpty
	case written == "":
		return "", ""
	case t.deviceSaid(written):
		return "repeated a tool call from a device's text", againQuoted
	}
	return "wrote a tool call as text", againWritten
}

// deviceSaid looks past the spaces and escapes with which text is listed and copied.
func (t *turn) deviceSaid(text string) bool {
	plain := strings.NewReplacer(`\`, "", " ", "", "`", "").Replace
	return slices.ContainsFunc(t.c.view(0).Entries, func(e api.Entry) bool {
		return e.Call != nil && strings.Contains(plain(e.Call.Device), plain(text))
	})
}

func (t *turn) reject(text, fault string) error {
	if err := t.say(api.EntryModel, text); err != nil {
		return err
	}
	if t.unusable++; t.unusable == maxUnusable {
		return api.Errorf(api.CodeRefused, "the model %s, and %d of its replies could not be used; check it with: sf ai models test %s", fault, maxUnusable, t.model.Name)
	}
	return t.say(api.EntryNote, "The model "+fault+". That runs nothing and is no answer, so it is asked again.")
}

func (t *turn) say(kind api.EntryKind, text string) error {
	if text = strings.TrimSpace(text); text == "" {
		return nil
	}
	return t.c.change(func() { t.c.add(api.Entry{Kind: kind, Text: text}) })
}

// timed runs something on the turn's clock, which stands still at all other times.
func (t *turn) timed(ctx context.Context, do func(context.Context) error) error {
	late := api.Errorf(api.CodeTimeout, "stopped at the limit of %s for one message; ask for less, or raise ai.assistant.max_seconds", t.limits.MaxSeconds.Duration())
	ctx, cancel := context.WithTimeoutCause(ctx, t.left, late)
	defer cancel()
	start := time.Now()
	err := ctx.Err()
	if err == nil {
		err = do(ctx)
	}
	t.left -= time.Since(start)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// ask gets the model's next reply, from as much of the chat as its context takes.
func (t *turn) ask(ctx context.Context, aside []llm.Message) (reply llm.Message, err error) {
	history := t.c.history()
	for i, m := range slices.Backward(history) {
		if m.Role == llm.Result && m.CallID == t.picture.CallID {
			history[i].Images = t.picture.Images
			break
		}
	}
	for squeezes := 0; ; squeezes++ {
		chat, fits := fit(history, t.room-tokens(aside...))
		if !fits && err == nil {
			err = t.tooSmall(slices.Concat(chat, aside))
		}
		if !fits {
			return reply, err
		}
		err = t.timed(ctx, func(ctx context.Context) (err error) {
			reply, err = t.model.Chat(ctx, llm.Request{Messages: slices.Concat([]llm.Message{t.system}, chat, aside), Tools: t.tools, Stream: t.stream()})
			return err
		})
		if !errors.Is(err, llm.ErrTooLong) || squeezes == maxSqueezes {
			return reply, err
		}
		// The server's count is the one that holds.
		t.room = tokens(aside...) + tokens(chat...)/2
	}
}

func (t *turn) tooSmall(chat []llm.Message) error {
	need := fmt.Sprintf("the instructions, %d tools and the message take about %d tokens with room for an answer", len(t.tools), t.model.Context-t.room+tokens(chat...))
	return api.Errorf(api.CodeTooLarge, "%s, and the model's context is %d; raise ai.models.%s.num_ctx, shorten the message, or take tools away with ai.deny", need, t.model.Context, t.model.Name)
}

// stream shows a reply as it comes. The end of it is held back, where a secret may have begun.
func (t *turn) stream() func(string) {
	var seen string
	var shown strings.Builder
	masker := t.Vault.Masker()
	masking := masker.Stream()
	return func(text string) {
		if len(text) <= len(seen) || !strings.HasPrefix(text, seen) { // the request was made again
			seen, masking = "", masker.Stream()
			shown.Reset()
		}
		shown.WriteString(masking.Add(text[len(seen):]))
		seen = text
		t.c.note(func() { t.c.Partial = strings.TrimLeft(shown.String(), " \t\r\n") })
	}
}
