// Package integration_test tests channels through a whole daemon.
package integration_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	ct "github.com/superfarm/superfarm/internal/channel/channeltest"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/vault"
)

func TestMain(m *testing.M) { dt.Main(m) }

func slackRequest(name, url string) api.ChannelRequest {
	return api.ChannelRequest{Name: name, Kind: api.ChannelSlack, Chat: ct.SlackChatName, Token: ct.SlackToken, APIURL: url}
}

func telegramRequest(name, url string) api.ChannelRequest {
	return api.ChannelRequest{Name: name, Kind: api.ChannelTelegram, Chat: ct.TelegramChat, Token: ct.TelegramToken, APIURL: url}
}

// A road is one way for a press to reach the farm, with the channel "team" at its end.
type road struct {
	*dt.Farm
	*ct.Room
	t       *testing.T
	agent   *client.Client
	request api.ChannelRequest
	// Ann is an approver. Bob is made one on the way, and Eve never.
	ann, bob, eve string
	press         func(user, value string) string
	// Either the farm fetches what is pushed, or the platform posts a request.
	push func(press string)
	sign func(press string) ct.Request
}

func (r *road) slack() *ct.Slack {
	slack := new(ct.Slack)
	r.Room, r.press, r.request = &slack.Room, slack.Press, slackRequest("team", ct.Serve(r.t, slack))
	r.ann, r.bob, r.eve = "U0000000A1", "U0000000B2", "U0000000E3"
	return slack
}

func (r *road) telegram() *ct.Telegram {
	telegram := new(ct.Telegram)
	r.Room, r.press, r.request = &telegram.Room, telegram.Press, telegramRequest("team", ct.Serve(r.t, telegram))
	r.ann, r.bob, r.eve = "7000000001", "7000000002", "7000000003"
	return telegram
}

var roads = map[string]func(*road){
	"Slack's socket": func(r *road) {
		slack := r.slack()
		r.request.AppToken = ct.SlackAppToken
		r.push = func(press string) {
			slack.Push(press)
			dt.Eventually(r.t, "the press is acknowledged", func() bool { return slack.Unacknowledged() == 0 })
		}
	},
	"Slack's posts": func(r *road) {
		r.slack()
		r.request.SigningSecret = ct.SlackSigningSecret
		r.sign = func(press string) ct.Request { return ct.SlackRequest(ct.SlackSigningSecret, time.Now(), press) }
	},
	"Telegram's updates": func(r *road) { r.push = r.telegram().Push },
	"Telegram's webhook": func(r *road) {
		r.sign = r.telegram().Request
		r.request.Inbound, r.request.FarmURL = true, r.URL()
	},
}

func (r *road) channel() api.Channel { return dt.Must(r.Channels(r.t.Context()))(r.t).Channels[0] }

func (r *road) settle() {
	r.t.Helper()
	dt.Eventually(r.t, "nothing waits", func() bool { return r.channel().Waiting == 0 })
}

func (r *road) change(patch api.ChannelPatchRequest) {
	r.t.Helper()
	r.settle()
	dt.Must(r.ChangeChannel(r.t.Context(), "team", patch))(r.t)
}

// A card is a request for approval, and its place in the chat.
type card struct {
	ct.Message
	id    string
	index int
}

func ask(t *testing.T, agent *client.Client, line string) string {
	t.Helper()
	arguments := dt.Must(json.Marshal(map[string]any{"selector": "1", "argv": []string{"sh", "-c", line}}))(t)
	result := dt.Must(agent.CallTool(t.Context(), api.CallRequest{Tool: "run_shell", Arguments: arguments, Wait: new(0.0)}))(t)
	if result.State != api.CallPending {
		t.Fatalf("the call is %s: %s", result.State, result.Text)
	}
	return result.Approval
}

func (r *road) ask(line string) card {
	r.t.Helper()
	id := ask(r.t, r.agent, line)
	r.settle()
	index := slices.IndexFunc(r.Messages(), func(m ct.Message) bool { return strings.Contains(m.Text, "("+id+")") })
	if index < 0 {
		r.t.Fatalf("%s is not in the chat: %+v", id, r.channel())
	}
	return card{r.Messages()[index], id, index}
}

func (r *road) post(request ct.Request) (int, string) {
	return request.Post(r.t, r.URL()+"/api/channels/team/receive")
}

