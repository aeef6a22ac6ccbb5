package cli

import (
	"context"
	"errors"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/browser"
)

var panelPage = regexp.MustCompile(`^[\w/.-]{0,200}$`)

// panelLink leads to a page of the panel, and signs one browser in.
type panelLink struct {
	URL     string    `json:"url"`
	Expires time.Time `json:"expires,omitzero"`
}

func (a *app) openCommand() *cobra.Command {
	var printOnly bool
	cmd := &cobra.Command{
		Use:   "open [PAGE]",
		Short: "Open the panel in a browser, signed in",
		Long: `The link holds a code that signs one browser in, within two minutes, with the
rights of your token. $BROWSER names the browser, if not the usual one. Where
there is none, as over ssh, and with --json, the link is printed.`,
		Example: `sf open
sf open androids/3
sf open --print`,
		RunE: offline(func(ctx context.Context, args []string) error {
			page := strings.TrimLeft(strings.Join(args, ""), "#/")
			if !panelPage.MatchString(page) {
				return usagef("%.60q is not a page of the panel; give what follows #/ in its address, such as androids/3", page)
			}
			if err := a.connect(); err != nil {
				return err
			}
			// A token that is refused is said here, before a browser starts.
			if _, err := a.farm.Me(ctx); err != nil {
				return err
			}
			if !printOnly && !a.json && a.browse(ctx, page) {
				return nil
			}
			link, err := a.panelLink(ctx, page)
			if err != nil {
				return err
			}
			return a.answer(link, func() {
				a.Out.Linef("%s", link.URL)
				if !link.Expires.IsZero() {
					a.notef("It signs one browser in, within two minutes.")
				}
			})
		}),
	}
	cmd.Flags().BoolVar(&printOnly, "print", false, "print the link, and open no browser")
	return cmd
}

// panelLink puts the code after the #, which a browser sends to no server or proxy.
func (a *app) panelLink(ctx context.Context, page string) (panelLink, error) {
	address := a.farm.URL() + "/#/" + page
	code, err := a.farm.SignInCode(ctx)
	if api.CodeOf(err) == api.CodeConflict { // no token is asked for
		return panelLink{URL: address}, nil
	}
	return panelLink{URL: address + "?code=" + code.Code, Expires: code.Expires}, err
}

// browse reports whether it opened a page of the panel.
func (a *app) browse(ctx context.Context, page string) bool {
	err := browser.Open(ctx, func() (string, error) {
		link, err := a.panelLink(ctx, page)
		return link.URL, err
	})
	switch {
	case err == nil:
		a.donef("Opened the panel at %s in your browser.", a.farm.URL())
	case !errors.Is(err, browser.ErrNone) && ctx.Err() == nil:
		a.warnf("Cannot open a browser: %v", err)
	}
	return err == nil
}
