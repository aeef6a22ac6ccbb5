package channeltest

import (
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
)

// The one bot of the stand-in for Telegram, and the one chat that it is in.
const (
	TelegramToken = "123456:stand-in-bot-token-0001"
	TelegramChat  = "-1001234567890"
)

var secretToken = regexp.MustCompile(`^[\w-]{0,256}$`)

// Telegram is the Bot API. As a local Bot API server does, it takes a webhook over HTTP and on any port.
type Telegram struct {
	Room
	hook, secret string
	open         map[string]bool // the presses that can still be answered
	lastUpdate   int
	updates      []object // not confirmed yet
}

// A refusal is an answer with "ok": false.
type refusal struct {
	code        int
	description string
	retryAfter  int
}

func badRequest(why string) refusal {
	return refusal{code: http.StatusBadRequest, description: "Bad Request: " + why}
}

func (g *Telegram) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var result any = refusal{code: http.StatusUnauthorized, description: "Unauthorized"}
	if method, ok := strings.CutPrefix(r.URL.Path, "/bot"+TelegramToken+"/"); ok && strings.EqualFold(method, "getUpdates") {
		result = g.getUpdates(r)
	} else if ok {
		result = g.call(strings.ToLower(method), r.FormValue)
	}
	no, refused := result.(refusal)
	if !refused {
		answer(w, http.StatusOK, object{"ok": true, "result": result})
		return
	}
	body := object{"ok": false, "error_code": no.code, "description": no.description}
	if no.retryAfter > 0 {
		body["parameters"] = object{"retry_after": no.retryAfter}
	}
	answer(w, no.code, body)
}

func (g *Telegram) call(method string, arg func(string) string) any {
	g.mu.Lock()
	defer g.mu.Unlock()
	switch method {
	case "getwebhookinfo":
		return object{"url": g.hook, "has_custom_certificate": false, "pending_update_count": len(g.updates)}
	case "setwebhook", "deletewebhook":
		if !secretToken.MatchString(arg("secret_token")) {
			return badRequest("secret token contains unallowed characters")
		}
		if g.hook, g.secret = arg("url"), arg("secret_token"); arg("drop_pending_updates") == "true" {
			g.updates = nil
		}
		return true
	case "answercallbackquery":
		if !g.open[arg("callback_query_id")] {
			return badRequest("query is too old and response timeout expired or query ID is invalid")
		}
		if len([]rune(arg("text"))) > 200 {
			return badRequest("MESSAGE_TOO_LONG")
		}
		delete(g.open, arg("callback_query_id"))
		g.told = append(g.told, arg("text"))
		return true
	case "sendmessage", "editmessagetext":
		return g.write(method == "editmessagetext", arg)
	}
	return refusal{code: http.StatusNotFound, description: "Not Found"}
}

func (g *Telegram) write(edit bool, arg func(string) string) any {
	if seconds := g.takeLimit(); seconds > 0 {
		return refusal{http.StatusTooManyRequests, fmt.Sprint("Too Many Requests: retry after ", seconds), seconds}
	}
	if arg("chat_id") != TelegramChat {
		return badRequest("chat not found")
	}
	m, fault := readText(arg("text"), arg("entities"))
	if fault == "" {
		m.Buttons, fault = readKeyboard(arg("reply_markup"))
	}
	id, _ := strconv.Atoi(arg("message_id"))
	switch {
	case fault != "":
		return badRequest(fault)
	case !edit:
		g.messages = append(g.messages, m)
		id = len(g.messages)
	case id < 1 || id > len(g.messages):
		return badRequest("message to edit not found")
	case reflect.DeepEqual(g.messages[id-1], m):
		return badRequest("message is not modified")
	default:
		g.messages[id-1] = m
	}
	return telegramMessage(id, m.Text)
}

func telegramMessage(id int, text string) object {
	return object{"message_id": id, "date": 1700000000, "chat": object{"id": json.Number(TelegramChat), "type": "supergroup"}, "text": text}
}

