package integration_test

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/channel"
	ct "github.com/superfarm/superfarm/internal/channel/channeltest"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/config"
	"github.com/superfarm/superfarm/internal/platform/event"
	"github.com/superfarm/superfarm/internal/platform/home"
	"github.com/superfarm/superfarm/internal/platform/store/storetest"
	"github.com/superfarm/superfarm/internal/platform/vault"
)

var admin = auth.Admin("owner")

// A rig is the service alone, with a clock of its own and no network. It has a webhook named hook.
type rig struct {
	*channel.Service
	ct.Receiver
	t        *testing.T
	opts     channel.Options
	home     home.Dir
	secret   string
	slack    ct.Slack
	telegram ct.Telegram

	mu       sync.Mutex
	ownerIs  *auth.Caller
	androids []api.Instance
	tasks    []api.Task
}

const slackURL, telegramURL = "https://slack.test", "https://telegram.test"

func bubble(t *testing.T, test func(*testing.T, *rig)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t, home: home.Dir(t.TempDir()), ownerIs: admin}
		if err := r.home.Create(); err != nil {
			t.Fatal(err)
		}
		hosts, settings := http.NewServeMux(), config.Default()
		hosts.Handle("hook.test/", &r.Receiver)
		hosts.Handle("slack.test/", &r.slack)
		hosts.Handle("telegram.test/", &r.telegram)
		hosts.HandleFunc("silent.test/", func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
		r.opts = channel.Options{
			DB: storetest.Open(t), Vault: vault.Open(r.home, nil), Events: new(event.Hub), Config: func() *config.Config { return settings },
			Log: slog.New(slog.DiscardHandler), URL: "https://farm.test", Transport: ct.Direct{Handler: hosts},
			Holder: func(string, time.Time) *auth.Caller { return locked(r, &r.ownerIs) },
		}
		r.open()
		defer func() { r.Close() }()
		r.secret = r.add(api.ChannelRequest{Name: "hook", Kind: api.ChannelWebhook, URL: "https://hook.test/in"}).Secret
		test(t, r)
	})
}

func locked[T any](r *rig, field *T) T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return *field
}

func (r *rig) set(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

func (r *rig) open() {
	r.Service = dt.Must(channel.Open(r.t.Context(), r.opts))(r.t)
	r.Start(r.t.Context(), channel.Sources{
		Androids: func() ([]api.Instance, error) { return locked(r, &r.androids), nil },
		Tasks:    func(context.Context) ([]api.Task, error) { return locked(r, &r.tasks), nil },
	})
}

func (r *rig) add(req api.ChannelRequest) api.NewChannel {
	r.t.Helper()
	return dt.Must(r.Add(r.t.Context(), admin, req))(r.t)
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

func (r *rig) fail(task string) {
	r.TaskEnded(api.Task{ID: task, Kind: api.TaskRun, State: api.TaskFailed, Error: "it broke"})
	synctest.Wait()
}

func (r *rig) answer(status int, retryAfter string) {
	r.Reply(func(w http.ResponseWriter, _ ct.Hook) {
		w.Header().Set("Retry-After", retryAfter)
		w.WriteHeader(status)
	})
}

func (r *rig) log(name string) []api.Delivery {
	return dt.Must(r.Deliveries(r.t.Context(), admin, name, 2000))(r.t).Deliveries
}

func (r *rig) wantLast(name string, state api.DeliveryState, attempts int, words string) {
	r.t.Helper()
	if d := r.log(name)[0]; d.State != state || d.Attempts != attempts || !strings.Contains(d.Error, words) {
		r.t.Errorf("got %+v, want %s after %d attempts, with %q", d, state, attempts, words)
	}
}

func (r *rig) first() api.Channel { return dt.Must(r.List(r.t.Context(), admin))(r.t).Channels[0] }

func TestRetriesBackOffAndGiveUp(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.answer(http.StatusBadGateway, "")
		r.fail("t1")
		if c := r.first(); c.Waiting != 1 || !strings.Contains(c.Problem, "502") {
			t.Errorf("got %+v", c)
		}
		pass(25 * time.Hour)
		hooks, wait := r.Hooks(), 5*time.Second
		for i, hook := range hooks[1:] {
			if gap := hook.At.Sub(hooks[i].At); gap < wait || gap > wait+wait/5 {
				t.Errorf("retry %d came after %s, want %s and up to a fifth more", i+1, gap, wait)
			}
			if err := hook.Verify(r.secret); err != nil || hook.Body != hooks[0].Body || hook.Header.Get("Webhook-Id") != r.log("hook")[0].ID {
				t.Errorf("retry %d is %+v: %v", i+1, hook, err)
			}
			wait = min(2*wait, 15*time.Minute)
		}
		if tried := hooks[len(hooks)-1].At.Sub(hooks[0].At); tried < 23*time.Hour || tried > 24*time.Hour {
			t.Errorf("it was tried for %s", tried)
		}
		r.wantLast("hook", api.DeliveryFailed, len(hooks), "given up after 24 hours; the receiver answered 502")

		r.fail("t2")
		r.Reply(nil)
		pass(6 * time.Second)
		r.wantLast("hook", api.DeliverySent, 2, "")
		if c := r.first(); c.Waiting != 0 || c.Problem != "" {
			t.Errorf("got %+v", c)
		}
	})
}

