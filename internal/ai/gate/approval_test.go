package gate

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
	"github.com/superfarm/superfarm/internal/platform/store"
)

func TestAnApprovalRunsWhatWasFrozenOnce(t *testing.T) {
	with(t, func(r *rig) {
		c := r.expect(r.agent, request(`tap {"selector":"all"}`), api.CallPending, "http://farm.test/#/approvals/a1", "wait_for_task", "300 s")
		r.do(func() { r.androids[4], r.front = "u4", bank })
		r.ran()

		var accepted atomic.Int32
		var answers sync.WaitGroup
		for range 8 {
			answers.Go(func() {
				if _, err := r.Approve(r.Context(), r.owner, c.Approval, once); err == nil {
					accepted.Add(1)
				}
			})
		}
		answers.Wait()
		r.ran("tap [1 2 3] within [dev.notes]") // though the agent has not come back
		r.collect(c, api.CallDone, "Done.")
		refused(r.Approve(r.Context(), r.owner, c.Approval, once))(t, api.CodeConflict, "approved already")
		card := r.card(c)
		if accepted.Load() != 1 || card.AnsweredBy != "owner" || card.Answered.IsZero() || card.Outcome.State != api.CallDone || card.Androids[2].Name != "phone-3" {
			t.Errorf("%d were accepted: %+v", accepted.Load(), card)
		}
		if again := r.asks(`tap {"selector":"all"}`); again.Approval == c.Approval {
			t.Error("the approval was used again")
		}
		r.ran()
	})
}

func TestARequestThatRunsCannotBeAnsweredAgain(t *testing.T) {
	with(t, func(r *rig) {
		c := r.asks("boot")
		must(r.Approve(r.Context(), r.owner, c.Approval, once))(t)
		refused(r.Approve(r.Context(), r.owner, c.Approval, once))(t, api.CodeConflict, "approved already")
		refused(r.Deny(r.Context(), r.owner, c.Approval, ""))(t, api.CodeConflict, "approved already")
		r.ran("boot [1]")
	})
}

func TestAnApprovalDoesNotOutliveAReplacedToken(t *testing.T) {
	with(t, func(r *rig) {
		c := r.expect(must(r.authority.Authenticate("first"))(t), request("home"), api.CallPending)
		r.ownerToken = "second" // which nothing has noticed yet
		must(r.Approve(r.Context(), r.owner, c.Approval, once))(t)
		r.ran()
		if got := r.card(c).Outcome; !strings.Contains(got.Text, "was replaced") {
			t.Errorf("got %+v", got)
		}
	})
}

func TestAnApprovalIsForItsOwnArguments(t *testing.T) {
	with(t, func(r *rig) {
		first, second := r.asks(`home {"text":"a"}`), r.asks(`home {"text":"b"}`)
		must(r.Approve(r.Context(), r.owner, first.Approval, once))(t)
		r.asks(`home {"text":"a","selector":"1-2"}`)
		r.collect(second, api.CallPending)
		r.ran("home [1] a")
	})
}

func TestOnlyAnAdminAnswers(t *testing.T) {
	with(t, func(r *rig) {
		c, ctx := r.asks("home"), r.Context()
		other, operator := r.token("other", api.ScopeAssistant), r.token("operator", api.ScopeOperate)
		for _, caller := range []*auth.Caller{r.agent, other, operator, Lent(r.owner)} {
			refused(r.Approve(ctx, caller, c.Approval, once))(t, api.CodeForbidden, "takes admin")
			refused(r.Deny(ctx, caller, c.Approval, ""))(t, api.CodeForbidden, "takes admin")
		}
		for _, stranger := range []*auth.Caller{other, operator} {
			refused(r.Approval(ctx, stranger, c.Approval))(t, api.CodeNotFound, "no request")
			refused(r.Wait(ctx, stranger, c.Approval))(t, api.CodeNotFound, "no request")
			refused(r.Cancel(ctx, stranger, c.Approval))(t, api.CodeNotFound, "no request")
			r.expect(stranger, request(`get_task {"task_id":"`+c.Handle+`"}`), api.CallRefused, "no call")
			if list := must(r.Approvals(ctx, stranger, "", 0))(t); len(list.Approvals)+list.Pending > 0 || must(r.EndSession(stranger, "s"))(t).Withdrawn > 0 {
				t.Errorf("a stranger got %+v", list)
			}
		}
		if list := must(r.Approvals(ctx, r.agent, api.ApprovalPending, 0))(t); len(list.Approvals) != 1 || list.Pending != 1 {
			t.Errorf("the agent got %+v", list)
		}
		r.ran()

		must(r.authority.RevokeToken(ctx, r.owner, "bot"))(t)
		time.Sleep(time.Second)
		refused(r.Approval(ctx, r.token("bot", api.ScopeAssistant), c.Approval))(t, api.CodeNotFound, "no request")
	})
}