// readText counts in UTF-16, as entities do.
func readText(text, entities string) (m Message, fault string) {
	units := utf16.Encode([]rune(text))
	var list []struct {
		Type           string
		Offset, Length int
	}
	switch {
	case strings.TrimSpace(text) == "":
		return m, "message text is empty"
	case len(units) > 4096:
		return m, "message is too long"
	case entities != "" && json.Unmarshal([]byte(entities), &list) != nil:
		return m, "can't parse entities JSON object"
	}
	m.Text = text
	for _, e := range list {
		if e.Offset < 0 || e.Length < 1 || e.Offset+e.Length > len(units) {
			return m, "an entity ends after the end of the text"
		}
		if e.Type == "pre" {
			m.Code += string(utf16.Decode(units[e.Offset : e.Offset+e.Length]))
		}
	}
	return m, ""
}

func readKeyboard(markup string) (buttons map[string]string, fault string) {
	if markup == "" {
		return nil, ""
	}
	var keyboard struct {
		Rows [][]struct {
			Text string `json:"text"`
			Data string `json:"callback_data"`
		} `json:"inline_keyboard"`
	}
	if json.Unmarshal([]byte(markup), &keyboard) != nil || keyboard.Rows == nil {
		return nil, `field "inline_keyboard" must be of type Array`
	}
	for _, button := range slices.Concat(keyboard.Rows...) {
		if button.Text == "" || button.Data == "" || len(button.Data) > 64 {
			return nil, "BUTTON_DATA_INVALID"
		}
		if buttons == nil {
			buttons = map[string]string{}
		}
		buttons[button.Text] = button.Data
	}
	return buttons, ""
}

// getUpdates forgets the updates before the offset, and waits for others.
func (g *Telegram) getUpdates(r *http.Request) any {
	offset, _ := strconv.Atoi(r.FormValue("offset"))
	seconds, _ := strconv.Atoi(r.FormValue("timeout"))
	timeout := time.After(time.Duration(seconds) * time.Second)
	for {
		g.mu.Lock()
		g.updates = slices.DeleteFunc(g.updates, func(u object) bool { return u["update_id"].(int) < offset })
		hook, updates, news := g.hook, append([]object{}, g.updates...), g.news()
		g.mu.Unlock()
		if hook != "" {
			return refusal{code: http.StatusConflict, description: "Conflict: can't use getUpdates method while webhook is active"}
		}
		if len(updates) > 0 {
			return updates[:min(len(updates), 100)]
		}
		select {
		case <-news:
		case <-timeout:
			return updates
		case <-r.Context().Done():
			return updates
		}
	}
}

// Press returns the CallbackQuery of a new press of a button. A client can put any value in one.
func (g *Telegram) Press(user, value string) string {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.open == nil {
		g.open = map[string]bool{}
	}
	id := fmt.Sprint("43821", presses.Add(1))
	g.open[id] = true
	return encode(object{
		"id": id, "from": object{"id": json.Number(user), "is_bot": false, "first_name": "Somebody"},
		"message": telegramMessage(1, "a card"), "chat_instance": "-77", "data": value,
	})
}

func (g *Telegram) update(query string) object {
	g.lastUpdate++
	return object{"update_id": g.lastUpdate, "callback_query": json.RawMessage(query)}
}

// Push keeps a press for getUpdates.
func (g *Telegram) Push(query string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.updates = append(g.updates, g.update(query))
	g.announce()
}

// Request is a press as Telegram posts it to the bot's webhook.
func (g *Telegram) Request(query string) Request {
	g.mu.Lock()
	defer g.mu.Unlock()
	return Request{http.Header{"Content-Type": {"application/json"}, "X-Telegram-Bot-Api-Secret-Token": {g.secret}}, encode(g.update(query))}
}

// Webhook returns what setWebhook was last given.
func (g *Telegram) Webhook() (url, secret string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.hook, g.secret
}
