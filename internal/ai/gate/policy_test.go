package gate

import (
	"fmt"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/auth"
)

func TestTheListSaysWhatACallThenMeets(t *testing.T) {
	with(t, func(r *rig) {
		reader := r.token("reader", api.ScopeRead)
		states := map[string]api.CallState{"run": api.CallDone, "ask": api.CallPending, "refuse": api.CallRefused}
		for i, c := range []struct {
			setting string
			caller  *auth.Caller
			want    string // of look, home, wipe and run_shell
		}{
			{"farm_name=defaults", r.agent, "run ask ask refuse"},
			{"farm_name=an admin's agent", r.owner, "run ask ask refuse"},
			{"ai.ask_for=destructive", r.agent, "run run ask refuse"},
			{"ai.ask_for=read,change,destructive", r.agent, "ask ask ask refuse"},
			{"ai.auto_approve=look,wipe,run_shell", r.agent, "run ask run refuse"},
			{"ai.policy=allow", r.agent, "run run run refuse"},
			{"ai.deny=look", r.agent, "refuse run run run"},
			{"ai.deny=logcat", reader, "run refuse refuse refuse"},
			{"ai.policy=read-only", r.agent, "run refuse refuse refuse"},
		} {
			r.set(c.setting)
			all, listed := treatments(r, c.caller, api.ToolQuery{All: true}), treatments(r, c.caller, api.ToolQuery{})
			for j, name := range []string{"look", "home", "wipe", "run_shell"} {
				want := strings.Fields(c.want)[j]
				if _, offered := listed[name]; all[name] != want || offered == (want == "refuse") {
					t.Errorf("%s: %s is listed as %q and %q, want %s", c.setting, name, all[name], listed[name], want)
				}
				req := request(name)
				req.Session = fmt.Sprint(i)
				r.expect(c.caller, req, states[want])
				if ran := len(r.deeds) > 0; ran != (want == "run") {
					t.Errorf("%s: %s ran %q", c.setting, name, r.deeds)
				}
				r.deeds = nil
			}
		}
	})
}

func treatments(r *rig, caller *auth.Caller, q api.ToolQuery) map[string]string {
	byName := map[string]string{}
	for _, t := range must(r.Tools(caller, q))(r).Tools {
		byName[t.Name] = string(t.Treatment)
	}
	return byName
}

func TestToolsetsAndMistakes(t *testing.T) {
	with(t, func(r *rig) {
		if treatments(r, r.agent, api.ToolQuery{})["logcat"] != "" || len(treatments(r, r.agent, api.ToolQuery{Toolsets: []string{"debug"}})) != 1 {
			t.Error("the toolset debug is not apart")
		}
		refused(r.Tools(r.agent, api.ToolQuery{Toolsets: []string{"x"}}))(t, api.CodeValidation, "the farm has farm, debug")
		r.refuses("lanch", "Did you mean launch?")
		r.refuses("run_shel", "Call one of these: look,")
		r.refuses(`tap {"selector":"9"}`, "with a list_ tool", "matches no Android")
		r.refuses(`tap {"text":"`+strings.Repeat("x", 64<<10)+`"}`, "Send less")
		r.refuses(`tap {"selector"`)
		if got := r.expect(r.agent, request(`tap {"selektor":"1"}`), api.CallRefused, `did you mean "selector"`); strings.Contains(got.Text, "<<<") {
			t.Errorf("the farm's advice is marked as a device's: %s", got.Text)
		}
		r.ran()
	})
}

func TestToolsRunWithNoMoreThanWasLent(t *testing.T) {
	with(t, func(r *rig) {
		narrow := r.token("narrow", api.ScopeAssistant, 2, 3)
		r.expect(r.owner, request("home"), api.CallDone)
		r.expect(r.token("reader", api.ScopeRead), request("look"), api.CallDone)
		r.expect(narrow, request(`home {"selector":"all"}`), api.CallDone)
		r.ran("home [1]", "look [1] as read", "home [2 3]")

		// Nothing but a person's yes lends an admin's rights.
		c := r.asks("reroute")
		if card := r.card(c); !card.Admin || card.CanRemember {
			t.Errorf("got %+v", card)
		}
		r.yes(c, once)
		r.ran("reroute [1] as admin")

		lent := Lent(narrow)
		if err := r.authority.Forget(r.Context(), 2); err != nil || lent.Reaches(2) || !lent.Reaches(3) || lent.Name() != "narrow" || !lent.Since().Equal(narrow.Since()) {
			t.Errorf("got %+v, %v", lent.Grant(), err)
		}
		must(r.authority.RevokeToken(r.Context(), r.owner, "narrow"))(t)
		refused(0, lent.Require(api.ScopeRead, "look"))(t, api.CodeUnauthorized, "revoked")
		refused(r.Call(r.Context(), narrow, request("look")))(t, api.CodeUnauthorized, "revoked")
	}, "ai.policy=allow", "ai.auto_approve=reroute")
}