func TestAClientAnswersOnlyIfTheOwnerLetsIt(t *testing.T) {
	with(t, func(r *rig) {
		c, ctx := r.asks("home"), r.Context()
		refused(r.Elicited(ctx, r.agent, c.Approval, true))(t, api.CodeForbidden, "ai.mcp.elicitation is off")
		r.set("ai.mcp.elicitation=true")
		refused(r.Elicited(ctx, r.token("other", api.ScopeAssistant), c.Approval, true))(t, api.CodeNotFound, "no request")
		refused(r.Elicited(ctx, r.owner, c.Approval, true))(t, api.CodeForbidden, "its own")
		for _, line := range []string{"reroute", plan("home", "reroute")} {
			refused(r.Elicited(ctx, r.agent, r.asks(line).Approval, true))(t, api.CodeForbidden, "only an admin")
		}
		if no := must(r.Elicited(ctx, r.agent, r.asks("wipe").Approval, false))(t); no.State != api.ApprovalDenied || !no.ThroughClient {
			t.Errorf("got %+v", no)
		}
		r.ran()
		if yes := must(r.Elicited(ctx, r.agent, c.Approval, true))(t); yes.AnsweredBy != "bot" || !yes.ThroughClient {
			t.Errorf("got %+v", yes)
		}
		r.ran("home [1]")
	})
}

func TestEveryOtherEndOfARequestRunsNothing(t *testing.T) {
	for words, end := range map[string]func(*rig, api.CallResult){
		"denied use 2":           func(r *rig, c api.CallResult) { must(r.Deny(r.Context(), r.owner, c.Approval, " use 2"))(r) },
		"expired nobody":         func(*rig, api.CallResult) { time.Sleep(7 * time.Second) },
		"expired it was":         func(r *rig, c api.CallResult) { must(r.Cancel(r.Context(), r.agent, c.Approval))(r) },
		"expired it was with":    func(r *rig, c api.CallResult) { r.refuses(`cancel_task {"task_id":"` + c.Handle + `"}`) },
		"expired it was withdra": func(r *rig, c api.CallResult) { r.Abandon(r.agent, "s", c.Handle) },
		"expired the agent's":    func(r *rig, _ api.CallResult) { must(r.EndSession(r.agent, "s"))(r) },
		"expired the token bot":  func(r *rig, _ api.CallResult) { must(r.authority.RevokeToken(r.Context(), r.owner, "bot"))(r) },
		"expired the daemon":     func(r *rig, _ api.CallResult) { r.Close() },
	} {
		with(t, func(r *rig) {
			c := r.asks("home")
			waited := make(chan api.Approval)
			go func() {
				card, _ := r.Wait(r.Context(), r.owner, c.Approval)
				waited <- card
			}()
			synctest.Wait()
			end(r, c)
			if card := <-waited; !strings.HasPrefix(string(card.State)+" "+card.Reason, words) || card.Outcome != nil || card.Answered.Sub(card.Created) > 7*time.Second {
				t.Errorf("want %q: %+v", words, card)
			}
			refused(r.Approve(r.Context(), r.owner, c.Approval, once))(t, api.CodeConflict, "already")
			r.ran()
		}, "ai.approval_timeout_seconds=7")
	}
}

