package engine

import (
	"context"

	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/automation/flow"
)

func (p *player) launch(ctx context.Context, a flow.Launch) error {
	pkg := a.Package.Expand(p.values)
	err := p.LaunchBy(ctx, pkg, func() error {
		if a.Fresh {
			if err := p.device.ForceStop(ctx, pkg); err != nil {
				return err
			}
		}
		_, err := p.device.Launch(ctx, pkg, a.Activity.Expand(p.values))
		return err
	})
	if err != nil || a.Wait == nil {
		return err
	}
	return p.waitFor(ctx, a.Wait)
}

func (p *player) tap(ctx context.Context, a flow.Tap) error {
	if a.Target == nil {
		screen, err := p.Area(ctx, nil)
		if err != nil {
			return err
		}
		return p.TapAt(ctx, Pixel(screen, a.At), Touch{Hold: a.Hold})
	}
	t, err := p.locator(a.Target)(ctx)
	if err != nil {
		return err
	}
	return p.Tap(ctx, t, Touch{Hold: a.Hold})
}

func (p *player) typeText(ctx context.Context, a flow.Type) error {
	text := a.Text.Expand(p.values)
	if err := flow.CheckTypable(text); err != nil {
		return failf("%v", err)
	}
	if a.Secret {
		p.conceal(a.Text)
	}
	password, err := p.typeInto(ctx, Typing{Text: text, Vault: a.Vault, Clear: a.Clear, Secret: a.Secret, literal: len(a.Text.Variables()) == 0}, p.locator(a.Into))
	if password {
		p.conceal(a.Text)
	} else if err == nil {
		p.reveal(a.Text)
	}
	if err != nil || !a.Enter {
		return err
	}
	if err := p.clearOfPopUps(ctx); err != nil {
		return err
	}
	if err := p.allowKeys(ctx); err != nil {
		return err
	}
	return p.sendKey(ctx, device.KeyEnter)
}

func (p *player) back(ctx context.Context, a flow.Back) error {
	for range a.Presses {
		if a.Until != nil {
			if holds, err := p.decide(ctx, a.Until); holds || err != nil {
				return err
			}
		}
		if err := p.Press(ctx, device.KeyBack); err != nil {
			return err
		}
	}
	if a.Until == nil {
		return nil
	}
	return p.waitFor(ctx, a.Until)
}

func (p *player) swipe(ctx context.Context, a flow.Swipe) error {
	in, err := p.area(a.In)
	if err != nil {
		return err
	}
	within, err := p.Area(ctx, in)
	if err != nil {
		return err
	}
	return p.Swipe(ctx, Pixel(within, a.From), Pixel(within, a.To), a.Duration)
}

func (p *player) scrollTo(ctx context.Context, a flow.ScrollTo) error {
	target, err := p.finder(a.Target)
	if err != nil {
		return err
	}
	how := Scrolling{Target: target, Direction: a.Direction, MaxSwipes: a.MaxSwipes}
	if how.In, err = p.area(a.In); err != nil {
		return err
	}
	err = p.ScrollTo(ctx, how)
	if !IsAbsent(err) || !target.hasFallback() {
		return err
	}
	// Only now that the whole list lacks it is a likeness taken, on the way back.
	target.lenient = func() bool { return true }
	how.Direction = how.Direction.Opposite()
	if again := p.ScrollTo(ctx, how); again != nil {
		if IsAbsent(again) {
			return err
		}
		return again
	}
	p.noteMatch(target)
	return nil
}

// area returns the Finder for where to swipe, which is nil for no element.
func (p *player) area(e *flow.Element) (Finder, error) {
	if e == nil {
		return nil, nil
	}
	return p.finder(e)
}