func TestWhatIsTriedAgain(t *testing.T) {
	bubble(t, func(_ *testing.T, r *rig) {
		for status, again := range map[int]bool{301: false, 400: false, 410: false, 408: true, 429: true, 500: true} {
			r.answer(status, "")
			r.fail(fmt.Sprint("t", status))
			r.Reply(nil)
			if pass(time.Minute); again {
				r.wantLast("hook", api.DeliverySent, 2, "")
			} else {
				r.wantLast("hook", api.DeliveryFailed, 1, fmt.Sprint(status))
			}
		}
		r.add(api.ChannelRequest{Name: "silent", Kind: api.ChannelWebhook, URL: "https://silent.test/"})
		r.fail("t1")
		r.wantLast("hook", api.DeliverySent, 1, "") // one that hangs holds up no other
		pass(15 * time.Second)
		r.wantLast("silent", api.DeliveryWaiting, 1, "no answer in 15s")
	})
}

func TestRetryAfterHoldsTheWholeChannel(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.add(slackRequest("slack", slackURL))
		r.add(telegramRequest("telegram", telegramURL))
		for round, header := range []string{"120", time.Now().Add(4 * time.Minute).UTC().Format(http.TimeFormat)} {
			r.answer(http.StatusTooManyRequests, header)
			r.slack.Limit(120)
			r.telegram.Limit(120)
			r.fail("t1")
			r.Reply(nil)
			r.fail("t2")
			for i, wait := range []time.Duration{119 * time.Second, time.Second} {
				pass(wait)
				sent := 2*round + 2*i
				if hooks := len(r.Hooks()) - round - 1; hooks != sent || len(r.slack.Messages()) != sent || len(r.telegram.Messages()) != sent {
					t.Errorf("with %s, %d webhooks, %d and %d messages were taken, want %d", header, hooks, len(r.slack.Messages()), len(r.telegram.Messages()), sent)
				}
			}
		}
	})
}

func TestOneSubjectKeepsItsOrderAndHoldsUpNoOther(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.answer(http.StatusInternalServerError, "")
		r.Announce(api.Approval{ID: "a1", State: api.ApprovalPending})
		synctest.Wait()
		r.Reply(nil)
		r.Announce(api.Approval{ID: "a1", State: api.ApprovalDenied})
		r.fail("t1")
		pass(time.Minute)
		var got []api.NoticeType
		for _, hook := range r.Hooks() {
			got = append(got, noticeOf(t, hook).Type)
		}
		if want := []api.NoticeType{api.NoticeApprovalRequested, api.NoticeTaskFailed, api.NoticeApprovalRequested, api.NoticeApprovalEnded}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	})
}

