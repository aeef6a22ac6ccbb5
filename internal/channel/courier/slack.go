package courier

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"

	"github.com/superfarm/superfarm/api"
)

// slackWindow is how far the time of a signed request may be from ours.
const slackWindow = 5 * time.Minute

type slackChat struct {
	Route
	api *slack.Client
}

var silence = log.New(io.Discard, "", 0)

func newSlack(route Route, web client) Chat {
	return slackChat{route, slack.New(route.Token,
		slack.OptionHTTPClient(web), slack.OptionLog(silence), slack.OptionAppLevelToken(route.AppToken),
		slack.OptionAPIURL(strings.TrimSuffix(cmp.Or(route.APIURL, slack.APIURL), "/")+"/"))}
}

func (s slackChat) Open(ctx context.Context) error {
	if _, err := s.api.AuthTestContext(ctx); err != nil || s.AppToken == "" {
		return slackError(err)
	}
	if _, _, err := s.api.StartSocketModeContext(ctx); err != nil {
		return fmt.Errorf("with the app-level token: %w", slackError(err))
	}
	return nil
}

func (slackChat) Close(context.Context) error { return nil }

func (s slackChat) Send(ctx context.Context, m Message) (string, error) {
	options := []slack.MsgOption{
		slack.MsgOptionText(m.Title, true), slack.MsgOptionDisableMarkdown(), slack.MsgOptionBlocks(slackBlocks(m)...),
		// To unfurl a link, Slack would fetch what an agent or an app chose.
		slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl(),
	}
	if chat, stamp, ok := strings.Cut(m.Replaces, " "); ok {
		_, _, _, err := s.api.UpdateMessageContext(ctx, chat, stamp, options...)
		return m.Replaces, slackError(err)
	}
	chat, stamp, err := s.api.PostMessageContext(ctx, s.Chat, options...)
	return chat + " " + stamp, slackError(err)
}

// slackBlocks uses rich text, in which no character is markup.
func slackBlocks(m Message) []slack.Block {
	parts := []slack.RichTextElement{slack.NewRichTextSection(
		slack.NewRichTextSectionTextElement(m.Title+"\n", &slack.RichTextSectionTextStyle{Bold: true}),
		slack.NewRichTextSectionLinkElement(m.Notice.Data.Link, "Open the panel", nil),
	)}
	if m.Body != "" {
		parts = append(parts, &slack.RichTextPreformatted{
			Type: slack.RTEPreformatted, Elements: []slack.RichTextSectionElement{slack.NewRichTextSectionTextElement(m.Body, nil)},
		})
	}
	blocks := []slack.Block{slack.NewRichTextBlock("", parts...)}
	var buttons []slack.BlockElement
	for _, b := range m.Buttons {
		style := slack.StylePrimary
		if b.Danger {
			style = slack.StyleDanger
		}
		buttons = append(buttons, slack.NewButtonBlockElement(b.Label, b.Value, slack.NewTextBlockObject(slack.PlainTextType, b.Label, false, false)).WithStyle(style))
	}
	if buttons != nil {
		blocks = append(blocks, slack.NewActionBlock("", buttons...))
	}
	return blocks
}

var slackFixes = map[string]string{
	"invalid_auth":           "check the token",
	"token_revoked":          "add the channel again with a new token",
	"account_inactive":       "install the app again, and add the channel with its new token",
	"not_allowed_token_type": "a bot's token starts with xoxb-, and an app-level token with xapp-",
	"missing_scope":          "give the bot the scope chat:write, and an app-level token connections:write",
	"not_in_channel":         "invite the bot to that channel",
	"channel_not_found":      "give the channel's id, and invite the bot if it is private",
}

func slackError(err error) error {
	if e, ok := errors.AsType[*slack.RateLimitedError](err); ok {
		return &BusyError{err, e.RetryAfter}
	}
	if e, ok := errors.AsType[slack.StatusCodeError](err); ok && !passing(e.Code) {
		return &RefusalError{err}
	}
	e, ok := errors.AsType[slack.SlackErrorResponse](err)
	if !ok {
		return err
	}
	err = errors.New(strings.TrimSuffix("Slack answered "+e.Err+"; "+slackFixes[e.Err], "; "))
	if slices.Contains([]string{"internal_error", "fatal_error", "service_unavailable", "request_timeout", "ratelimited", "rate_limited"}, e.Err) {
		return err
	}
	return &RefusalError{err}
}

// verify checks the signature before the time, which the library does not: only what Slack did send is called stale.
func (s slackChat) verify(header http.Header, body []byte) error {
	stamp := header.Get("X-Slack-Request-Timestamp")
	mac := hmac.New(sha256.New, []byte(s.Secret))
	mac.Write([]byte("v0:" + stamp + ":"))
	mac.Write(body)
	sent, err := strconv.ParseInt(stamp, 10, 64)
	if err != nil || s.Secret == "" || !hmac.Equal([]byte(header.Get("X-Slack-Signature")), fmt.Appendf(nil, "v0=%x", mac.Sum(nil))) {
		return ErrForged
	}
	if time.Since(time.Unix(sent, 0)).Abs() > slackWindow {
		return api.Errorf(api.CodeStale, "this request's time is more than 5 minutes from the farm's; if Slack has just sent it, set this machine's clock")
	}
	return nil
}

func (s slackChat) Receive(header http.Header, body []byte) (*Press, error) {
	if err := s.verify(header, body); err != nil {
		return nil, err
	}
	form, _ := url.ParseQuery(string(body)) // of what is no form, there is no payload
	if form.Has("ssl_check") {
		return nil, nil
	}
	var callback slack.InteractionCallback
	if json.Unmarshal([]byte(form.Get("payload")), &callback) != nil {
		return nil, api.Errorf(api.CodeBadRequest, "this is no interaction; give this URL to Slack only under Interactivity")
	}
	return s.press(callback), nil
}

func (s slackChat) press(c slack.InteractionCallback) *Press {
	actions := c.ActionCallback.BlockActions
	if c.Type != slack.InteractionTypeBlockActions || len(actions) != 1 || actions[0] == nil {
		return nil
	}
	return &Press{ID: c.User.ID + " " + actions[0].ActionTs, Sender: c.User.ID, Value: actions[0].Value, Tell: func(ctx context.Context, text string) error {
		_, err := s.api.PostEphemeralContext(ctx, c.Channel.ID, c.User.ID, slack.MsgOptionText(text, true), slack.MsgOptionDisableMarkdown())
		return slackError(err)
	}}
}

func (s slackChat) Listen(ctx context.Context, pressed func(Press), trouble func(error)) {
	socket := socketmode.New(s.api, socketmode.OptionLog(silence), socketmode.OptionReadLimit(maxReply))
	var running sync.WaitGroup
	defer running.Wait()
	running.Go(func() {
		// It connects again by itself, until Slack refuses the token.
		if err := socket.RunContext(ctx); ctx.Err() == nil {
			trouble(slackError(err))
		}
	})
	for {
		select {
		case <-ctx.Done():
			return
		case event := <-socket.Events:
			if event.Request != nil && event.Request.EnvelopeID != "" {
				_ = socket.AckCtx(ctx, event.Request.EnvelopeID, nil) // without it, Slack sends the same again
			}
			switch data := event.Data.(type) {
			case *socketmode.ConnectedEvent:
				trouble(nil)
			case *slack.ConnectionErrorEvent:
				trouble(slackError(data.ErrorObj))
			case slack.InteractionCallback:
				if press := s.press(data); press != nil {
					pressed(*press)
				}
			}
		}
	}
}