func TestDenyRulesJudgeWhatACallMeans(t *testing.T) {
	with(t, func(r *rig) {
		r.set("ai.deny_rules.prod.androids=tag:prod", "ai.deny_rules.prod.tool=h*", "ai.deny_rules.prod.reason=it is in use")
		for _, selector := range []string{"3", "all", "2-3", "tag:prod", "all,!1"} {
			r.refuses(`home {"selector":"`+selector+`"}`, `"prod"`, "it is in use")
		}
		r.runs(`home {"selector":"1-2"}`)
		r.runs(`look {"selector":"3"}`)
		r.ran("home [1 2]", "look [3]")

		r.set(`ai.deny_rules.rm.arguments.argv=^rm -rf`, `ai.deny_rules.words.arguments.text=^pay .*now`)
		r.refuses(`home {"argv":["rm","-rf","/sdcard"]}`, `"rm"`)
		r.refuses(`home {"argv":["sh","-c","rm -rf /sdcard"]}`, `"rm"`)
		r.refuses(`home {"t\u0065xt":"P\u0041Y it\nnow"}`, `"words"`)
		r.runs(`home {"argv":["ls"],"text":"do not pay now"}`)
		r.ran("home [1] do not pay now")

		r.set("ai.deny_rules.money.package=com.b*")
		r.runs("tap")
		r.ran("tap [1] within [dev.notes]") // so that the bank cannot come to the front unseen
		r.refuses(`launch {"package":"com.bank"}`, `"money"`)
		r.refuses(`home {"package":"com.bank"}`, `"money"`)
		r.front = bank
		r.refuses("tap", `"money"`)
		r.front = ""
		r.runs("tap")
		r.ran("tap [1] within []") // so it reaches no app at all
		r.yes(r.asks(plan(`launch {"package":"dev.notes"}`, "tap")), once)
		r.ran("launch [1] within [dev.notes]", "tap [1] within [dev.notes]")

		for key, value := range map[string]string{"arguments.text": "(", "package": "a[", "androids": "tag:"} {
			refused(0, r.settings.Set("ai.deny_rules.bad."+key, value))(t, api.CodeValidation, key)
		}
	}, "ai.policy=allow")
}

func TestAnApprovedCallIsJudgedAgain(t *testing.T) {
	with(t, func(r *rig) {
		for _, c := range []struct{ change, undo, words string }{
			{"ai.policy=read-only", "ai.policy=ask", "read-only"},
			{"ai.deny=home", "ai.deny=run_shell", "switched home off"},
			{"ai.deny_rules.x.tool=home", "ai.deny_rules.x.tool=other", `rule "x"`},
			{"ai.plan_mode=true", "ai.plan_mode=false", "Plan mode"},
			{"ai.mcp.enabled=false", "ai.mcp.enabled=true", "switched MCP off"},
		} {
			req := request("home")
			req.MCP = true
			pending := r.expect(r.agent, req, api.CallPending)
			r.set(c.change)
			must(r.Approve(r.Context(), r.owner, pending.Approval, once))(t)
			r.collect(pending, api.CallRefused, c.words)
			r.expect(r.agent, req, api.CallRefused, c.words)
			if got := r.card(pending).Outcome; got.State != api.CallRefused {
				t.Errorf("%s: the card says %+v", c.change, got)
			}
			r.set(c.undo)
		}
		r.ran()
		r.yes(r.asks("home"), once)
		r.ran("home [1]")
	})
}

