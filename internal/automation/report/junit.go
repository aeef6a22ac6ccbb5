package report

import (
	"cmp"
	"encoding/xml"
	"fmt"
	"io"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/excerpt"
)

// The elements, and their order, are those of Maven Surefire's reports.
type (
	testSuites struct {
		XMLName  xml.Name     `xml:"testsuites"`
		Name     string       `xml:"name,attr"`
		Tests    int          `xml:"tests,attr"`
		Failures int          `xml:"failures,attr"`
		Errors   int          `xml:"errors,attr"`
		Time     seconds      `xml:"time,attr"`
		Suites   []*testSuite `xml:"testsuite"`
	}
	testSuite struct {
		Name     string     `xml:"name,attr"`
		Tests    int        `xml:"tests,attr"`
		Failures int        `xml:"failures,attr"`
		Errors   int        `xml:"errors,attr"`
		Skipped  int        `xml:"skipped,attr"`
		Time     seconds    `xml:"time,attr"`
		Cases    []testCase `xml:"testcase"`
	}
	testCase struct {
		ID            string      `xml:"id,attr,omitempty"`
		Name          string      `xml:"name,attr"`
		Class         string      `xml:"classname,attr"`
		Time          seconds     `xml:"time,attr"`
		Properties    *properties `xml:"properties"`
		Failure       *outcome    `xml:"failure"`
		RerunFailures []attempt   `xml:"rerunFailure"`
		FlakyFailures []attempt   `xml:"flakyFailure"`
		Skipped       *outcome    `xml:"skipped"`
		Error         *outcome    `xml:"error"`
		RerunErrors   []attempt   `xml:"rerunError"`
		FlakyErrors   []attempt   `xml:"flakyError"`
		Out           *text       `xml:"system-out"`
		Log           *text       `xml:"system-err"`
	}
	properties struct {
		All []property `xml:"property"`
	}
	property struct {
		Name  string `xml:"name,attr"`
		Value string `xml:"value,attr"`
	}
	outcome struct {
		Message string `xml:"message,attr,omitempty"`
		Type    string `xml:"type,attr,omitempty"`
		Text    string `xml:",cdata"` // GitLab shows this, and not the message
	}
	attempt struct {
		Message string `xml:"message,attr"`
		Type    string `xml:"type,attr"`
		Stack   *text  `xml:"stackTrace"`
		Out     *text  `xml:"system-out"`
	}
	text struct {
		Text string `xml:",cdata"`
	}
	seconds int64 // held as milliseconds
)

func (s seconds) MarshalText() ([]byte, error) {
	return fmt.Appendf(nil, "%.3f", float64(max(s, 0))/1000), nil
}

// JUnit writes a run as JUnit XML, with a suite for each class or flow file.
//
// What the app did wrong is a failure. A crash, an ANR, a broken Android, a case
// that was not run and a fault of the whole run are errors. A flaky case counts
// as passed, and holds its failed attempts as flakyFailure or flakyError.
func JUnit(w io.Writer, r api.SuiteReport) error {
	all := testSuites{Name: legible(r.Name), Time: seconds(r.Millis)}
	suites, seen := map[string]*testSuite{}, map[[2]string]int{}
	add := func(t testCase) {
		s := suites[t.Class]
		if s == nil {
			s = &testSuite{Name: t.Class}
			suites[t.Class], all.Suites = s, append(all.Suites, s)
		}
		// GitLab keeps one case of each name, so a pass could hide a failure.
		key := [2]string{t.Class, t.Name}
		if seen[key]++; seen[key] > 1 {
			t.Name += fmt.Sprintf(" (%d)", seen[key])
		}
		s.Cases, s.Time = append(s.Cases, t), s.Time+t.Time
		s.Tests++
		all.Tests++
		switch {
		case t.Failure != nil:
			s.Failures++
			all.Failures++
		case t.Error != nil:
			s.Errors++
			all.Errors++
		case t.Skipped != nil:
			s.Skipped++
		}
	}
	for _, c := range r.Cases {
		add(junitCase(c, r))
	}
	// CI servers read only cases, so a fault outside any needs one of its own.
	for _, fault := range faults(r) {
		add(testCase{Name: "run", Class: "superfarm", Error: &outcome{excerpt.FirstLine(fault), "run", fault}})
	}

	if _, err := io.WriteString(w, xml.Header); err != nil {
		return err
	}
	encoder := xml.NewEncoder(w)
	encoder.Indent("", "  ")
	if err := encoder.Encode(all); err != nil {
		return err
	}
	_, err := io.WriteString(w, "\n")
	return err
}

// faults returns what went wrong outside any case. A run of nothing is no pass.
func faults(r api.SuiteReport) []string {
	if len(r.Errors)+len(r.Cases) == 0 {
		return []string{"nothing was run" + setAside(r, maxText)}
	}
	var texts []string
	for _, fault := range r.Errors {
		texts = append(texts, shorten(fault, maxText))
	}
	return texts
}

// setAside gives a line to each Android that was, after a line break.
func setAside(r api.SuiteReport, limit int) string {
	var lines strings.Builder
	for _, a := range r.Androids {
		if a.SetAside != "" && lines.Len() < limit {
			fmt.Fprintf(&lines, "\nAndroid %d was set aside: %s", a.ID, shorten(a.SetAside, maxLine))
		}
	}
	return lines.String()
}

