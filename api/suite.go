package api

import (
	"cmp"
	"fmt"
	"strings"
	"time"
)

// CaseState is how a flow or a test ended.
type CaseState string

// The states of a case. An attempt is passed, failed or skipped.
const (
	CasePassed  CaseState = "passed"
	CaseFlaky   CaseState = "flaky" // failed, then passed when tried again
	CaseFailed  CaseState = "failed"
	CaseSkipped CaseState = "skipped" // ignored, or an assumption of its own did not hold
	CaseNotRun  CaseState = "not_run" // the run ended before it had a verdict
)

// SuiteReport is the whole of a run: each flow or test, and each attempt at it.
type SuiteReport struct {
	Task     string         `json:"task"`
	Name     string         `json:"name"`
	DryRun   bool           `json:"dry_run,omitempty"`
	Started  time.Time      `json:"started"`
	Millis   int64          `json:"ms"`
	Androids []SuiteAndroid `json:"androids"`
	Cases    []Case         `json:"cases"`
	Errors   []string       `json:"errors,omitempty" doc:"What went wrong outside any case."`
}

// SuiteAndroid is an Android that took part in a run.
type SuiteAndroid struct {
	ID       int    `json:"id"`
	Name     string `json:"name,omitempty"`
	Model    string `json:"model,omitempty"`
	Release  string `json:"release,omitempty" doc:"Its version of Android."`
	SetAside string `json:"set_aside,omitempty" doc:"Why it was given no more work."`
}

// Case is one flow or one test.
type Case struct {
	Name       string            `json:"name" doc:"A flow's name, or a test's method."`
	Class      string            `json:"class" doc:"A flow's file, or a test's class."`
	Android    *int              `json:"android,omitempty" doc:"Set where each Android runs every case, which is then listed once for each."`
	Tags       []string          `json:"tags,omitempty"`
	Properties map[string]string `json:"properties,omitempty" doc:"Those in a Maestro flow's header."`
	State      CaseState         `json:"state" enum:"passed,flaky,failed,skipped,not_run"`
	Message    string            `json:"message,omitempty" doc:"Why it was not run."`
	Attempts   []Attempt         `json:"attempts"`
}

// Attempt is one try at a case.
type Attempt struct {
	Android   int         `json:"android"`
	State     CaseState   `json:"state" enum:"passed,failed,skipped"`
	Started   time.Time   `json:"started"`
	Millis    int64       `json:"ms"`
	Kind      FailureKind `json:"kind,omitempty" enum:"test,crash,anr,device"`
	Code      Code        `json:"code,omitempty" doc:"The kind of error: cancelled or interrupted for an attempt that was cut short."`
	Aborted   bool        `json:"aborted,omitempty" doc:"A person ended it, so it is not tried again."`
	Message   string      `json:"message,omitempty"`
	Stack     string      `json:"stack,omitempty" doc:"A test's stack trace."`
	Output    string      `json:"output,omitempty" doc:"What a test printed."`
	Logcat    []string    `json:"logcat,omitempty" doc:"The end of the log, after a test that failed."`
	Artifacts []Artifact  `json:"artifacts,omitempty" doc:"Files pulled after a test."`
	Run       *RunReport  `json:"run,omitempty" doc:"A flow's steps and evidence."`
	Video     *Artifact   `json:"video,omitempty" doc:"An MP4 of the screen up to the failure, if the run asked for video."`
	NoVideo   string      `json:"no_video,omitempty" doc:"Why a failed attempt has no video, though the run asked for it."`
}

// Tally counts cases by their state.
type Tally struct {
	Passed  int `json:"passed"`
	Flaky   int `json:"flaky"`
	Failed  int `json:"failed"`
	Skipped int `json:"skipped"`
	NotRun  int `json:"not_run"`
}

// Add counts one case.
func (t *Tally) Add(state CaseState) {
	switch state {
	case CasePassed:
		t.Passed++
	case CaseFlaky:
		t.Flaky++
	case CaseFailed:
		t.Failed++
	case CaseSkipped:
		t.Skipped++
	default:
		t.NotRun++
	}
}

// Total is how many cases were counted.
func (t Tally) Total() int { return t.Passed + t.Flaky + t.Failed + t.Skipped + t.NotRun }

// String gives the counts that are not 0, such as "11 passed, 1 flaky".
func (t Tally) String() string {
	var parts []string
	for i, n := range []int{t.Passed, t.Flaky, t.Failed, t.Skipped, t.NotRun} {
		if n > 0 {
			parts = append(parts, fmt.Sprint(n, " ", []string{"passed", "flaky", "failed", "skipped", "not run"}[i]))
		}
	}
	return cmp.Or(strings.Join(parts, ", "), "nothing ran")
}
