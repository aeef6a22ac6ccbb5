package courier_test

import (
	"net/http"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	ct "github.com/superfarm/superfarm/internal/channel/channeltest"
	"github.com/superfarm/superfarm/internal/channel/courier"
)

const secret = "a-secret-of-the-platform"

func receive(t rapid.TB, kind api.ChannelKind, secret string, r ct.Request) (*courier.Press, error) {
	route := courier.Route{Kind: kind, Credentials: courier.Credentials{Token: "1:token", Secret: secret}, APIURL: "https://platform.test"}
	chat, err := courier.New(route, ct.Direct{Handler: http.NotFoundHandler()})
	if err != nil {
		t.Fatal(err)
	}
	return chat.(courier.Chat).Receive(r.Header, []byte(r.Body))
}

// signed is a payload of Slack's or an update of Telegram's, with its proof.
func signed(kind api.ChannelKind, secret, payload string) ct.Request {
	if kind == api.ChannelSlack {
		return ct.SlackRequest(secret, time.Now(), payload)
	}
	return ct.Request{Header: http.Header{"X-Telegram-Bot-Api-Secret-Token": {secret}}, Body: payload}
}

func pressOf(kind api.ChannelKind, user, value string) string {
	if kind == api.ChannelSlack {
		return new(ct.Slack).Press(user, value)
	}
	telegram := new(ct.Telegram)
	return telegram.Request(telegram.Press(user, value)).Body
}

var chats = []api.ChannelKind{api.ChannelSlack, api.ChannelTelegram}

// The values are the worked example of Slack's guide to verifying requests.
func TestSlacksExample(t *testing.T) {
	const (
		secret    = "8f742231b10e8888abcd99yyyzzz85a5"
		signature = "v0=a2114d57b48eac39b9ad189dd8316235a7b4a8d21a10bd27519666489c69b503"
		body      = "token=xyzz0WbapA4vBCDEFasx0q6G&team_id=T1DC2JH3J&team_domain=testteamnow&channel_id=G8PSS9T3V&channel_name=foobar&user_id=U2CERLKJA&user_name=roadrunner&command=%2Fwebhook-collect&text=&response_url=https%3A%2F%2Fhooks.slack.com%2Fcommands%2FT1DC2JH3J%2F397700885554%2F96rGlfmibIGlgcZRskXaIFfN&trigger_id=398738663015.47445629121.803a0bc887a14d10d2c447fce8b6703c"
	)
	if got := ct.SlackSignature(secret, "1531420618", body); got != signature {
		t.Errorf("the stand-in signs it as %s", got)
	}
	header := http.Header{"X-Slack-Request-Timestamp": {"1531420618"}, "X-Slack-Signature": {signature}}
	synctest.Test(t, func(t *testing.T) {
		// It is a slash command, so bad_request says that its proof was taken.
		for _, c := range []struct {
			age  int64
			body string
			want api.Code
		}{
			{-301, body, api.CodeStale},
			{-300, body, api.CodeBadRequest},
			{0, body + "&", api.CodeBadSignature},
			{300, body, api.CodeBadRequest},
			{301, body, api.CodeStale},
			{301, body + "&", api.CodeBadSignature},
		} {
			time.Sleep(time.Until(time.Unix(1531420618+c.age, 0)))
			if _, err := receive(t, api.ChannelSlack, secret, ct.Request{Header: header, Body: c.body}); api.CodeOf(err) != c.want {
				t.Errorf("after %d s: got %v, want %s", c.age, err, c.want)
			}
		}
	})
}

// The farm's webhooks are checked by the stand-in, and that by the vector of the Standard Webhooks libraries.
func TestTheReceiverTakesThePublishedVector(t *testing.T) {
	const secret = "whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw"
	hook := ct.Hook{At: time.Unix(1614265330, 0), Request: ct.Request{Body: `{"test": 2432232314}`, Header: http.Header{
		"Webhook-Id": {"msg_p5jXN8AQM9LWM0D4loKWxJek"}, "Webhook-Timestamp": {"1614265330"}, "Webhook-Signature": {"v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="},
	}}}
	if err := hook.Verify(secret); err != nil {
		t.Error(err)
	}
	late, altered := hook, hook
	late.At, altered.Body = hook.At.Add(time.Hour), hook.Body+" "
	if late.Verify(secret) == nil || altered.Verify(secret) == nil || hook.Verify(courier.NewWebhookSecret()) == nil {
		t.Error("it takes one that is late, altered or another's")
	}
}

func TestAPressArrivesWholeOrNotAtAll(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		kind := rapid.SampledFrom(chats).Draw(t, "kind")
		user, value := rapid.StringMatching(`[1-9]\d{0,15}`).Draw(t, "user"), rapid.String().Draw(t, "value")
		request := signed(kind, secret, pressOf(kind, user, value))
		if press, err := receive(t, kind, secret, request); err != nil || press.Sender != user || press.Value != value || press.ID == "" {
			t.Fatalf("got %+v, %v", press, err)
		}
		if kind == api.ChannelSlack {
			body := []byte(request.Body)
			body[rapid.IntRange(0, len(body)-1).Draw(t, "at")] ^= rapid.ByteMin(1).Draw(t, "bits")
			request.Body = string(body)
		} else {
			request = signed(kind, secret[:rapid.IntRange(0, len(secret)-1).Draw(t, "cut")], request.Body)
		}
		if press, err := receive(t, kind, secret, request); press != nil || api.CodeOf(err) != api.CodeBadSignature {
			t.Fatalf("of a forgery, got %+v, %v", press, err)
		}
	})
}

func FuzzReceive(f *testing.F) {
	for _, kind := range chats {
		f.Add(pressOf(kind, "7", "approve msg_1"))
	}
	for _, seed := range []string{"", "null", `{"type":"block_actions","actions":[null]}`, `{"callback_query":{"message":{"date":0}}}`, strings.Repeat("[", 20000)} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, payload string) {
		for _, kind := range chats {
			if press, err := receive(t, kind, secret, signed(kind, secret, payload)); err != nil && (press != nil || api.CodeOf(err) != api.CodeBadRequest) {
				t.Errorf("%s, signed: %+v, %v", kind, press, err)
			}
			for _, ours := range []string{secret, ""} {
				if press, err := receive(t, kind, ours, signed(kind, "", payload)); press != nil || api.CodeOf(err) != api.CodeBadSignature {
					t.Errorf("%s, with no secret: %+v, %v", kind, press, err)
				}
			}
		}
	})
}
