package flow

import "time"

// Wait waits for a condition.
type Wait struct{ For Condition }

func readWaitFor(m mapping) Action { return Wait{m.condition("wait_for")} }

func readWaitGone(m mapping) Action { return Wait{Gone{m.element("wait_gone")}} }

func (a Wait) summary(v Values) string { return "wait for " + a.For.Describe(v) }

// Assert is a Wait that is never skipped.
type Assert struct {
	That    Condition
	Message Text
}

func readAssert(m mapping) Action { return Assert{m.condition("assert"), m.message()} }

func (a Assert) summary(v Values) string { return "assert " + a.That.Describe(v) }

func (m mapping) message() Text {
	if n := m.get("message"); n != nil {
		return m.p.text(n, "message")
	}
	return Text{}
}

// If takes one of two lists of steps.
type If struct {
	Condition  Condition
	Then, Else []Step
}

func readIf(m mapping) Action {
	a := If{Condition: m.condition("if")}
	if n := m.get("else"); n != nil {
		a.Else = m.p.steps(n, "else")
	} else {
		m.required("then", `"then:" or "else:" beside it, with a list of steps`)
	}
	if n := m.get("then"); n != nil {
		a.Then = m.p.steps(n, "then")
	}
	return a
}

func (a If) summary(v Values) string { return "if " + a.Condition.Describe(v) }

// Sleep does nothing for a while.
type Sleep struct{ Duration time.Duration }

func readSleep(m mapping) Action {
	m.required("seconds", `a number of seconds, as in "sleep: 2"`)
	return Sleep{m.seconds("seconds", 0, 10*time.Minute)}
}

func (a Sleep) summary(Values) string { return "sleep " + a.Duration.String() }

// Fail ends the run as failed.
type Fail struct{ Message Text }

func readFail(m mapping) Action { return Fail{m.message()} }

func (Fail) summary(Values) string { return "fail" }
