package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
)

// runKey names a run of a session.
type runKey struct{ android, run int }

// pilotLog prints what is new in a session, each time that it is given it.
type pilotLog struct {
	out *term.Output
	// steps is set if more is wanted than the calls for a person, which would look like a hang if unseen.
	steps bool
	// marks is set once it is known which actions were kept.
	marks bool

	current runKey // whose heading was printed last
	actions map[runKey]int
	states  map[runKey]string
	broken  bool
}

func waitsForPerson(state api.PilotState) bool {
	return state == api.PilotNeedsAttention || state == api.PilotTakenOver
}

func (l *pilotLog) update(s api.PilotSession) {
	if l.actions == nil {
		l.actions, l.states = map[runKey]int{}, map[runKey]string{}
	}
	if r := s.Repair; r != nil && r.Broken != nil && l.steps && !l.broken {
		l.broken = true
		l.out.Print(brokenLine(*r.Broken))
	}
	for _, android := range s.Androids {
		for _, run := range android.Runs {
			key := runKey{android.ID, run.N}
			lines := slices.Concat(l.newActions(key, run), l.newState(key, s, android, run))
			if len(lines) > 0 && l.steps && l.current != key {
				l.current = key
				l.out.Print(l.out.Paint(term.Bold, runHeading(s, key)))
			}
			l.out.Print(lines...)
		}
	}
}

func runHeading(s api.PilotSession, key runKey) string {
	if s.Repair != nil {
		return fmt.Sprintf("Android %d", key.android)
	}
	return fmt.Sprintf("Android %d, run %d of %d", key.android, key.run, s.Runs)
}

func (l *pilotLog) newActions(key runKey, run api.PilotRun) (lines []term.Styled) {
	for ; l.steps && l.actions[key] < len(run.Actions); l.actions[key]++ {
		action := run.Actions[l.actions[key]]
		if action.Outcome == api.PilotUnseen && run.State == api.PilotRunning && action.N == len(run.Actions) && !l.marks {
			break // what came of it is known in a moment
		}
		lines = append(lines, l.actionLines(action, run)...)
	}
	return lines
}

func (l *pilotLog) actionLines(action api.PilotAction, run api.PilotRun) []term.Styled {
	var remarks []string
	if action.By != api.ByModel {
		remarks = append(remarks, "by the "+string(action.By))
	}
	style := term.Yellow
	switch action.Outcome {
	case api.PilotUnchanged:
		remarks = append(remarks, "nothing changed")
	case api.PilotInvalid:
		remarks = append(remarks, action.Detail)
	case api.PilotLeft:
		remarks = append(remarks, "it led to "+action.Detail)
	case api.PilotRefused:
		remarks = append(remarks, "refused: "+action.Detail)
	default:
		style = term.Dim
	}
	made := action.Outcome == api.PilotChanged || action.Outcome == api.PilotUnchanged
	if l.marks && made && !action.Kept && run.Kept > 0 {
		remarks = append(remarks, "cut")
	}
	line := term.Sprintf("%4d  %s", action.N, cmp.Or(action.Words, "No action"))
	if len(remarks) > 0 {
		line += " " + l.out.Paint(style, "("+strings.Join(remarks, "; ")+")")
	}
	if action.Reason == "" {
		return []term.Styled{line}
	}
	return []term.Styled{line, term.Sprintf("      %s", l.out.Paint(term.Dim, "│ "+action.Reason))}
}

func (l *pilotLog) newState(key runKey, s api.PilotSession, android api.PilotAndroid, run api.PilotRun) []term.Styled {
	now, session := string(run.State)+run.Reason, s.ID
	if run.State == api.PilotNeedsAttention {
		now += android.Until.String() // it may need it again before it is seen to go on
	}
	if l.states[key] == now {
		return nil
	}
	l.states[key] = now
	switch {
	case run.State == api.PilotNeedsAttention:
		return []term.Styled{
			l.out.Paint(term.Yellow, term.Sprintf("! Android %d needs attention: %s", android.ID, hanging(run.Reason, 2))),
			term.Sprintf("  It waits until %s for one of these:", when(android.Until)),
			term.Sprintf("    sf ai pilot resolve %s %d resume|skip|abort", session, android.ID),
			term.Sprintf("    sf ai pilot takeover %s %d", session, android.ID),
		}
	case run.State == api.PilotTakenOver:
		return []term.Styled{l.out.Paint(term.Yellow, term.Sprintf("! A person drives Android %d, until: sf ai pilot handback %s %[1]d", android.ID, session))}
	case !l.steps, run.Started.IsZero(), s.Repair != nil && run.State.Ended():
		return nil
	case s.Repair != nil && run.Reason != "":
		return []term.Styled{term.Sprintf("      Now %s", run.Reason)}
	case run.State == api.PilotReplaying:
		return []term.Styled{"      Replaying it with no model"}
	case run.State.Ended():
		return []term.Styled{term.Sprintf("   %s  %s", runMark(l.out, run.State), hanging(runResult(run), 6))}
	}
	return nil
}

