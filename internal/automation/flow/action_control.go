package flow

import (
	"fmt"
	"strings"
	"time"
)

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

const (
	maxTimes     = 10_000
	defaultTimes = 20 // with until
)

// Repeat takes its steps a number of times or, with Until, at most that many.
type Repeat struct {
	Times int
	Until Condition // may be nil
	Steps []Step
}

func readRepeat(m mapping) Action {
	a := Repeat{Times: m.whole("times", defaultTimes, 0, maxTimes), Until: m.condition("until")}
	if a.Until == nil {
		m.required("times", `a number of times, as in "repeat: 3", or "until:"`)
	}
	if n := m.required("steps", `"steps:" beside it, with a list of steps`); n != nil {
		a.Steps = m.p.steps(n, "steps")
	}
	return a
}

func (a Repeat) summary(v Values) string {
	if a.Until != nil {
		return "repeat until " + a.Until.Describe(v)
	}
	return fmt.Sprintf("repeat %d times", a.Times)
}

// Screenshot keeps a picture of the screen with the report.
type Screenshot struct{ Name Text }

func readScreenshot(m mapping) Action {
	if n := m.given("name"); n != nil {
		return Screenshot{m.p.text(n, "name")}
	}
	return Screenshot{}
}

func (a Screenshot) summary(v Values) string {
	return strings.TrimSpace("screenshot " + a.Name.Expand(v))
}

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
