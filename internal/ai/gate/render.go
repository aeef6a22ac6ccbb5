package gate

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/ai/tool"
	"github.com/superfarm/superfarm/internal/platform/failure"
	"github.com/superfarm/superfarm/internal/platform/fence"
)

const (
	maxText    = 60_000
	maxSummary = 600
	// frame is room for the marked block's own lines and the notes of a cut.
	frame = 240
)

// render is the only place where a result becomes text for a model. It masks
// before it cuts, since half a secret would not be recognised.
func (g *Gate) render(o outcome, chars int) string {
	room := max(min(cmp.Or(chars, maxText), maxText)-frame, frame)
	own, theirs := g.opts.Mask(o.Text), g.opts.Mask(strings.Trim(o.problem+"\n"+o.Device, "\n"))
	if o.Page && o.Device != "" {
		if theirs = g.opts.Mask(strings.TrimSuffix(o.Device, "\n")); chars == 0 {
			return visible(own, "\n\t") + "\n" + fence.Device(visible(theirs, "\n\t"))
		}
	}
	own = cut(visible(own, "\n\t"), max(room/2, room-utf8.RuneCountInString(theirs)))
	if theirs == "" {
		return own
	}
	block := fence.Device(cut(visible(theirs, "\n\t"), room-utf8.RuneCountInString(own)))
	return strings.TrimLeft(own+"\n", "\n") + block
}

// explain words an error: what the farm says of it, and what belongs in the marked block.
func explain(what string, err error) (own, problem string) {
	described := failure.Describe(err)
	if own, ok := errors.AsType[tool.OwnWordsError](err); ok {
		return what + ": " + described.Message, own.Device
	}
	if described.Code == api.CodeBusy && described.Detail["lease"] != nil {
		return what + ". A lease is in the way, and no task: use another Android, or tell the user.", described.Message
	}
	return what + "." + nextStep(described.Code), described.Message
}

// nextStep says what to try after a kind of failure.
func nextStep(code api.Code) string {
	switch code {
	case api.CodeValidation, api.CodeBadRequest, api.CodeTooLarge:
		return " Correct the arguments and call again."
	case api.CodeNotFound:
		return " Look up what exists with a list_ tool, and call again."
	case api.CodeForbidden, api.CodeUnauthorized, api.CodeLeaseEnded:
		return " This token was not granted that; tell the user."
	case api.CodeBusy:
		return " Find the task in the way with list_tasks, and wait for it with wait_for_task."
	case api.CodeDeviceUnavailable, api.CodeScreenOffline, api.CodeScreenBooting:
		return " Check the Android with get_android; start_androids starts it."
	case api.CodeScreenError:
		return " Try again in a moment. press_key, and tap with x and y, work on a screen that cannot be read."
	case api.CodeTimeout, api.CodeCancelled, api.CodeInterrupted, api.CodeUnavailable:
		return " Look at how things stand before you try again."
	default:
		return " The reason follows."
	}
}

// line makes text fit for a card: masked, on one line, with nothing hidden, and short.
func (g *Gate) line(text string, limit int) string {
	return cut(visible(g.opts.Mask(text), ""), limit)
}

// shown returns arguments as a card has them.
func (g *Gate) shown(arguments json.RawMessage) json.RawMessage {
	// JSON spells these out itself.
	clean := func(text string) string { return visible(g.opts.Mask(text), "\n\t") }
	var walk func(any) any
	walk = func(value any) any {
		switch value := value.(type) {
		case string:
			return clean(value)
		case []any:
			for i := range value {
				value[i] = walk(value[i])
			}
		case map[string]any:
			fields := make(map[string]any, len(value))
			for name, field := range value {
				fields[clean(name)] = walk(field)
			}
			return fields
		}
		return value
	}
	if value := decode(arguments); value != nil {
		return tool.Encode(walk(value))
	}
	return json.RawMessage("{}")
}

// visible spells out, as in \u202e, each character that does not show or that
// steers the display, but for those in keep.
func visible(text, keep string) string {
	var b strings.Builder
	for _, r := range text {
		joins := keep != "" && (r == '\u200c' || r == '\u200d') // scripts and emoji need them
		if unicode.IsGraphic(r) || joins || strings.ContainsRune(keep, r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(fmt.Sprintf("%+q", r), "'"))
		}
	}
	return b.String()
}

// cut returns the first characters of text, and says how many more it had.
func cut(text string, limit int) string {
	seen := 0
	for at := range text {
		if seen >= limit {
			return fmt.Sprintf("%s… (%d more characters)", text[:at], utf8.RuneCountInString(text[at:]))
		}
		seen++
	}
	return text
}