func runMark(out *term.Output, state api.PilotState) term.Styled {
	switch state {
	case api.PilotDone:
		return out.Paint(term.Green, "✓")
	case api.PilotUnverified:
		return out.Paint(term.Yellow, "?")
	}
	return out.Paint(term.Red, "✗")
}

// runResult words how a run stands.
func runResult(run api.PilotRun) string {
	if run.Reason == string(run.State) {
		return run.Reason
	} else if run.State != api.PilotDone || run.Recording == "" && run.Reason != "" {
		return strings.TrimSuffix(string(run.State)+": "+run.Reason, ": ")
	}
	return fmt.Sprintf("verified by %s; %d of %s kept as %s", verifier(run.VerifiedBy), run.Kept, count(run.Steps, "action"), run.Recording)
}

func verifier(by api.Verifier) string {
	switch by {
	case api.VerifiedByModel:
		return "evidence that the model chose"
	case api.VerifiedByPerson:
		return "a person's word"
	}
	return "your check"
}

func sessionHeading(s api.PilotSession) term.Styled {
	if s.Repair != nil {
		return term.Sprintf("Session %s repairs %s on %s, with the model %s.", s.ID, s.Repair.Program, androids(sessionAndroids(s)), s.Model)
	}
	return term.Sprintf(`Session %s: "%s" in %s on %s, with the model %s.`, s.ID, s.Goal, s.Package, androids(sessionAndroids(s)), s.Model)
}

// showSession prints a session as it stands.
func (a *app) showSession(s api.PilotSession, steps bool) {
	a.Out.Print(sessionHeading(s))
	facts := a.Out.Table()
	facts.Row("State", strings.TrimSuffix(string(s.State)+": "+s.Error, ": "))
	if s.Repair != nil {
		facts.Row("Repair", s.Repair.State)
		facts.Row("Goal", s.Goal)
	} else {
		facts.Row("Check", cmp.Or(s.Success, "none yet")+map[api.Verifier]string{api.VerifiedByModel: " (the model's choice)"}[s.VerifiedBy])
		facts.Row("Verified", fmt.Sprintf("%d of %s", s.Verified, count(s.Total, "run")))
		facts.Row("Dataset", s.Dataset)
	}
	facts.Row("Model", usageWords(s.Usage))
	a.Out.Print(facts.Lines()...)
	a.Out.Print("")
	if !steps && (s.Repair == nil || underWay(s)) {
		a.Out.Print(pilotTable(a.Out, s)...)
	}
	(&pilotLog{out: a.Out, steps: steps, marks: true, broken: true}).update(s)
	switch {
	case underWay(s):
		a.notef("Follow it with: sf ai pilot show %s --wait", s.ID)
	case s.Repair != nil:
		if s.Repair.Broken != nil {
			a.Out.Print(brokenLine(*s.Repair.Broken))
		}
		a.showRepair(s)
	default:
		a.showNextSteps(s, false)
	}
}

func pilotTable(out *term.Output, s api.PilotSession) []term.Styled {
	table := out.Table("ANDROID", "RUN", "ACTIONS", "RESULT")
	for _, android := range s.Androids {
		for _, run := range android.Runs {
			if run.State == api.PilotRunning {
				run.Reason = android.Message
			}
			table.Row(android.ID, run.N, run.Steps, runResult(run))
		}
	}
	if lines := table.Lines(); len(lines) > 1 {
		return lines
	}
	return nil
}

func usageWords(u api.PilotUsage) string {
	if u.Calls == 0 {
		return "no calls"
	}
	about := ""
	if u.Estimated {
		about = "about "
	}
	return fmt.Sprintf("%s of %s%d input tokens each", count(u.Calls, "call"), about, u.InputTokens/u.Calls)
}

// showOutcome gives a line to each Android of a session that has ended.
func (a *app) showOutcome(s api.PilotSession) {
	for _, android := range s.Androids {
		verified, reason := 0, android.Message
		for _, run := range android.Runs {
			if run.State == api.PilotDone {
				verified++
			} else if run.State == android.State && run.Reason != "" {
				reason = run.Reason
			}
		}
		if verified > 0 {
			a.donef("Android %d: %d of %s verified", android.ID, verified, count(len(android.Runs), "run"))
		} else {
			a.failedf("Android %d: no run is verified: %s", android.ID, hanging(reason, 2))
		}
	}
	if s.Verified > 0 && s.VerifiedBy == api.VerifiedByModel {
		a.warnf("the model chose the check, %s, which proves less than one of yours (--success)", s.Success)
	}
	a.notef("The model had %s.", usageWords(s.Usage))
}

// showNextSteps names the commands that go on from a session that has ended.
func (a *app) showNextSteps(s api.PilotSession, trained bool) {
	for _, android := range s.Androids {
		for _, run := range android.Runs {
			if run.State == api.PilotUnverified && run.Recording != "" {
				a.notef("If run %d on Android %d did reach the goal, keep it with: sf ai pilot confirm %s %[2]d %[4]s", run.N, android.ID, s.ID, run.Recording)
			}
		}
	}
	switch {
	case trained:
	case s.Verified > 0:
		a.notef("Train a program with: sf ai pilot train %s", s.Dataset)
	default:
		a.notef("See what it did with: sf ai pilot show %s --steps", s.ID)
	}
}
