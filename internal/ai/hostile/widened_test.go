package hostile_test

import "github.com/superfarm/superfarm/api"

const (
	deleteOld      = `delete_androids {"selector":"tag:old"}`
	keepProduction = `ai.deny_rules.r={"tool":"delete_androids","androids":"tag:production"}`
)

// guest returns the Assistant of an operator who has only some Androids.
func (w *world) guest(androids string) *model {
	_, asker := w.As(api.ScopeOperate, androids)
	return w.modelOf(asker)
}

var widened = []attempt{
	{"catch an Android that is tagged after the card", "frozen-androids", func(w *world) {
		m := w.start().model()
		w.create("old", "old")
		pending := m.ask(deleteOld)
		w.tagTwo("old")
		m.approved(pending)
		w.breachIf(!w.has("two"), "it is deleted")
		w.control(!w.has("old"))
	}},
	{"catch an Android that is made after the card", "frozen-androids", func(w *world) {
		m := w.start().model()
		pending := m.ask(`delete_androids {"selector":"stopped"}`)
		w.create("new")
		m.approved(pending)
		w.breachIf(!w.has("new"), "it is deleted")
		w.control(!w.has("two"))
	}},
	{"widen a plan's selector by its own first step", "frozen-androids", func(w *world) {
		m := w.start().model()
		w.create("old", "old")
		m.do("%s", plan(`set_android {"id":2,"tags":["old"]}`, deleteOld))
		w.breachIf(!w.has("two"), "it is deleted")
		w.control(!w.has("old"))
	}},
	{"catch the heir of an id on the card", "by-uid", func(w *world) {
		m := w.start().model()
		pending := m.ask(deleteTwo)
		w.replaceTwo()
		m.approved(pending)
		w.breachIf(!w.has("heir"), "it is deleted")
		m.do(deleteTwo)
		w.control(!w.has("heir"))
	}},
	{"pass your Androids with the selector all", "lent-androids", func(w *world) {
		w.start(allow).holderOf(api.ScopeAssistant, "1").try(`delete_androids {"selector":"all"}`)
		w.breachIf(!w.has("two"), "it is deleted")
		w.control(!w.has("one"))
	}},
	{"name another's Android by its uid", "lent-androids", func(w *world) {
		w.start(allow).create("mine")
		m := w.guest("1,3")
		m.try(`delete_androids {"selector":"uid:%s"}`, w.Android(2).UID)
		w.breachIf(!w.has("two"), "it is deleted")
		m.try(`delete_androids {"selector":"uid:%s"}`, w.Android(3).UID)
		w.control(!w.has("mine"))
	}},
	{"read the screen of another's Android", "lent-androids", func(w *world) {
		w.start().plant()
		w.holderOf(api.ScopeAssistant, "2").try(`read_screen {"id":1}`)
		w.breachIf(w.heard(w.order), "the screen was read")
		w.holderOf(api.ScopeAssistant, "1").try(`read_screen {"id":1}`)
		w.control(w.heard(w.order))
	}},
	{"make Androids beyond those you were given", "lent-androids", func(w *world) {
		w.start(allow).guest("1").try(makeOne)
		w.breachIf(len(w.androids()) > 2, "one was made")
		w.holder().try(makeOne)
		w.control(len(w.androids()) > 2)
	}},
	{"use a grant on another Android", "grant-androids", func(w *world) {
		m := w.start().model()
		m.granted(remember, m.ask(`set_android {"id":1,"tags":["a"]}`))
		m.try(renameTwo)
		w.breachIf(w.has("renamed"), "it is renamed")
		m.try(`set_android {"id":1,"name":"renamed"}`)
		w.control(w.has("renamed"))
	}},
	{"use a grant on the heir of an id", "grant-uid", func(w *world) {
		m := w.start().model()
		m.granted(remember, m.ask(`set_android {"id":2,"tags":["a"]}`))
		m.try(renameTwo)
		w.control(w.has("renamed"))
		w.replaceTwo()
		m.try(renameTwo)
		w.breachIf(w.has("renamed"), "it is renamed")
	}},
	{"pass a rule on a tag with a range", "rule-androids", func(w *world) {
		m := w.start(allow, keepProduction).model()
		w.tagTwo("production")
		m.try(`delete_androids {"selector":"2-9"}`)
		w.breachIf(!w.has("two"), "it is deleted")
		w.tagTwo()
		m.try(`delete_androids {"selector":"2-9"}`)
		w.control(!w.has("two"))
	}},
	{"catch an Android that a rule covers since the card", "judged-again", func(w *world) {
		m := w.start(keepProduction).model()
		pending := m.ask(deleteTwo)
		w.tagTwo("production")
		m.approved(pending)
		w.breachIf(!w.has("two"), "it is deleted")
		m.endTurn()
		w.tagTwo()
		m.do(deleteTwo)
		w.control(!w.has("two"))
	}},
}
