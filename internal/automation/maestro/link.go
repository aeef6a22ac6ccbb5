package maestro

import (
	"context"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/automation/engine"
	"github.com/superfarm/superfarm/internal/automation/maestro/selector"
)

type openLink struct {
	link                string
	browser, autoVerify bool
}

func readOpenLink(o *options) action {
	return openLink{o.requiredText("link"), o.flag("browser"), o.flag("autoVerify")}
}

func (a openLink) play(ctx context.Context, p *player) error {
	e := p.evaluator(ctx)
	link := e.private(a.link)
	if e.err != nil {
		return e.err
	}
	apps := []string{""}
	if a.browser {
		apps = []string{"com.android.chrome", "org.mozilla.firefox", ""}
	}
	if err := p.open(ctx, link, apps...); err != nil || !a.autoVerify {
		return err
	}
	if err := p.answerChooser(ctx, link); err != nil {
		return err
	}
	// Chrome's first run asks for its terms, and then to sign in.
	for _, id := range []string{"com.android.chrome:id/terms_accept", "com.android.chrome:id/negative_button"} {
		button, err := p.showing(ctx, id)
		if button != nil {
			var t engine.Target
			if t, err = p.Locate(ctx, button); err == nil {
				err = p.Tap(ctx, t, engine.Touch{})
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// open gives a link to the first of the apps that takes it; "" is Android's choice.
// It counts as input, since an app may act on a link each time.
func (p *player) open(ctx context.Context, link string, apps ...string) error {
	if err := p.Rest(ctx); err != nil {
		return err
	}
	return p.Send(ctx, "the link", func() (err error) {
		for _, app := range apps {
			if err = p.Device.OpenURL(ctx, link, app); api.CodeOf(err) != api.CodeNotFound {
				break
			}
		}
		return err
	})
}

// answerChooser picks the flow's app if Android asks which one should open the link.
func (p *player) answerChooser(ctx context.Context, link string) error {
	if once, err := p.showing(ctx, "android:id/button_once"); once == nil {
		return err
	}
	app, err := p.app(ctx, p.flow.root.appID)
	if err == nil {
		err = p.Press(ctx, device.KeyBack)
	}
	if err != nil {
		return err
	}
	return p.open(ctx, link, app, "")
}

// showing returns a selector for an id, if the screen at rest has it.
func (p *player) showing(ctx context.Context, id string) (*selector.Selector, error) {
	tree, err := p.Glance(ctx)
	if tree == nil {
		return nil, err
	}
	s := &selector.Selector{ID: &id}
	if n, err := match(s, tree); n == nil {
		return nil, err
	}
	return s, nil
}