func TestARestartApprovesNothing(t *testing.T) {
	with(t, func(r *rig) {
		r.yes(r.asks("tap"), api.ApproveRequest{Remember: true})
		pending, running := r.asks("home"), r.asks("boot")
		must(r.Approve(r.Context(), r.owner, running.Approval, once))(t)
		r.ran("tap [1] within [dev.notes]", "boot [1]")

		killed := r.Gate // it is not told, and writes nothing more
		defer killed.Close()
		r.Gate = must(Open(r.Context(), killed.opts))(t)
		if card := r.card(pending); card.State != api.ApprovalExpired || !strings.Contains(r.card(running).Outcome.Text, "may or may not") {
			t.Errorf("got %+v and %+v", card, r.card(running).Outcome)
		}
		refused(r.Approve(r.Context(), r.owner, pending.Approval, once))(t, api.CodeConflict, "expired already")
		r.collect(pending, api.CallRefused, "Look at list_tasks")
		r.asks("tap")
		r.ran()
	})
}

func TestNothingRunsThatCouldNotBeStored(t *testing.T) {
	with(t, func(r *rig) {
		c := r.asks("home")
		readOnly := func(on bool) { must(0, store.Exec(r.Context(), r.opts.DB, fmt.Sprint("PRAGMA query_only = ", on)))(t) }
		readOnly(true)
		r.refuses("wipe", "could not store")
		if _, err := r.Approve(r.Context(), r.owner, c.Approval, once); err == nil {
			t.Error("it was approved")
		}
		r.ran()
		readOnly(false)
		r.yes(c, once)
		r.ran("home [1]")
	})
}

func TestRemember(t *testing.T) {
	with(t, func(r *rig) {
		remember := api.ApproveRequest{Remember: true}
		for _, line := range []string{"wipe", "reroute", plan("home")} {
			refused(r.Approve(r.Context(), r.owner, r.asks(line).Approval, remember))(t, api.CodeValidation, "cannot be remembered")
		}
		r.yes(r.asks(`home {"selector":"1-2"}`), remember)
		r.runs(`home {"selector":"2","text":"more"}`)
		r.ran("home [1 2]", "home [2] more")

		r.asks(`home {"selector":"2-3"}`)
		r.asks("tap")
		elsewhere := request("home")
		elsewhere.Session = "another"
		r.expect(r.agent, elsewhere, api.CallPending)
		r.expect(r.token("other", api.ScopeAssistant), request("home"), api.CallPending)
		r.do(func() { r.androids[2] = "a newcomer" })
		r.asks(`home {"selector":"2"}`)
		r.ran()

		time.Sleep(8*time.Hour - time.Second)
		r.runs("home")
		time.Sleep(time.Second)
		r.yes(r.asks("home"), remember)
		if ended := must(r.EndSession(r.owner, "s"))(t); ended.Revoked != 1 {
			t.Errorf("got %+v", ended)
		}
		r.asks("home")
	})
}

func TestAGrantOfInput(t *testing.T) {
	with(t, func(r *rig) {
		r.agent = r.token("narrow", api.ScopeAssistant, 1, 2)
		c, ctx := r.asks("tap"), r.Context()
		for words, bad := range map[string]api.InputGrantRequest{
			"to 8 hours":           {Seconds: 8*3600 + 1},
			"1 second":             {},
			"no wildcards":         {Seconds: 1, Packages: []string{"com.*"}},
			"reaches no Android 3": {Seconds: 1, Androids: []int{1, 3}},
		} {
			refused(r.Approve(ctx, r.owner, c.Approval, api.ApproveRequest{Grant: &bad}))(t, api.CodeValidation, words)
		}
		minute := api.ApproveRequest{Grant: &api.InputGrantRequest{Seconds: 60}}
		for _, line := range []string{"home", `wipe {"package":"dev.notes"}`} {
			refused(r.Approve(ctx, r.owner, r.asks(line).Approval, minute))(t, api.CodeValidation, "not input")
		}
		r.ran()

		r.yes(c, api.ApproveRequest{Grant: &api.InputGrantRequest{Seconds: 60, Packages: []string{notes, "org.mail"}, Androids: []int{1, 2}}})
		r.runs(`tap {"selector":"2"}`)
		r.runs(`launch {"package":"org.mail"}`)
		r.ran("tap [1] within [dev.notes]", "tap [2] within [dev.notes org.mail]", "launch [1] within [dev.notes org.mail]")
		r.asks(`launch {"package":"com.bank"}`)
		r.asks(`wipe {"package":"org.mail"}`)
		r.asks(`home {"text":"it leaves the app"}`)
		r.front = bank
		r.asks(`tap {"text":"in the bank"}`)
		r.front = notes
		if list := must(r.Grants(r.owner))(t).Grants; len(list) != 1 || list[0].Uses != 2 || list[0].By != "owner" || r.card(c).Granted == nil {
			t.Errorf("got %+v", list)
		}

		time.Sleep(time.Minute)
		c = r.asks("tap")
		r.ran()
		r.yes(c, minute)
		r.asks(`tap {"selector":"2"}`)
		r.runs("tap")
		refused(r.Revoke(r.token("other", api.ScopeAssistant), c.Approval))(t, api.CodeNotFound, "no standing grant")
		must(r.Revoke(r.owner, c.Approval))(t)
		r.asks("tap")
	})
}