// send delivers a press, and checks what its sender is told.
func (r *road) send(press, told string) {
	r.t.Helper()
	before := len(r.Told())
	if r.push != nil {
		r.push(press)
	} else if status, body := r.post(r.sign(press)); status != http.StatusOK {
		r.t.Fatalf("the platform got %d %s", status, body)
	}
	dt.Eventually(r.t, "the sender is told", func() bool { return len(r.Told()) > before })
	if got := r.Told()[before]; !strings.Contains(got, told) {
		r.t.Errorf("the sender was told %q, want %q", got, told)
	}
}

func (r *road) want(c card, state api.ApprovalState, by string) {
	r.t.Helper()
	if by != "" {
		by = "channel:team/" + by
	}
	if got := dt.Must(r.Approval(r.t.Context(), c.id))(r.t); got.State != state || got.AnsweredBy != by {
		r.t.Fatalf("%s is %s by %q, want %s by %q", c.id, got.State, got.AnsweredBy, state, by)
	}
}

func (r *road) refused(c card, press, told string) {
	r.t.Helper()
	r.send(press, "Nothing was done: "+told)
	r.want(c, api.ApprovalPending, "")
}

// closed waits until a card has lost its buttons, and returns its text.
func (r *road) closed(c card) string {
	r.t.Helper()
	dt.Eventually(r.t, "the buttons are gone", func() bool { return r.Messages()[c.index].Buttons == nil })
	return r.Messages()[c.index].Text
}

func (r *road) audited(anonymous bool, detail string) bool {
	return slices.ContainsFunc(dt.Must(r.Audit(r.t.Context(), 100, anonymous))(r.t).Entries, func(e api.AuditEntry) bool {
		return e.Method == "CHANNEL" && e.Detail == detail
	})
}

func (r *road) approveAndDeny() {
	r.Sh(1, "echo -n > /sdcard/ran")
	yes, no := r.ask("true && echo -n yes >> /sdcard/ran # <!channel> 😀"), r.ask("echo -n no >> /sdcard/ran")
	if !strings.Contains(yes.Code, `"true && echo -n yes >> /sdcard/ran # <!channel> 😀"`) || !strings.HasSuffix(yes.Code, "UTC.") || !strings.Contains(yes.Text, r.URL()+"/#/approvals/"+yes.id) {
		r.t.Errorf("the card: %+v", yes)
	}
	r.send(r.press(r.ann, no.Buttons["Deny"]), "You have denied "+no.id)
	r.want(no, api.ApprovalDenied, r.ann)
	r.want(yes, api.ApprovalPending, "")
	r.send(r.press(r.ann, no.Buttons["Approve"]), "is denied already")
	r.send(r.press(r.ann, yes.Buttons["Approve"]), "You have approved "+yes.id)
	r.want(yes, api.ApprovalApproved, r.ann)
	dt.Eventually(r.t, "the command has run", func() bool { return dt.Must(r.Approval(r.t.Context(), yes.id))(r.t).Outcome.State != api.CallRunning })
	if got := r.Sh(1, "cat /sdcard/ran"); got != "yes" {
		r.t.Errorf("what ran wrote %q", got)
	}
	if text := r.closed(yes) + r.closed(no); !strings.Contains(text, "approved by channel:team/"+r.ann) || !strings.Contains(text, "denied by") || !r.audited(false, yes.id+" approved") {
		r.t.Errorf("the cards or the audit log lack the answers: %s", text)
	}
}

func (r *road) forgeries() {
	c := r.ask("echo forged")
	press := r.press(r.ann, c.Buttons["Approve"])
	r.refused(c, r.press(r.eve, c.Buttons["Approve"]), "your id, "+r.eve)
	if !r.audited(true, "forbidden, from "+r.eve) {
		r.t.Error("the stranger is not in the audit log")
	}
	for _, value := range []string{"approve " + c.id, "always" + strings.TrimPrefix(c.Buttons["Approve"], "approve"), ""} {
		r.refused(c, r.press(r.ann, value), "this is no button")
	}
	if r.sign == nil {
		// Where the farm fetches, nothing that is posted counts: an empty secret least of all.
		r.rejected(c, ct.SlackRequest("", time.Now(), press), http.StatusUnauthorized, api.CodeBadSignature)
		r.rejected(c, new(ct.Telegram).Request(press), http.StatusUnauthorized, api.CodeBadSignature)
	} else {
		r.forgedPosts(c, press)
	}
	r.send(press, "You have approved")
	r.want(c, api.ApprovalApproved, r.ann)
}

