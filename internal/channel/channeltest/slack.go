package channeltest

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/coder/websocket"
)

// The one app of the stand-in for Slack, and the one channel that its bot is in.
const (
	SlackToken         = "xoxb-stand-in-bot-0001"
	SlackAppToken      = "xapp-stand-in-app-0001"
	SlackSigningSecret = "stand-in-signing-secret-0001"
	SlackChat          = "C0123456789"
	SlackChatName      = "#farm"
)

// Slack is the Web API and Socket Mode of one workspace.
type Slack struct {
	Room
	blocks    json.RawMessage // of the last message
	envelopes []envelope
}

type envelope struct {
	payload string
	acked   bool
}

func (s *Slack) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	method := strings.TrimPrefix(r.URL.Path, "/")
	if method == "link" {
		s.link(w, r)
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if method == "chat.postMessage" {
		if seconds := s.takeLimit(); seconds > 0 {
			w.Header().Set("Retry-After", strconv.Itoa(seconds))
			answer(w, http.StatusTooManyRequests, object{"ok": false, "error": "ratelimited"})
			return
		}
	}
	// Any other failure has the status 200.
	result, fault := s.call(method, r)
	if fault != "" {
		result = object{"error": fault}
	}
	result["ok"] = fault == ""
	answer(w, http.StatusOK, result)
}

func (s *Slack) call(method string, r *http.Request) (result object, fault string) {
	bearer := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	token, want := cmp.Or(bearer, r.PostFormValue("token")), SlackToken
	if method == "apps.connections.open" {
		token, want = bearer, SlackAppToken // only in the header
	}
	switch {
	case token == "":
		return nil, "not_authed"
	case token != SlackToken && token != SlackAppToken:
		return nil, "invalid_auth"
	case token != want:
		return nil, "not_allowed_token_type"
	}
	switch method {
	case "auth.test":
		return object{"team": "Stand-in", "team_id": "T0123456789", "user": "farm", "user_id": "U0000000001", "bot_id": "B0123456789"}, ""
	case "apps.connections.open":
		return object{"url": "ws://" + r.Host + "/link?ticket=1"}, ""
	case "chat.postMessage", "chat.update", "chat.postEphemeral":
		return s.chat(method, r.PostFormValue)
	}
	return nil, "unknown_method"
}

func stampOf(n int) string { return fmt.Sprintf("1700000000.%06d", n+1) }

func (s *Slack) chat(method string, arg func(string) string) (result object, fault string) {
	// An update takes no name.
	if chat := arg("channel"); chat != SlackChat && (chat != SlackChatName || method == "chat.update") {
		return nil, "channel_not_found"
	}
	m := Message{Text: arg("text")}
	switch {
	case m.Text == "" && arg("blocks") == "":
		return nil, "no_text"
	case len([]rune(m.Text)) > 4000:
		return nil, "msg_too_long"
	case arg("blocks") != "":
		if m, fault = readBlocks(arg("blocks")); fault != "" {
			return nil, fault
		}
		s.blocks = json.RawMessage(arg("blocks"))
	}
	switch method {
	case "chat.postEphemeral":
		if arg("user") == "" {
			return nil, "user_not_in_channel"
		}
		s.told = append(s.told, m.Text)
		return object{"message_ts": "1700000001.000001"}, ""
	case "chat.postMessage":
		s.messages = append(s.messages, m)
		return object{"channel": SlackChat, "ts": stampOf(len(s.messages) - 1)}, ""
	}
	for i := range s.messages {
		if stampOf(i) == arg("ts") {
			s.messages[i] = m
			return object{"channel": SlackChat, "ts": arg("ts"), "text": arg("text")}, ""
		}
	}
	return nil, "message_not_found"
}

// Press returns the payload of a new press of a button. Slack sends the message back with it.
func (s *Slack) Press(user, value string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	n := presses.Add(1)
	return encode(object{
		"type": "block_actions", "api_app_id": "A0123456789", "trigger_id": fmt.Sprint("1.2.", n),
		"team": object{"id": "T0123456789", "domain": "stand-in"}, "enterprise": nil, "is_enterprise_install": false,
		"user":      object{"id": user, "username": "somebody", "team_id": "T0123456789"},
		"channel":   object{"id": SlackChat, "name": "farm"},
		"container": object{"type": "message", "message_ts": stampOf(0), "channel_id": SlackChat, "is_ephemeral": false},
		"message":   object{"type": "message", "ts": stampOf(0), "bot_id": "B0123456789", "blocks": s.blocks},
		"state":     object{"values": object{}},
		"actions": []object{{
			"type": "button", "block_id": "x1Yz", "action_id": "a", "value": value, "action_ts": fmt.Sprintf("1700000002.%06d", n),
			"text": object{"type": "plain_text", "text": "Button", "emoji": true},
		}},
	})
}

// SlackSignature is the header X-Slack-Signature of a body.
func SlackSignature(secret, timestamp, body string) string {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write([]byte(strings.Join([]string{"v0", timestamp, body}, ":")))
	return "v0=" + hex.EncodeToString(mac.Sum(nil))
}

// SlackRequest is a payload as Slack posts it to an app's Request URL.
func SlackRequest(secret string, at time.Time, payload string) Request {
	body, timestamp := url.Values{"payload": {payload}}.Encode(), strconv.FormatInt(at.Unix(), 10)
	return Request{http.Header{
		"Content-Type":              {"application/x-www-form-urlencoded"},
		"X-Slack-Request-Timestamp": {timestamp},
		"X-Slack-Signature":         {SlackSignature(secret, timestamp, body)},
	}, body}
}

// Push sends a payload in Socket Mode: to each connection, until one has acknowledged it.
func (s *Slack) Push(payload string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.envelopes = append(s.envelopes, envelope{payload: payload})
	s.announce()
}

// Unacknowledged counts what Push sent, and the app did not confirm.
func (s *Slack) Unacknowledged() (n int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, e := range s.envelopes {
		if !e.acked {
			n++
		}
	}
	return n
}

func (s *Slack) link(w http.ResponseWriter, r *http.Request) {
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{OriginPatterns: []string{"*"}})
	if err != nil {
		return
	}
	closed := make(chan struct{})
	defer func() { _ = conn.CloseNow(); <-closed }()
	go func() {
		defer close(closed)
		for {
			_, text, err := conn.Read(r.Context())
			var ack struct {
				ID int `json:"envelope_id,string"`
			}
			if err != nil || json.Unmarshal(text, &ack) != nil {
				return
			}
			s.mu.Lock()
			s.envelopes[ack.ID].acked = true
			s.mu.Unlock()
		}
	}()
	ping := time.NewTicker(10 * time.Second)
	defer ping.Stop()
	out := []object{{"type": "hello", "num_connections": 1, "connection_info": object{"app_id": "A0123456789"}}}
	for next := 0; ; out = nil {
		s.mu.Lock()
		for ; next < len(s.envelopes); next++ {
			if e := s.envelopes[next]; !e.acked {
				out = append(out, object{"type": "interactive", "envelope_id": strconv.Itoa(next), "payload": json.RawMessage(e.payload), "accepts_response_payload": false})
			}
		}
		news := s.news()
		s.mu.Unlock()
		for _, message := range out {
			_ = conn.Write(r.Context(), websocket.MessageText, []byte(encode(message))) // the reader notices a failure
		}
		select {
		case <-closed:
			return
		case <-ping.C:
			_ = conn.Ping(r.Context())
		case <-news:
		}
	}
}