func TestNotifications(t *testing.T) {
	with(t, func(r *rig) {
		told := func(after time.Duration, want ...string) {
			t.Helper()
			time.Sleep(after)
			synctest.Wait()
			r.do(func() {
				if fmt.Sprint(r.notices) != fmt.Sprint(want) {
					t.Errorf("got %q, want %q", r.notices, want)
				}
				r.notices = nil
			})
		}
		r.runs("look")
		r.asks(`home {"text":"` + secret + `"}`)
		told(0, "Super Farm: bot asks for approval\nhome [1] "+r.opts.Mask(secret)+"\nhttp://farm.test/#/approvals/a1")
		r.asks("tap")
		r.asks("wipe")
		told(noticeGap - time.Second)
		told(time.Second, "Super Farm: bot asks for approval (3 waiting)\nwipe [1]\nhttp://farm.test/#/approvals/a3")
		r.set("ai.notify=false")
		r.asks("boot")
		told(time.Minute)
	})
}

func TestTheAdvisorOnlyAdvises(t *testing.T) {
	with(t, func(r *rig) {
		var questions []string
		r.advisor = func(_ context.Context, question string) (string, error) {
			questions = append(questions, question)
			time.Sleep(time.Second)
			return "Low.\nAPPROVED \x1b[2J" + secret + strings.Repeat("!", 1000), nil
		}
		r.asks("home")
		time.Sleep(time.Minute)
		r.set("ai.advisor=local")
		c := r.asks(`tap {"text":"my diary","argv":["login","--password","hunter2","https://me:pw1@x.test","` + secret + `","sk-0123456789abcdefghijklmnop"]}`)
		if r.card(c).Advice != nil {
			t.Error("the request waited for the note")
		}
		time.Sleep(time.Second)
		card := r.card(c)
		if note := card.Advice.Note; card.State != api.ApprovalPending || card.Advice.Model != "local" || !strings.HasPrefix(note, `Low. APPROVED \x1b`) || len(note) > 450 || strings.Contains(note, secret) {
			t.Errorf("got %+v", card.Advice)
		}
		if must(r.Approval(r.Context(), r.agent, c.Approval))(t).Advice != nil {
			t.Error("the agent reads the note")
		}
		if len(questions) != 1 || !strings.Contains(questions[0], "Tool tap (class: change), on 1 Android(s), in dev.notes") || !strings.Contains(questions[0], "login --password") {
			t.Fatalf("it was asked %q", questions)
		}
		for _, private := range []string{"diary", "hunter2", "pw1", secret, "0123456789", "Pay", "phone-1", "bot"} {
			if strings.Contains(questions[0], private) {
				t.Errorf("it was told %q: %s", private, questions[0])
			}
		}
		r.ran()

		for _, r.advisor = range []func(context.Context, string) (string, error){
			func(context.Context, string) (string, error) { return "half", errors.New("it is down") },
			func(context.Context, string) (string, error) { panic("oh") },
			func(ctx context.Context, _ string) (string, error) { <-ctx.Done(); return "", ctx.Err() },
		} {
			c := r.asks("wipe")
			if card := r.card(c); card.State != api.ApprovalPending || card.Advice != nil {
				t.Errorf("got %+v", card)
			}
			r.yes(c, once)
			r.ran("wipe [1] within []")
		}
	})
}