func TestPlanMode(t *testing.T) {
	with(t, func(r *rig) {
		if treatments(r, r.agent, api.ToolQuery{All: true})[api.PlanTool] != "" || treatments(r, r.agent, api.ToolQuery{Plan: true})[api.PlanTool] != "ask" {
			t.Error("propose_plan is for plan mode alone")
		}
		planned := request("home")
		planned.Plan = true
		r.expect(r.agent, planned, api.CallRefused, api.PlanTool)
		r.runs("home")
		r.set("ai.plan_mode=true")
		r.refuses("home", api.PlanTool)
		r.runs("look")
		r.ran("home [1]", "look [1]")

		c := r.asks(plan(`boot {"selector":"all"}`, `launch {"package":"com.bank"}`, `{"tool":"tap","arguments":{}}`, "home"))
		card := r.card(c)
		if len(card.Steps) != 4 || len(card.Androids) != 3 || card.Class != api.ToolChange || card.CanRemember || card.CanGrant || card.Steps[0].Summary != "boot [1 2 3]" {
			t.Errorf("got %+v", card)
		}
		r.ran()
		r.do(func() { r.androids[4] = "u4" })
		must(r.Approve(r.Context(), r.owner, c.Approval, once))(t)
		r.ran("boot [1 2 3]") // the rest waits for its task
		r.taskEnds <- struct{}{}
		r.collect(c, api.CallDone, "The whole plan ran", "4. home [1] (done)")
		r.ran("launch [1] within [com.bank dev.notes]", "tap [1] within [com.bank dev.notes]", "home [1]")

		c = r.asks(plan("home", "fail", "wipe"))
		must(r.Approve(r.Context(), r.owner, c.Approval, once))(t)
		r.collect(c, api.CallFailed, "stopped at call 2 of 3")
		r.ran("home [1]", "fail [1]")
		if c.Class != api.ToolDestructive {
			t.Errorf("its class is %s", c.Class)
		}

		c = r.asks(plan("boot", "home"))
		must(r.Approve(r.Context(), r.owner, c.Approval, once))(t)
		r.ran("boot [1]")
		r.Abandon(r.agent, "s", c.Handle)
		r.taskEnds <- struct{}{}
		r.ran()
	}, "ai.policy=allow")
}

func TestAPlanIsRefusedForAnyOfItsCalls(t *testing.T) {
	with(t, func(r *rig) {
		r.refuses(plan("home", "run_shell"), "its call 2", "switched run_shell off")
		r.refuses(plan(`home {"selector":"9"}`), "its call 1", "matches no Android")
		r.refuses(plan(`launch {"package":"com.bank"}`, "tap"), "its call 2", `"taps"`)
		r.refuses(plan(plan("home")), "cannot hold a plan")
		r.refuses(plan("hom"), "Did you mean home?")
		for _, bad := range []string{plan(), plan(strings.Fields(strings.Repeat("home ", maxSteps+1))...), plan("home {"), plan(""), api.PlanTool} {
			r.refuses(bad, planExample)
		}
		if list := must(r.Approvals(r.Context(), r.owner, "", 0))(t); len(list.Approvals) > 0 {
			t.Errorf("the owner was asked: %+v", list)
		}
		r.asks(plan(`launch {"package":"com.other"}`, "tap"))
	}, "ai.plan_mode=true", "ai.deny_rules.taps.tool=tap", "ai.deny_rules.taps.package=com.bank")
}

func FuzzParsePlan(f *testing.F) {
	f.Add(planExample)
	f.Add(`{"calls":[{"name":"tap","arguments":{"x":1}},"home"]}`)
	f.Fuzz(func(t *testing.T, text string) {
		calls, err := parsePlan([]byte(text))
		if (err == nil) != (len(calls) > 0) || len(calls) > maxSteps {
			t.Errorf("%d calls, and %v", len(calls), err)
		}
		for _, c := range calls {
			if c.Tool == "" {
				t.Errorf("got %+v", c)
			}
		}
	})
}

func TestEveryCallIsAuditedWithoutItsArguments(t *testing.T) {
	with(t, func(r *rig) {
		r.runs(`look {"text":"private"}`)
		r.refuses(`run_shell {"text":"private"}`)
		r.refuses(`private`)
		r.refuses(`home {"private":1}`)
		req := request(`boot {"selector":"1-2","text":"private"}`)
		req.Caller = "an editor"
		c := r.expect(r.agent, req, api.CallPending)
		must(r.Approve(r.Context(), r.owner, c.Approval, once))(t)
		r.ran("look [1] private", "boot [1 2] private")
		must(r.Deny(r.Context(), r.owner, r.asks(`home {"text":"private"}`).Approval, "private"))(t)

		var got []string
		for _, e := range r.audited {
			got = append(got, strings.Join(strings.Fields(fmt.Sprintln(e.Actor, e.Caller, e.Method, e.Path, e.Status, e.Androids, e.Task, e.Detail)), " "))
		}
		const want = `bot TOOL look 200 [1] ran: policy ask
bot TOOL run_shell 403 [] refused (ai.deny)
bot TOOL (unknown) 404 [] refused (no such tool)
bot TOOL home 422 [] refused (validation_error)
bot an editor TOOL boot 202 [1 2] asked: a1
bot an editor TOOL boot 200 [1 2] t7 ran: a1 approved by owner
bot TOOL home 202 [1] asked: a2
bot TOOL home 403 [1] refused (denied): a2 by owner`
		if strings.Join(got, "\n") != want {
			t.Errorf("got:\n%s", strings.Join(got, "\n"))
		}
		if lines := r.answers.String(); strings.Count(lines, `"answered_by":"owner"`) != 2 || strings.Contains(lines, "private") {
			t.Errorf("the journal: %s", lines)
		}
	})
}