func (r *road) rejected(c card, request ct.Request, status int, code api.Code) {
	r.t.Helper()
	if got, body := r.post(request); got != status || !strings.Contains(body, `"code":"`+string(code)+`"`) {
		r.t.Errorf("got %d %s, want %d %s", got, body, status, code)
	}
	r.want(c, api.ApprovalPending, "")
}

func (r *road) forgedPosts(c card, press string) {
	forged := r.sign(press)
	r.rejected(c, ct.Request{Header: http.Header{"Authorization": {"Bearer " + r.Token}}, Body: forged.Body}, http.StatusUnauthorized, api.CodeBadSignature)
	if r.request.Kind == api.ChannelTelegram {
		forged.Header.Set("X-Telegram-Bot-Api-Secret-Token", "a-guess")
		r.rejected(c, forged, http.StatusUnauthorized, api.CodeBadSignature)
		return
	}
	altered := r.sign(r.press(r.eve, c.Buttons["Approve"]))
	altered.Body = strings.ReplaceAll(altered.Body, r.eve, r.ann)
	r.rejected(c, altered, http.StatusUnauthorized, api.CodeBadSignature)
	for _, off := range []time.Duration{0, -time.Hour} {
		r.rejected(c, ct.SlackRequest("another-apps-secret", time.Now().Add(off), press), http.StatusUnauthorized, api.CodeBadSignature)
	}
	for _, off := range []time.Duration{time.Hour, -time.Hour} {
		r.rejected(c, ct.SlackRequest(ct.SlackSigningSecret, time.Now().Add(off), press), http.StatusBadRequest, api.CodeStale)
	}
}

// replay repeats a press that was refused, at a time when a new one would count.
func (r *road) replay() {
	c := r.ask("echo replayed")
	press := r.press(r.bob, c.Buttons["Approve"])
	r.refused(c, press, "your id")
	r.change(api.ChannelPatchRequest{Approvers: &[]string{r.ann, r.bob}})
	switch {
	case r.push != nil:
		r.push(press)
		r.refused(c, r.press(r.eve, c.Buttons["Approve"]), "your id") // presses are taken in order
	case r.request.Kind == api.ChannelSlack:
		r.rejected(c, r.sign(press), http.StatusConflict, api.CodeReplayed)
	default:
		r.rejected(c, r.sign(press), http.StatusOK, api.CodeReplayed)
	}
	if !r.audited(false, "replayed, from "+r.bob) {
		r.t.Error("the replay is not in the audit log")
	}
	r.send(r.press(r.bob, c.Buttons["Approve"]), "You have approved")
	r.want(c, api.ApprovalApproved, r.bob)
}

func (r *road) tooLong() {
	c := r.ask("echo " + strings.Repeat("😀xyz", 500))
	if len(c.Buttons) != 1 || !strings.Contains(c.Text, "only in the panel") {
		r.t.Fatalf("the card: %+v", c)
	}
	r.refused(c, r.press(r.ann, "approve"+strings.TrimPrefix(c.Buttons["Deny"], "deny")), "this is no button")
	r.send(r.press(r.ann, c.Buttons["Deny"]), "You have denied")
}

// idle checks a channel that stop has put out of work, and that resuming it brings it back.
func (r *road) idle(stop func()) {
	_, r.agent = r.As(api.ScopeAssistant, "") // the last one may not repeat what it was denied
	c, other := r.ask("echo idle"), r.ask("echo answered elsewhere")
	stop()
	r.refused(c, r.press(r.ann, c.Buttons["Approve"]), "the channel team takes no answers")
	posted := len(r.Messages())
	for _, id := range []string{ask(r.t, r.agent, "echo unheard"), other.id} {
		dt.Must(r.Deny(r.t.Context(), id, "a private reason"))(r.t)
	}
	if text := r.closed(other); strings.Contains(text, "private") || !strings.Contains(text, "has ended") {
		r.t.Errorf("the closed card says %q", text)
	}
	r.change(api.ChannelPatchRequest{Paused: new(false)})
	r.send(r.press(r.ann, c.Buttons["Deny"]), "You have denied")
	if r.settle(); len(r.Messages()) != posted || r.channel().Problem != "" {
		r.t.Errorf("%d messages after %d, and %+v", len(r.Messages()), posted, r.channel())
	}
}