func TestTheOldestGivesWayAtTheCap(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.answer(http.StatusTooManyRequests, "600")
		r.fail("t1")
		dt.Must(r.opts.DB.ExecContext(t.Context(), `WITH RECURSIVE copies(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM copies WHERE i < 998)
			INSERT INTO deliveries (id, channel, subject, notice, state, due) SELECT i, channel, i, notice, state, due FROM copies, deliveries`))(t)
		for i, want := range []api.DeliveryState{api.DeliveryWaiting, api.DeliveryFailed} {
			r.fail("t2")
			if log := r.log("hook"); len(log) != 1000+i || log[len(log)-1].State != want || r.first().Waiting != 1000 {
				t.Errorf("of %d, %d wait, and the oldest is %+v", len(log), r.first().Waiting, log[len(log)-1])
			}
		}
	})
}

func TestWaitingNoticesFollowTheOwnerAndThePause(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		own := func(c *auth.Caller) func() { return func() { r.set(func() { r.ownerIs = c }) } }
		pause := func(paused bool) func() {
			return func() { dt.Must(r.Change(t.Context(), admin, "hook", api.ChannelPatchRequest{Paused: &paused}))(t) }
		}
		for _, c := range []struct{ stop, resume func() }{{own(admin.Lend(api.ScopeRead)), own(admin)}, {pause(true), pause(false)}} {
			r.answer(http.StatusInternalServerError, "")
			r.fail("t1")
			r.Reply(nil)
			c.stop()
			r.fail("t2") // which is not kept
			pass(time.Hour)
			r.wantLast("hook", api.DeliveryWaiting, 1, "500")
			c.resume()
			pass(time.Minute)
			r.wantLast("hook", api.DeliverySent, 2, "")
		}
	})
}

func TestAChannelWithoutItsCredentialsSaysSo(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		move := func(from, to string) {
			if err := os.Rename(r.home.Path(from), r.home.Path(to)); err != nil {
				t.Fatal(err)
			}
		}
		r.Close()
		move("secrets", "aside")
		r.open()
		if r.fail("t1"); len(r.Hooks()) != 0 || !strings.Contains(r.first().Problem, "does not have its credentials") {
			t.Errorf("got %+v", r.first())
		}
		dt.Refused(r.Test(t.Context(), admin, "hook"))(t, api.CodeUnavailable, "add it again")
		dt.Refused(r.Change(t.Context(), admin, "hook", api.ChannelPatchRequest{}))(t, api.CodeUnavailable, "add it again")
		move("aside", "secrets")
		dt.Must(r.Change(t.Context(), admin, "hook", api.ChannelPatchRequest{}))(t)
		r.fail("t2")
		r.wantLast("hook", api.DeliverySent, 1, "")
	})
}

func TestPlatformsRefusalsNameTheFix(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		ctx := t.Context()
		inbound := telegramRequest("first", telegramURL)
		inbound.Inbound, inbound.FarmURL = true, "https://farm.test"
		r.add(inbound)
		for _, c := range []struct {
			req   api.ChannelRequest
			edit  func(*api.ChannelRequest)
			code  api.Code
			words string
		}{
			{slackRequest("x", slackURL), func(q *api.ChannelRequest) { q.Token += "0" }, api.CodeCommandFailed, "invalid_auth; check the token"},
			{slackRequest("x", slackURL), func(q *api.ChannelRequest) { q.AppToken = q.Token }, api.CodeCommandFailed, "starts with xoxb-"},
			{slackRequest("x", slackURL), func(q *api.ChannelRequest) { q.Name = "HOOK" }, api.CodeConflict, "sf channel rm hook"},
			{telegramRequest("x", telegramURL), func(q *api.ChannelRequest) { q.Token += "0" }, api.CodeCommandFailed, "@BotFather"},
			{telegramRequest("x", telegramURL), func(q *api.ChannelRequest) { q.Approvers = []string{"7"} }, api.CodeConflict, "leave out the approvers"},
		} {
			c.edit(&c.req)
			dt.Refused(r.Add(ctx, admin, c.req))(t, c.code, c.words)
		}
		// A bot that answers for one channel can still send for another.
		slack, telegram := slackRequest("slack", slackURL), telegramRequest("telegram", telegramURL)
		slack.Chat, telegram.Chat = "C0000000000", "42"
		r.add(slack)
		r.add(telegram)
		dt.Refused(r.Test(ctx, admin, "slack"))(t, api.CodeCommandFailed, "invite the bot")
		dt.Refused(r.Test(ctx, admin, "telegram"))(t, api.CodeCommandFailed, "check the chat's id")
		r.fail("t1")
		r.wantLast("slack", api.DeliveryFailed, 1, "channel_not_found")
		r.wantLast("telegram", api.DeliveryFailed, 1, "chat not found")
		r.wantLast("first", api.DeliverySent, 1, "")
	})
}