func junitCase(c api.Case, r api.SuiteReport) testCase {
	t := testCase{Name: shorten(c.Name, maxMessage), Class: className(c)}
	t.adopt(c.Properties)
	if c.Android != nil && len(r.Androids) > 1 {
		t.Name += fmt.Sprintf(" [Android %d]", *c.Android)
	}
	shown, failed := last(c), failures(c)
	switch state := stateOf(c); {
	case state == api.CaseNotRun:
		t.Error = &outcome{"not run: " + excerpt.FirstLine(reason(c)), string(state), "not run: " + reason(c)}
		if c.Android == nil {
			t.Error.Text += setAside(r, maxLine)
		}
		t.RerunFailures, t.RerunErrors = attempts(c, failed)
	case state == api.CaseFailed:
		shown = failed[0]
		f := evidence(shown)
		t.Error = &outcome{headline(f), string(f.Kind), account(c, f)}
		if f.Kind == api.FailureTest {
			t.Failure, t.Error = t.Error, nil
		}
		t.RerunFailures, t.RerunErrors = attempts(c, failed[1:])
		t.Log = output(strings.Join(f.Logcat, "\n"))
	case state == api.CaseSkipped:
		t.Skipped = &outcome{Message: excerpt.FirstLine(reason(c)), Text: reason(c)}
	case r.DryRun:
		t.Skipped = &outcome{Message: "a dry run takes no step"}
	default:
		t.FlakyFailures, t.FlakyErrors = attempts(c, failed)
	}
	t.Time = seconds(shown.Millis)
	if len(c.Attempts) > 0 {
		t.Out = output(notes(c, shown))
	}
	return t
}

// adopt takes a flow's properties as Maestro's own report does, for the tools that read them there.
func (t *testCase) adopt(given map[string]string) {
	var all []property
	for _, name := range slices.Sorted(maps.Keys(given)) {
		switch value := shorten(given[name], maxMessage); name {
		case "junitId":
			t.ID = value
		case "junitClassname":
			t.Class = cmp.Or(value, t.Class)
		default:
			all = append(all, property{shorten(name, maxLine), value})
		}
	}
	if all != nil {
		t.Properties = &properties{all}
	}
}

// className writes a flow's file as Java would a class. Jenkins takes what
// follows the last dot for the class, which would be "yaml" for them all.
func className(c api.Case) string {
	name := cmp.Or(c.Class, c.Name)
	if ext := path.Ext(name); strings.EqualFold(ext, ".yaml") || strings.EqualFold(ext, ".yml") {
		name = strings.NewReplacer(".", "_", "/", ".").Replace(strings.TrimLeft(strings.TrimSuffix(name, ext), "./"))
	}
	return shorten(name, maxMessage)
}

func attempts(c api.Case, failed []api.Attempt) (failures, errors []attempt) {
	for _, a := range failed {
		f := evidence(a)
		one := attempt{headline(f), string(f.Kind), &text{account(c, f)}, output(notes(c, a))}
		if f.Kind == api.FailureTest {
			failures = append(failures, one)
		} else {
			errors = append(errors, one)
		}
	}
	return failures, errors
}

var kindNames = map[api.FailureKind]string{
	api.FailureCrash: "Crash", api.FailureANR: "ANR", api.FailureDevice: "Device fault", stopped: "Stopped",
}

// headline is a failure in one line.
func headline(f api.RunFailure) string {
	line := excerpt.FirstLine(f.Message)
	if f.Step > 0 {
		line = fmt.Sprintf("step %d, %s: %s", f.Step, shorten(f.Summary, maxLine), line)
	}
	if name := kindNames[f.Kind]; name != "" {
		line = name + ": " + line
	}
	return line
}

// account is a failure in full.
func account(c api.Case, f api.RunFailure) string {
	var b strings.Builder
	if f.Step > 0 {
		fmt.Fprintf(&b, "%s: step %d, %s\n", place(c, f.File, f.Line), f.Step, shorten(f.Summary, maxLine))
	}
	if !strings.HasPrefix(f.Stack, f.Message) {
		fmt.Fprintln(&b, f.Message)
	}
	if f.Sought != "" {
		fmt.Fprintln(&b, "Sought:", shorten(f.Sought, maxLine))
	}
	for _, e := range f.Nearest {
		fmt.Fprintln(&b, "Nearest:", describe(e))
	}
	if f.Screenshot != nil {
		fmt.Fprintln(&b, "Screenshot:", f.Screenshot.Path)
	}
	return legible(strings.TrimSpace(b.String() + f.Stack))
}

// notes is what there is to say of an attempt, whatever its verdict.
func notes(c api.Case, a api.Attempt) string {
	lines := []string{"Ran on " + androids([]int{a.Android}) + "."}
	if a.Run != nil {
		for _, warning := range a.Run.Warnings {
			lines = append(lines, "Warning: "+warning)
		}
		for _, fix := range a.Run.Fixes {
			lines = append(lines, fmt.Sprintf("%s: went on with %s in place of %s", place(c, fix.File, fix.Line), fix.New, fix.Old))
		}
	}
	if a.Video != nil {
		lines = append(lines, "Video: "+a.Video.Path)
	} else if a.NoVideo != "" && a.Run == nil { // a flow's is among its warnings
		lines = append(lines, "Warning: no video: "+a.NoVideo)
	}
	for _, file := range a.Artifacts {
		lines = append(lines, "File: "+file.Path)
	}
	return shorten(strings.TrimSpace(strings.Join(append(lines, a.Output), "\n")), maxText)
}

func output(printed string) *text {
	if printed == "" {
		return nil
	}
	// To Jenkins and GitLab this mark is an order to publish a file of the CI's machine.
	return &text{strings.ReplaceAll(printed, "[[ATTACHMENT|", "[[ATTACHMENT |")}
}
