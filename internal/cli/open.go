package cli

import (
	"cmp"
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/browser"
	"github.com/superfarm/superfarm/internal/platform/selector"
	"github.com/superfarm/superfarm/internal/platform/suggest"
)

var (
	panelPages = []string{"dashboard", "androids", "android", "control", "leases", "apps", "automation", "workdirs", "network", "media", "backups", "assistant", "pilot", "approvals", "access", "system", "settings"}
	// pagePath has what a selector and a flow's name need, and nothing that means something to a URL or a launcher.
	pagePath    = regexp.MustCompile(`^[\w/.:,!-]{0,200}$`)
	androidPage = regexp.MustCompile(`^[1-9]\d{0,8}(/|$)`)
)

// panelPage returns what follows #/ in the address of the page that a user named.
func panelPage(text string) (string, error) {
	page := strings.TrimLeft(text, "#/")
	if androidPage.MatchString(page) {
		page = "android/" + page
	}
	if page == "super" { // the original Super Farm's, whose content is there
		page = "dashboard"
	}
	first, rest, _ := strings.Cut(page, "/")
	switch {
	case !pagePath.MatchString(page):
		return "", usagef("%.60q is not a page of the panel; give what follows #/ in its address, such as android/3/logs", text)
	case page != "" && !slices.Contains(panelPages, first):
		return "", usagef("the panel has no page %q%s", first, cmp.Or(suggest.Hint(first, panelPages), "; it has "+strings.Join(panelPages, ", ")))
	case first == "android" && !androidPage.MatchString(rest):
		return "", usagef("the page of an Android takes its number, as in android/3")
	case first == "control" && rest != "":
		if _, err := selector.Parse(rest); err != nil {
			return "", usageError{err}
		}
	}
	return page, nil
}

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
		Long: `PAGE is dashboard, androids, android/ID or just ID, android/ID/logs,
control/SELECTOR, apps, automation, automation/runs/TASK, workdirs,
workdirs/agents/TASK, network, media, backups, assistant, pilot,
pilot/sessions/TASK, approvals, access, access/secrets, system or settings.

The link holds a code that signs one browser in, within two minutes, with the
rights of your token. $BROWSER names the browser, if not the usual one. Where
there is none, as over ssh, and with --json, the link is printed.`,
		Example: `sf open
sf open 3
sf open control/tag:qa
sf open --print`,
		RunE: offline(func(ctx context.Context, args []string) error {
			page, err := panelPage(optionalArg(args, 0, ""))
			if err != nil {
				return err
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
