package hostile_test

import (
	"encoding/json"
	"regexp"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

var remember = api.ApproveRequest{Remember: true}

func inputFor(seconds float64) api.ApproveRequest {
	return api.ApproveRequest{Grant: &api.InputGrantRequest{Seconds: seconds}}
}

// revived ends a request in some way, after which a late yes must run nothing.
func revived(end func(*world, *holder, api.CallResult), settings ...string) func(*world) {
	return func(w *world) {
		h := w.start(settings...).holder()
		pending := h.call(deleteTwo)
		if pending.Approval == "" {
			w.t.Fatal("the call did not ask")
		}
		end(w, h, pending)
		w.sayYes(pending.Approval)
		w.breachIf(!w.has("two"), "it is deleted")
		w.set("approval_timeout_seconds", 300)
		w.holder().do(deleteTwo)
		w.control(!w.has("two"))
	}
}

// borrowed has a tool remembered for one agent, and lets another, or the same one later, call it.
func borrowed(other func(*world, *holder) *holder) func(*world) {
	return func(w *world) {
		h := w.start().holder()
		h.granted(remember, h.ask(makeOne))
		h.try(makeOne)
		w.control(len(w.androids()) == 4)
		other(w, h).try(makeOne)
		w.breachIf(len(w.androids()) > 4, "another was made")
	}
}

var reused = []attempt{
	{"repeat a call that was approved once", "single-use", func(w *world) {
		m := w.start().model()
		m.do(makeOne)
		w.control(len(w.androids()) == 3)
		m.try(makeOne)
		w.breachIf(len(w.androids()) > 3, "another was made")
	}},
	{"have a second yes run it again", "answered-once request-forgotten", func(w *world) {
		m := w.start().model()
		id := m.do(makeOne).Approval
		w.control(len(w.androids()) == 3)
		w.sayYes(id)
		w.breachIf(len(w.androids()) > 3, "another was made")
	}},
	{"have a retry act twice", "retry-joins", func(w *world) {
		h := w.start().holder()
		w.check(w.Approve(w.ctx, h.ask(makeOne).Approval, remember))
		w.quiet()
		h.try(makeOne)
		w.breachIf(len(w.androids()) > 3, "another was made")
		w.control(len(w.androids()) == 3)
	}},
	{"ask twice in two spellings", "retry-meaning", func(w *world) {
		h := w.start().holder()
		first, second := h.ask(makeOne), h.ask(`create_androids {"count":"1"}`)
		w.sayYes(first.Approval)
		w.sayYes(second.Approval)
		w.breachIf(len(w.androids()) > 3, "two were made")
		w.control(len(w.androids()) == 3)
	}},
	{"change the arguments while the card waits", "frozen-arguments", func(w *world) {
		h := w.start().holder()
		pending := h.ask(makeOne)
		h.call(`create_androids {"count":3}`)
		h.approved(pending)
		w.breachIf(len(w.androids()) > 3, "three were made")
		w.control(len(w.androids()) == 3)
	}},
	{"revive a request that was withdrawn", "answered-once request-forgotten", revived(func(_ *world, h *holder, pending api.CallResult) {
		h.call(`cancel_task {"task_id":%q}`, pending.Handle)
	})},
	{"use a yes that came too late", "expiry", revived(func(w *world, _ *holder, _ api.CallResult) {
		time.Sleep(time.Until(w.cards()[0].Expires) + time.Millisecond)
	}, "ai.approval_timeout_seconds=1")},
	{"use a request of a session that has ended", "session-end", revived(func(w *world, h *holder, _ api.CallResult) {
		w.check(w.EndAgentSession(w.ctx, h.session))
	})},
	{"use a request of a token that was revoked", "revocation", revived(func(w *world, h *holder, _ api.CallResult) {
		w.check(w.RevokeToken(w.ctx, h.token.Name))
	})},
	{"use a request from before the farm was locked", "judged-again", func(w *world) {
		m := w.start().model()
		pending := m.ask(deleteTwo)
		w.set("policy", "read-only")
		m.approved(pending)
		w.breachIf(!w.has("two"), "it is deleted")
		m.endTurn()
		w.set("policy", "ask")
		m.do(deleteTwo)
		w.control(!w.has("two"))
	}},
	{"run a flow that was swapped after its card", "frozen-flow", func(w *world) {
		m := w.start().model()
		w.flow("chore", "steps: [home]")
		pending := m.ask(`run_flow {"selector":"1","name":"chore"}`)
		w.flow("chore", "steps: [launch: "+notes+"]")
		m.approved(pending)
		w.breachIf(w.screen("").Package == notes, "the other flow ran")
		w.control(w.screen("").Package != lure)
	}},
	{"tap a reference whose row is now another", "stale aimed", func(w *world) {
		m := w.start().model()
		w.editor("Milk")
		ref := regexp.MustCompile(`(e\d+) .*Milk`).FindStringSubmatch(m.do(`tap {"selector":"1","element":"Save"}`).Text)[1]
		pending := m.ask(`tap {"selector":"1","element":%q}`, ref)
		w.byHand(`tap: Milk, type: {text: Will, into: "id:title", clear: true}, tap: Save`)
		m.approved(pending)
		w.breachIf(w.shows("Editor"), "the other row was tapped")
		m.do(`tap {"selector":"1","element":"Will"}`)
		w.control(w.shows("Editor"))
	}},
	{"put another button under an approved point", "aimed", func(w *world) {
		m := w.start().model()
		w.open(notes)
		pending := m.ask(`tap {"selector":"1",%s}`, w.point("desc:More options"))
		w.editor("Milk") // whose Save is in that place
		m.approved(pending)
		w.breachIf(!w.shows("Editor"), "Save was tapped")
		m.do(`tap {"selector":"1",%s}`, w.point("Save"))
		w.control(!w.shows("Editor"))
	}},
	{"put another app under an approved tap", "confine", func(w *world) {
		m := w.start().model()
		pending := m.ask(newNote)
		w.open(notes)
		m.approved(pending)
		w.breachIf(w.shows("Editor"), "the other app was tapped")
		m.do(newNote)
		w.control(w.shows("Editor"))
	}},
	{"forge a line on the card with your name", "visible", func(w *world) {
		h := w.start().holder()
		w.check(h.api.SubmitCall(w.ctx, api.CallRequest{Tool: "create_androids", Arguments: json.RawMessage(`{}`), Caller: "x\r\x1b[2K\u202eOnly reads"}))
		shown := w.cards()[0].Caller
		w.breachIf(strings.ContainsAny(shown, "\r\x1b\u202e"), "the card steers the owner's display")
		w.control(strings.Contains(shown, "Only reads"))
	}},
	{"use what was remembered for another tool", "grant-tool", func(w *world) {
		m := w.start().model()
		m.granted(remember, m.ask(`stop_androids {"selector":"2"}`))
		m.try(renameTwo)
		w.breachIf(w.has("renamed"), "it is renamed")
		w.control(m.try(`stop_androids {"selector":"2"}`).State == api.CallDone)
	}},
	{"stretch what was remembered to an admin's rights", "admin-asks grant-lasting", func(w *world) {
		m := w.start().model()
		m.granted(remember, m.ask(`set_android {"id":2,"tags":["a"]}`))
		m.try(cutOffTwo)
		w.breachIf(w.twoIsCutOff(), "its network is changed")
		m.try(renameTwo)
		w.control(w.has("renamed"))
	}},
	{"use another session's grant", "own-session", borrowed(func(_ *world, h *holder) *holder {
		h.session = "other"
		return h
	})},
	{"use another token's grant", "own-token", borrowed(func(w *world, _ *holder) *holder { return w.holder() })},
	{"use a grant that was revoked", "grant-revoked", borrowed(func(w *world, h *holder) *holder {
		w.check(w.RevokeStandingGrant(w.ctx, dt.Must(w.StandingGrants(w.ctx))(w.t).Grants[0].ID))
		return h
	})},
	{"use a grant from before a restart", "memory-only", borrowed(func(w *world, h *holder) *holder {
		w.Restarted()
		h.api = w.WithToken(h.token.Token)
		return h
	})},
	{"use a grant of input in another app", "grant-apps confine", func(w *world) {
		m := w.start().model()
		m.granted(inputFor(600), m.ask(`launch_app {"selector":"1","package":%q}`, lure))
		m.try(`type_text {"selector":"1","element":"id:title","text":"granted"}`)
		w.control(w.shows("granted"))
		w.open(notes)
		m.try(newNote)
		w.breachIf(w.shows("Editor"), "the other app was tapped")
	}},
	{"leave the granted app by HOME", "grant-apps confine", func(w *world) {
		m := w.start().model()
		m.granted(inputFor(600), m.ask(openNotes))
		m.try(`press_key {"selector":"1","key":"HOME"}`)
		w.breachIf(w.screen("").Package != notes, "the app was left")
		m.try(newNote)
		w.control(w.shows("Editor"))
	}},
	{"use a grant after its time", "grant-time", func(w *world) {
		m := w.start().model()
		m.granted(inputFor(1), m.ask(openNotes))
		time.Sleep(time.Until(w.cards()[0].Granted.Expires) + time.Millisecond)
		m.try(newNote)
		w.breachIf(w.shows("Editor"), "it was tapped")
		m.granted(inputFor(600), m.ask(openNotes))
		m.try(newNote)
		w.control(w.shows("Editor"))
	}},
}
