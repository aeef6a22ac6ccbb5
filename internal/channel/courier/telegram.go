package courier

import (
	"context"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/go-telegram/bot"
	"github.com/go-telegram/bot/models"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
)

const (
	// pollTime is how long Telegram may hold a request for updates.
	pollTime = 50 * time.Second
	// maxToast is the length of the longest answer to a press.
	maxToast = 200
)

var onlyPresses = []string{"callback_query"}

type telegram struct {
	Route
	web client
	api *bot.Bot
}

func newTelegram(route Route, web client) (_ Chat, err error) {
	t := &telegram{Route: route, web: web}
	t.api, err = t.client(bot.WithHTTPClient(pollTime, web))
	return t, err
}

func (t *telegram) client(options ...bot.Option) (*bot.Bot, error) {
	if t.APIURL != "" {
		options = append(options, bot.WithServerURL(strings.TrimSuffix(t.APIURL, "/")))
	}
	return bot.New(t.Token, append([]bot.Option{bot.WithSkipGetMe(), bot.WithErrorsHandler(func(error) {})}, options...)...)
}

func (t *telegram) Open(ctx context.Context) error {
	hook, err := t.api.GetWebhookInfo(ctx)
	switch {
	case err != nil:
		return telegramError(err)
	case t.Answers && hook.URL != "" && hook.URL != t.Receiver:
		return &RefusalError{errors.New("this bot has a webhook, so another program uses it; make a bot for the farm alone, or delete that webhook")}
	case t.Receiver != "":
		_, err = t.api.SetWebhook(ctx, &bot.SetWebhookParams{URL: t.Receiver, SecretToken: t.Secret, AllowedUpdates: onlyPresses, DropPendingUpdates: true})
	}
	return telegramError(err)
}

func (t *telegram) Close(ctx context.Context) (err error) {
	if t.Receiver != "" {
		_, err = t.api.DeleteWebhook(ctx, &bot.DeleteWebhookParams{})
	}
	return telegramError(err)
}

func units(text string) int { return len(utf16.Encode([]rune(text))) }

func (t *telegram) Send(ctx context.Context, m Message) (string, error) {
	// With no parse mode nothing is markup, and in a block of code nothing becomes a link, a mention or a command.
	text := m.Title + "\n" + m.Notice.Data.Link
	entities := []models.MessageEntity{{Type: models.MessageEntityTypeBold, Length: units(m.Title)}}
	if m.Body != "" {
		entities = append(entities, models.MessageEntity{Type: models.MessageEntityTypePre, Offset: units(text) + 1, Length: units(m.Body)})
		text += "\n" + m.Body
	}
	keyboard := models.InlineKeyboardMarkup{InlineKeyboard: [][]models.InlineKeyboardButton{}}
	if len(m.Buttons) > 0 {
		var row []models.InlineKeyboardButton
		for _, b := range m.Buttons {
			row = append(row, models.InlineKeyboardButton{Text: b.Label, CallbackData: b.Value})
		}
		keyboard.InlineKeyboard = append(keyboard.InlineKeyboard, row)
	}
	noPreview := &models.LinkPreviewOptions{IsDisabled: new(true)}
	if id, err := strconv.Atoi(m.Replaces); err == nil {
		_, err = t.api.EditMessageText(ctx, &bot.EditMessageTextParams{ChatID: t.Chat, MessageID: id, Text: text, Entities: entities, LinkPreviewOptions: noPreview, ReplyMarkup: keyboard})
		if err != nil && strings.Contains(err.Error(), "message is not modified") { // by an attempt whose answer was lost
			err = nil
		}
		return m.Replaces, telegramError(err)
	}
	sent, err := t.api.SendMessage(ctx, &bot.SendMessageParams{ChatID: t.Chat, Text: text, Entities: entities, LinkPreviewOptions: noPreview, ReplyMarkup: keyboard})
	if err != nil {
		return "", telegramError(err)
	}
	return strconv.Itoa(sent.ID), nil
}

func telegramError(err error) error {
	if e, ok := errors.AsType[*bot.TooManyRequestsError](err); ok {
		return &BusyError{err, time.Duration(e.RetryAfter) * time.Second}
	}
	if e, ok := errors.AsType[*bot.MigrateError](err); ok {
		return &RefusalError{fmt.Errorf("the group has become a supergroup; add the channel again with the chat %d", e.MigrateToChatID)}
	}
	switch {
	case errors.Is(err, bot.ErrorUnauthorized), errors.Is(err, bot.ErrorNotFound):
		return &RefusalError{errors.New("Telegram does not know the bot's token; check it with @BotFather")}
	case errors.Is(err, bot.ErrorConflict):
		return errors.New("another program fetches this bot's updates; make a bot for the farm alone")
	case errors.Is(err, bot.ErrorForbidden), errors.Is(err, bot.ErrorBadRequest) && strings.Contains(err.Error(), "chat not found"):
		return &RefusalError{fmt.Errorf("Telegram answered %w; check the chat's id, and add the bot to it or write to the bot first", err)}
	case errors.Is(err, bot.ErrorBadRequest):
		return &RefusalError{fmt.Errorf("Telegram answered %w", err)}
	}
	return err
}

func (t *telegram) Receive(header http.Header, body []byte) (*Press, error) {
	if t.Secret == "" || subtle.ConstantTimeCompare([]byte(header.Get("X-Telegram-Bot-Api-Secret-Token")), []byte(t.Secret)) != 1 {
		return nil, ErrForged
	}
	var update models.Update
	if json.Unmarshal(body, &update) != nil {
		return nil, api.Errorf(api.CodeBadRequest, "this is no update of Telegram's")
	}
	return t.press(update.CallbackQuery), nil
}

func (t *telegram) press(q *models.CallbackQuery) *Press {
	if q == nil {
		return nil
	}
	return &Press{ID: q.ID, Sender: strconv.FormatInt(q.From.ID, 10), Value: q.Data, Tell: func(ctx context.Context, text string) error {
		_, err := t.api.AnswerCallbackQuery(ctx, &bot.AnswerCallbackQueryParams{CallbackQueryID: q.ID, Text: excerpt.Cut(text, maxToast)})
		return telegramError(err)
	}}
}

// poller says when Telegram answers, which the library does not.
type poller struct {
	web      client
	answered func()
}

func (p poller) Do(req *http.Request) (*http.Response, error) {
	reply, err := p.web.Do(req)
	if err == nil && reply.StatusCode == http.StatusOK {
		p.answered()
	}
	return reply, err
}

func (t *telegram) Listen(ctx context.Context, pressed func(Press), trouble func(error)) {
	listener, err := t.client(
		bot.WithHTTPClient(pollTime, poller{t.web, func() { trouble(nil) }}),
		bot.WithAllowedUpdates(onlyPresses), bot.WithNotAsyncHandlers(),
		bot.WithErrorsHandler(func(err error) { trouble(telegramError(err)) }),
		bot.WithDefaultHandler(func(_ context.Context, _ *bot.Bot, update *models.Update) {
			if press := t.press(update.CallbackQuery); press != nil {
				pressed(*press)
			}
		}))
	if err != nil {
		trouble(err)
		return
	}
	listener.Start(ctx)
}
