package maestro

import (
	"cmp"
	"context"
	"fmt"

	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/flow"
	"github.com/superfarm/superfarm/internal/automation/maestro/fake"
	"github.com/superfarm/superfarm/internal/automation/maestro/selector"
)

type (
	inputText   struct{ text string }
	inputRandom struct {
		kind   string // as package fake names it
		length int
	}
	eraseText    struct{ characters int }
	copyText     struct{ from *selector.Selector }
	setClipboard struct{ text string }
	pasteText    struct{}
	pressKey     struct{ key device.Keycode }
	hideKeyboard struct{}
)

var back = pressKey{device.KeyBack}

// keys holds the codes that Maestro sends, but for Tab, where it sends Space's.
var keys = map[string]device.Keycode{
	"Enter": 66, "Backspace": 67, "Back": 4, "Home": 3, "Lock": 276, "Power": 26, "Escape": 111, "Tab": 61,
	"Volume Up": 24, "Volume Down": 25,
	"Remote Dpad Up": 19, "Remote Dpad Down": 20, "Remote Dpad Left": 21, "Remote Dpad Right": 22, "Remote Dpad Center": 23,
	"Remote Media Play Pause": 85, "Remote Media Stop": 86, "Remote Media Next": 87, "Remote Media Previous": 88,
	"Remote Media Rewind": 89, "Remote Media Fast Forward": 90,
	"Remote System Navigation Up": 280, "Remote System Navigation Down": 281,
	"Remote Button A": 96, "Remote Button B": 97, "Remote Menu": 82,
	"TV Input": 178, "TV Input HDMI 1": 243, "TV Input HDMI 2": 244, "TV Input HDMI 3": 245,
}

func readKey(o *options) action {
	o.required("key")
	if n := o.raw("key"); n != nil {
		return pressKey{readNode(o.parser, n, "key", oneOf(keys))}
	}
	return nil
}

func readRandom(kind string) func(*options) action {
	return func(o *options) action {
		length := fixedOr(o, "length", whole(-device.MaxText, device.MaxText), 0)
		if length <= 0 {
			length = 8
		}
		return inputRandom{kind, length}
	}
}

func readErase(o *options) action {
	return eraseText{min(fixedOr(o, "charactersToErase", anyWhole, 50), device.MaxText)}
}

func (a inputText) play(ctx context.Context, p *player) error {
	if name := flow.SecretNamed(a.text); p.TypesSecret(name) {
		_, err := p.Type(ctx, engine.Typing{Vault: name})
		return err
	}
	e := p.evaluator(ctx)
	text := e.private(a.text)
	if e.err != nil {
		return e.err
	}
	return p.typeText(ctx, text)
}

func (a inputRandom) play(ctx context.Context, p *player) error {
	return p.typeText(ctx, fmt.Sprint(fake.Make(a.kind, a.length, 0)))
}

func (pasteText) play(ctx context.Context, p *player) error {
	return p.typeText(ctx, p.scripts.Copied())
}

func (p *player) typeText(ctx context.Context, text string) error {
	if text == "" {
		return nil
	}
	password, err := p.Type(ctx, engine.Typing{Text: text, Lenient: true})
	if err == nil && !password {
		p.Note("typed %q", text)
	}
	return err
}

func (a eraseText) play(ctx context.Context, p *player) error {
	return p.Erase(ctx, max(a.characters, 0))
}

func (a copyText) play(ctx context.Context, p *player) error {
	e := p.evaluator(ctx)
	element := e.selector(a.from)
	if e.err != nil {
		return e.err
	}
	found, err := p.find(ctx, element)
	if err == nil {
		p.scripts.Copy(cmp.Or(found.Node.Text, found.Node.Hint, found.Node.Desc))
	}
	return err
}

func (a setClipboard) play(ctx context.Context, p *player) error {
	e := p.evaluator(ctx)
	p.scripts.Copy(e.private(a.text))
	return e.err
}

func (a pressKey) play(ctx context.Context, p *player) error { return p.Press(ctx, a.key) }

func (hideKeyboard) play(ctx context.Context, p *player) error {
	if err := p.HideKeyboard(ctx); err != nil {
		return err
	}
	return p.AwaitFor(ctx, optionalTime, func() error {
		shown, err := p.Device.KeyboardShown(ctx)
		if shown {
			return engine.Missf("Back did not close the keyboard; tap a text on the screen instead")
		}
		return err
	})
}