func TestTroublesAreToldOnce(t *testing.T) {
	bubble(t, func(t *testing.T, r *rig) {
		r.add(api.ChannelRequest{Name: "tunnels", Kind: api.ChannelWebhook, URL: "https://silent.test/", Events: []string{api.EventsTunnels}})
		both := func(state api.State, tunnel api.TunnelState) (list []api.Instance) {
			for id := range 2 {
				net := &api.NetStatus{Killswitch: true, Tunnel: &api.Tunnel{State: tunnel, Fault: "auth_failed", Detail: "the login was refused"}}
				list = append(list, api.Instance{ID: id + 1, UID: fmt.Sprint("u", id), State: state, LastError: "no boot", Net: net})
			}
			return list
		}
		stuck := func(until int64) []api.Task {
			return []api.Task{{ID: "t1", Kind: api.TaskRun, Progress: map[int]api.Progress{2: {State: api.RunNeedsAttention, Message: "a captcha", Until: time.Unix(until, 0)}}}}
		}
		called := &api.Tenancy{State: api.TenancyAttention, Lease: "l1", Reason: "a code"}
		const down = "tunnel.down network: the tunnel of 2 Androids is down: its kill switch holds; auth_failed: the login was refused"
		const failed = "android.failed androids: the farm cannot run 2 Androids, and keeps trying: no boot"
		const attention = "attention.needed automation/runs/t1: the task t1 waits for a person on Android 2: a captcha"
		for i, step := range []struct {
			state  api.State
			tunnel api.TunnelState
			tasks  []api.Task
			lease  *api.Tenancy
			want   string
		}{
			{tunnel: api.TunnelConnecting},
			{tunnel: api.TunnelUp},
			{tunnel: api.TunnelDown, want: down},
			{tunnel: api.TunnelConnecting},
			{tunnel: api.TunnelDown},
			{tunnel: api.TunnelUp, want: "tunnel.up network: the tunnel of 2 Androids is up again: "},
			{state: api.StateStopped, tunnel: api.TunnelDown},
			{state: api.StateError, want: failed},
			{state: api.StateStarting},
			{state: api.StateError},
			{state: api.StateBooted},
			{state: api.StateError, want: failed},
			{tasks: stuck(1), want: attention},
			{tasks: stuck(1)},
			{tasks: stuck(2), want: attention},
			{lease: &api.Tenancy{State: api.TenancyLeased, Lease: "l1"}},
			{lease: called, want: "attention.needed leases: a lease waits for the farm's owner on Android 1: the lease l1: a code"},
			{lease: called},
			{lease: &api.Tenancy{State: api.TenancySetAside, Lease: "l1", Reason: "a file"}, want: "android.failed leases: the farm has set Android 1 aside, as a reset failed: the lease l1: a file"},
		} {
			before := len(r.Hooks())
			r.set(func() {
				r.androids, r.tasks = both(cmp.Or(step.state, api.StateBooted), step.tunnel), step.tasks
				r.androids[0].Lease = step.lease
			})
			r.opts.Events.AndroidChanged(1)
			pass(5 * time.Second)
			var told strings.Builder
			for _, hook := range r.Hooks()[before:] {
				n := noticeOf(t, hook)
				fmt.Fprintf(&told, "%s %s: %s: %s", n.Type, strings.TrimPrefix(n.Data.Link, "https://farm.test/#/"), n.Data.Summary, n.Data.Androids[0].Detail)
			}
			if got := told.String(); got != step.want {
				t.Errorf("step %d told %q, want %q", i, got, step.want)
			}
		}
		if log := r.log("tunnels"); len(log) != 2 {
			t.Errorf("the channel for tunnels got %+v", log)
		}
	})
}