func TestAnswers(t *testing.T) {
	t.Parallel()
	f := dt.Start(t, "ai.deny=[]", "server.login_attempts_per_minute=100", "ai.approval_timeout_seconds=3600")
	f.Boot(1)
	for name, lay := range roads {
		t.Run(name, func(t *testing.T) {
			defer f.Use(t)()
			r := &road{Farm: f, t: t}
			lay(r)
			_, r.agent = f.As(api.ScopeAssistant, "")
			owner, admin := f.As(api.ScopeAdmin, "")
			r.request.Approvers, r.request.Events = []string{r.ann}, []string{api.EventsApprovals}
			dt.Must(admin.AddChannel(t.Context(), r.request))(t)
			defer func() { dt.Must(f.RemoveChannel(t.Context(), "team"))(t) }()

			r.approveAndDeny()
			r.forgeries()
			r.tooLong()
			r.idle(func() {
				dt.Must(f.RevokeToken(t.Context(), owner.Name))(t)
				if problem := r.channel().Problem; !strings.Contains(problem, "sf channel resume team") {
					t.Errorf("the problem is %q", problem)
				}
			})
			r.idle(func() { r.change(api.ChannelPatchRequest{Paused: new(true)}) })
			r.replay()
		})
	}
}

func noticeOf(t *testing.T, hook ct.Hook) (n api.Notice) {
	t.Helper()
	if err := json.Unmarshal([]byte(hook.Body), &n); err != nil {
		t.Fatal(err)
	}
	return n
}

func TestNoticesOutlastARestart(t *testing.T) {
	t.Parallel()
	f, ctx, receiver := dt.Start(t, "ai.deny=[]", "farm_name=Attic"), t.Context(), new(ct.Receiver)
	f.Boot(1)
	secret := dt.Must(f.AddChannel(ctx, api.ChannelRequest{Name: "ci", Kind: api.ChannelWebhook, URL: ct.Serve(t, receiver) + "/hook"}))(t).Secret
	// The receiver hangs, so the first notice is under way as the daemon stops.
	release := make(chan struct{})
	defer close(release)
	receiver.Reply(func(http.ResponseWriter, ct.Hook) { <-release })
	if f.Ended(f.Shell(ctx, dt.Command(1, "false"))).OK() {
		t.Fatal("the command, which is no news, did not fail")
	}
	failed := f.Ended(f.LaunchApp(ctx, api.LaunchRequest{AppRequest: api.AppRequest{Selection: api.Selection{Selector: "1"}, Package: "no.such.app"}}))
	dt.Eventually(t, "it is under way", func() bool { return len(receiver.Hooks()) > 0 })
	_, agent := f.As(api.ScopeAssistant, "")
	id := ask(t, agent, "echo never")
	f.Halt()
	receiver.Reply(nil)
	f.Serve()
	dt.Eventually(t, "all is sent", func() bool { return dt.Must(f.Channels(ctx))(t).Channels[0].Waiting == 0 })

	ids, notices := map[string]bool{}, map[api.NoticeType]api.NoticeData{}
	for _, hook := range receiver.Hooks() {
		if err := hook.Verify(secret); err != nil {
			t.Error(err)
		}
		n := noticeOf(t, hook)
		ids[hook.Header.Get("Webhook-Id")], notices[n.Type] = true, n.Data
	}
	if len(ids) != 3 || len(notices) != 3 || len(receiver.Hooks()) < 4 {
		t.Fatalf("%d attempts with %d ids brought %+v", len(receiver.Hooks()), len(ids), notices)
	}
	if n := notices[api.NoticeTaskFailed]; n.Farm != "Attic" || n.Task.ID != failed.ID || len(n.Androids) != 1 || !strings.Contains(n.Androids[0].Detail, "no.such.app") {
		t.Errorf("the failure: %+v", n)
	}
	if asked, ended := notices[api.NoticeApprovalRequested].Approval, notices[api.NoticeApprovalEnded].Approval; asked.ID != id || asked.Tool != "run_shell" || ended.State != api.ApprovalExpired {
		t.Errorf("the request: %+v, then %+v", asked, ended)
	}
}

