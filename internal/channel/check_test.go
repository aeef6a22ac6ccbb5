package channel

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
)

const (
	aToken   = "token-0123456789abcdef"
	aHook    = `"name":"x","kind":"webhook","url":"https://hook.test/` + aToken + `"`
	aSlack   = `"name":"x","kind":"slack","chat":"C0123","token":"` + aToken + `"`
	aBot     = `"name":"x","kind":"telegram","chat":"-100","token":"` + aToken + `"`
	answered = aSlack + `,"app_token":"` + aToken + `"`
)

// requests has the members of a request, of which a later one wins, and the start of its error.
var requests = map[string]string{
	aHook: "", aSlack: "", aBot: "",
	answered + `,"approvers":[" u012 ","U012"]`:              "",
	aBot + `,"inbound":true,"farm_url":"https://farm.test/"`: "",
	aBot + `,"api_url":"http://127.0.0.1:8081"`:              "",
	aHook + `,"name":"a/b"`:                                  "name:",
	aHook + `,"kind":"mail"`:                                 "kind:",
	aHook + `,"url":"ftp://hook.test/` + aToken + `"`:        "url:",
	aHook + `,"url":"https://hook.test/%zz` + aToken + `"`:   "url:",
	aHook + `,"chat":"C0123"`:                                "chat: a channel of the kind webhook has none",
	aHook + `,"events":["failure"]`:                          `events: there is no "failure"; did you mean`,
	aHook + `,"events":[" "]`:                                "events: name at least one",
	aHook + `,"approvers":["1"]`:                             "approvers: a webhook takes no answers",
	aHook + `,"farm_url":"https://farm.test/panel"`:          "farm_url: give only",
	aSlack + `,"token":"Bearer ` + aToken + `"`:              "token:",
	aSlack + `,"approvers":["U012"]`:                         "approvers: answers from Slack need",
	aSlack + `,"api_url":"http://slack.test"`:                "api_url: the bot's token goes there",
	answered + `,"signing_secret":"` + aToken + `"`:          "give app_token or signing_secret",
	answered + `,"approvers":["ursula"]`:                     `approvers: "URSULA" is not`,
	answered + `,"approvers":["U012"],"events":["failures"]`: "approvers: they would have nothing",
	aBot + `,"token":"` + aToken + `/../x"`:                  "token:",
	aBot + `,"chat":"my group"`:                              "chat:",
	aBot + `,"inbound":true`:                                 "farm_url: Telegram needs it",
}

func TestParseNamesTheField(t *testing.T) {
	for members, want := range requests {
		var req api.ChannelRequest
		if err := json.Unmarshal([]byte("{"+members+"}"), &req); err != nil {
			t.Fatal(err)
		}
		if _, _, err := parse(req); (err == nil) != (want == "") || err != nil && (!strings.HasPrefix(err.Error(), want) || strings.Contains(err.Error(), aToken)) {
			t.Errorf("%s: got %v, want %q", members, err, want)
		}
	}
}

// checkParse holds that a request is refused as bad input, or makes a channel that can run.
func checkParse(t rapid.TB, req api.ChannelRequest) (shown string) {
	r, credentials, err := parse(req)
	if err != nil {
		if code := api.CodeOf(err); code != api.CodeValidation && code != api.CodeTooLarge {
			t.Fatalf("%+v: %v has the code %s", req, err, code)
		}
		return err.Error()
	}
	l := new(Service).newLine(r, credentials)
	if l.broken != nil || len(r.Events) == 0 || r.Inbound && credentials.Secret == "" || strings.ContainsAny(r.Name+credentials.Token, "/?# \r\n") {
		t.Fatalf("%+v was taken as %+v: %v", req, r, l.broken)
	}
	return fmt.Sprint(r)
}

func TestParseKeepsCredentialsOutOfRecordsAndErrors(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var req api.ChannelRequest
		if err := json.Unmarshal([]byte("{"+rapid.SampledFrom([]string{aHook, aSlack, answered, aBot}).Draw(t, "request")+"}"), &req); err != nil {
			t.Fatal(err)
		}
		field := rapid.SampledFrom([]*string{&req.Name, &req.URL, &req.Chat, &req.Token, &req.AppToken, &req.SigningSecret, &req.FarmURL, &req.APIURL}).Draw(t, "field")
		*field += rapid.OneOf(rapid.String(), rapid.StringMatching(`[\w/?#@:%. ]{0,4}`)).Draw(t, "more")
		req.Approvers = rapid.SliceOfN(rapid.StringMatching(`U?\d{1,3}`), 0, 1).Draw(t, "approvers")
		if shown := checkParse(t, req); strings.Contains(shown, aToken) {
			t.Fatalf("%+v shows %s", req, shown)
		}
	})
}

func FuzzParse(f *testing.F) {
	for members := range requests {
		f.Add("{" + members + "}")
	}
	f.Fuzz(func(t *testing.T, text string) {
		var req api.ChannelRequest
		if json.Unmarshal([]byte(text), &req) == nil {
			checkParse(t, req)
		}
	})
}