// holders returns the files of a home that have a text.
func holders(t *testing.T, f *dt.Farm, text string) (files []string) {
	t.Helper()
	err := filepath.WalkDir(string(f.Home), func(path string, e fs.DirEntry, err error) error {
		if err == nil && e.Type().IsRegular() && bytes.Contains(dt.Must(os.ReadFile(path))(t), []byte(text)) {
			files = append(files, e.Name())
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

func TestCredentialsStayInTheVault(t *testing.T) {
	t.Parallel()
	const key = "k3y-in-the-path"
	f, ctx := dt.Start(t, "logging.level=debug"), t.Context()
	receiver, telegram := new(ct.Receiver), new(ct.Telegram)
	// Go's client quotes a Location that it cannot read.
	receiver.Reply(func(w http.ResponseWriter, _ ct.Hook) {
		w.Header().Set("Location", "/%zz/"+key)
		w.WriteHeader(http.StatusFound)
	})
	secret := dt.Must(f.AddChannel(ctx, api.ChannelRequest{Name: "ci", Kind: api.ChannelWebhook, URL: ct.Serve(t, receiver) + "/" + key}))(t).Secret
	slack, inbound := slackRequest("slack", ct.Serve(t, new(ct.Slack))), telegramRequest("telegram", ct.Serve(t, telegram))
	slack.SigningSecret, inbound.Inbound, inbound.FarmURL = ct.SlackSigningSecret, true, f.URL()
	dt.Must(f.AddChannel(ctx, slack))(t)
	dt.Must(f.AddChannel(ctx, inbound))(t)
	hook, hookSecret := telegram.Webhook()
	if hook != f.URL()+"/api/channels/telegram/receive" {
		t.Errorf("Telegram posts to %q", hook)
	}
	dt.Must(f.SetSecret(ctx, "plain", api.SecretRequest{Value: "an ordinary secret"}))(t)

	_, failed := f.TestChannel(ctx, "ci")
	// Telegram's token is in the path of a request, here to a server that hangs up.
	_, unreached := f.AddChannel(ctx, telegramRequest("gone", "http://"+dt.Greeter(t, "")))
	if failed == nil || unreached == nil {
		t.Fatalf("got %v and %v", failed, unreached)
	}
	answers := []string{failed.Error(), unreached.Error()}
	for _, path := range []string{"channels", "channels/ci/deliveries", "secrets", "audit"} {
		answers = append(answers, f.Raw("GET /api/"+path, "", dt.Bearer(f.Token)).Body)
	}
	shown := strings.Join(answers, "\n")
	if secrets := dt.Must(f.Secrets(ctx))(t).Secrets; len(secrets) != 1 || !strings.Contains(shown, "/%zz/") {
		t.Errorf("the secrets are %+v, and all that is shown is %s", secrets, shown)
	}
	dt.Refused(f.ResolveSecret(ctx, "channel/ci"))(t, api.CodeValidation, "name")
	_, operator := f.As(api.ScopeOperate, "")
	dt.Refused(operator.Channels(ctx))(t, api.CodeForbidden, "admin")

	archive := f.Done(f.BackUpFarm(ctx, api.FarmBackupRequest{IncludeSecrets: new(false)})).Outcome.Backup.Archive
	dt.Must(f.RemoveChannel(ctx, "telegram"))(t)
	f.Done(f.RestoreBackup(ctx, api.RestoreRequest{Archive: archive}))
	if hook, _ = telegram.Webhook(); hook != "" || len(dt.Must(f.Channels(ctx))(t).Channels) != 2 {
		t.Errorf("the channel is back, or its webhook stayed at %q", hook)
	}
	// This is how a restore takes the vault of an encrypted backup.
	if taken := dt.Must(vault.Open(dt.New(t).Home, nil).Adopt(vault.Open(f.Home, nil)))(t); len(taken) != 1 || taken[0].Name != "plain" {
		t.Errorf("another vault took %+v", taken)
	}
	f.Halt()
	if holders(t, f, "channel/telegram") != nil || holders(t, f, "channel/slack") == nil {
		t.Error("the vault was to have the credentials of slack, and not those of telegram")
	}
	for _, credential := range []string{key, secret, hookSecret, ct.SlackToken, ct.SlackSigningSecret, ct.TelegramToken} {
		if files := holders(t, f, credential); files != nil || strings.Contains(shown, credential) {
			t.Errorf("%s is in %v or in %s", credential, files, shown)
		}
	}
}
