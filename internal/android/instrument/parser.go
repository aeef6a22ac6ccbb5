package instrument

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/api"
)

// The limits on what one process may print.
const (
	MaxOutput = 128 << 20
	// MaxTests is the most that a suite may have.
	MaxTests = 20_000
	// maxValue bounds a line, and a value of many lines. The rest is dropped.
	maxValue = 64 << 10
	maxKeys  = 64 // in one bundle
	maxNoise = 2 << 10
)

// The codes of a status, as AndroidJUnitRunner sends them.
const (
	codeStart      = 1
	codeOK         = 0
	codeError      = -1 // from the runners before it
	codeFailure    = -2
	codeIgnored    = -3
	codeAssumption = -4
)

// Transcript is what one process of `am instrument -r` reported.
type Transcript struct {
	// Results has each test once, in the order in which they began. One that ran
	// twice has its worse verdict, and one that never ended has failed.
	Results []Result
	// Fault is set unless the runner came to its end in good order. It is in the
	// result of the test that was under way too, or else of the last one.
	Fault *Fault
}

// Fault is why a process ended early.
type Fault struct {
	Kind           api.FailureKind
	Message, Stack string
}

// Parser reads the output of `am instrument -r` as it arrives. The zero value is ready.
//
// The output is a series of bundles: lines of key=value, where a value runs on
// to the next line with a known prefix, and then a line with a code.
type Parser struct {
	// Progress, if set, is called as a test begins and as it ends.
	Progress func(r Result, ended bool)

	size   int
	line   []byte // not yet ended
	key    string // of the value being read, if there is one
	value  []byte
	bundle map[string]string
	noise  string // the first of what is in no bundle

	results  []Result
	index    map[Test]int
	open     map[int]string // the results under way, and the runner's number for each
	latest   int            // the result last heard of
	finished bool
	fault    *Fault
}

// Write fails only past MaxOutput or MaxTests.
func (p *Parser) Write(data []byte) (int, error) {
	if p.size += len(data); p.size > MaxOutput {
		return 0, api.Errorf(api.CodeTooLarge, "the runner printed more than %d MiB", MaxOutput>>20)
	}
	for rest := data; len(rest) > 0; {
		var part []byte
		var ended bool
		part, rest, ended = bytes.Cut(rest, []byte("\n"))
		if p.line = appendUpTo(p.line, part); ended {
			p.endLine()
		}
		if len(p.results) > MaxTests {
			return 0, api.Errorf(api.CodeTooLarge, "there are more than %d tests; choose some with --package or --class", MaxTests)
		}
	}
	return len(data), nil
}

func appendUpTo(kept, more []byte) []byte {
	return append(kept, more[:min(len(more), maxValue-len(kept))]...)
}

func (p *Parser) endLine() {
	line := strings.TrimRight(string(p.line), "\r")
	p.line = p.line[:0]
	prefix, rest, _ := strings.Cut(strings.TrimPrefix(line, "\ufeff"), ": ")
	switch {
	case prefix == "INSTRUMENTATION_STATUS" || prefix == "INSTRUMENTATION_RESULT":
		p.endValue()
		key, value, _ := strings.Cut(rest, "=")
		p.key, p.value, p.finished = key, append(p.value[:0], value...), false
	case prefix == "INSTRUMENTATION_STATUS_CODE" || prefix == "INSTRUMENTATION_CODE":
		p.endValue()
		bundle := p.bundle
		p.bundle = nil
		switch code, err := strconv.Atoi(strings.TrimSpace(rest)); {
		case err != nil: // cut short, so it says nothing
		case prefix == "INSTRUMENTATION_CODE":
			p.finish(code, bundle)
		default:
			p.status(code, bundle)
		}
	case p.key != "":
		p.value = appendUpTo(p.value, []byte("\n"+line))
	case prefix == "INSTRUMENTATION_ABORTED":
		p.fail(Fault{Kind: api.FailureDevice, Message: "Android gave up on the run: " + rest})
	case len(p.noise) < maxNoise && strings.TrimSpace(line) != "":
		p.noise += line + "\n"
	}
}

func (p *Parser) endValue() {
	if p.bundle == nil {
		p.bundle = map[string]string{}
	}
	if p.key != "" && len(p.bundle) < maxKeys {
		p.bundle[p.key] = strings.ToValidUTF8(string(p.value), "\ufffd")
	}
	p.key = ""
}

// fail keeps the first fault, of which later ones are consequences.
func (p *Parser) fail(f Fault) { p.fault = cmp.Or(p.fault, &f) }

func (p *Parser) status(code int, b map[string]string) {
	i, known := p.subject(b)
	switch {
	case b["Error"] != "" && !known:
		p.fail(Fault{Kind: api.FailureDevice, Message: "Android did not start the runner: " + b["Error"]})
	case !known && code == codeFailure && b["stack"] != "":
		p.fail(Fault{api.FailureCrash, "the app crashed before its first test: " + headline(b["stack"]), b["stack"]})
	case !known || code > codeStart || code < codeAssumption:
		p.remark(b)
	case code == codeStart:
		p.latest, p.open[i] = i, b["current"]
		p.report(i, false)
	default:
		p.latest = i
		delete(p.open, i)
		p.results[i].settle(verdict(code, b))
		p.results[i].Millis = time.Since(p.results[i].Started).Milliseconds()
		p.report(i, true)
	}
}

func (p *Parser) report(i int, ended bool) {
	if p.Progress != nil {
		p.Progress(p.results[i], ended)
	}
}

// subject returns the result that a status is about.
func (p *Parser) subject(b map[string]string) (int, bool) {
	if b["class"] == "" || b["test"] == "" {
		// A long failure can lose its names, but keeps its number.
		current, ok := p.open[p.latest]
		return p.latest, ok && current != "" && current == b["current"]
	}
	t := Test{Class: strings.TrimSpace(b["class"]), Method: b["test"]}
	if t.Method == "null" {
		t.Method = ""
	}
	if p.index == nil {
		p.index, p.open = map[Test]int{}, map[int]string{}
	}
	i, ok := p.index[t]
	if !ok {
		i, p.index[t] = len(p.results), len(p.results)
		p.results = append(p.results, Result{Test: t, Attempt: api.Attempt{Started: time.Now()}})
	}
	return i, true
}

// remark keeps a status that a test sent of its own accord, such as a benchmark's figures.
func (p *Parser) remark(b map[string]string) {
	if _, ok := p.open[p.latest]; !ok {
		return
	}
	r := &p.results[p.latest]
	for _, key := range slices.Sorted(maps.Keys(b)) {
		line := strings.TrimPrefix(key+"=", "stream=") + strings.TrimSpace(b[key]) + "\n"
		if len(r.Output)+len(line) <= maxValue {
			r.Output += line
		}
	}
}

func verdict(code int, b map[string]string) api.Attempt {
	switch code {
	case codeOK:
		return api.Attempt{State: api.CasePassed}
	case codeIgnored:
		return api.Attempt{State: api.CaseSkipped, Message: "ignored"}
	case codeAssumption:
		return api.Attempt{State: api.CaseSkipped, Message: cmp.Or(headline(b["stack"]), "an assumption did not hold")}
	}
	// The stream is a heading, and then the stack again.
	heading, stack, _ := strings.Cut(strings.TrimSpace(b["stream"]), "\n")
	stack = strings.TrimSpace(cmp.Or(b["stack"], stack))
	a := api.Attempt{State: api.CaseFailed, Kind: api.FailureTest, Message: cmp.Or(headline(stack), "the runner gave no reason"), Stack: stack}
	if strings.HasPrefix(heading, "Process crashed") {
		a.Kind = api.FailureCrash
	}
	return a
}

// headline returns an exception without its frames, and without the view
// hierarchy that Espresso appends.
func headline(stack string) string {
	const most = 1000
	for _, end := range []string{"\n\tat ", "\n        at ", "\n\nView Hierarchy:"} {
		stack, _, _ = strings.Cut(stack, end)
	}
	if stack = strings.TrimSpace(stack); len(stack) > most {
		return strings.ToValidUTF8(stack[:most], "") + "…"
	}
	return stack
}

// finish reads the last bundle, which is Android's own if the process died.
func (p *Parser) finish(code int, b map[string]string) {
	const resultOK = -1
	p.finished = true
	summary := strings.TrimSpace(b["stream"])
	said := strings.TrimSpace(cmp.Or(b["longMsg"], b["shortMsg"]))
	_, fatal, isFatal := strings.Cut(summary, "Fatal exception when running tests")
	switch {
	case b["shortMsg"] == "keyDispatchingTimedOut":
		p.fail(Fault{Kind: api.FailureANR, Message: "the app stopped responding: " + headline(said)})
	case said == "Process crashed.":
		p.fail(Fault{Kind: api.FailureCrash, Message: "the app's process died"})
	case said != "":
		p.fail(Fault{Kind: api.FailureCrash, Message: "the app's process died: " + headline(said)})
	case isFatal:
		p.fail(Fault{api.FailureCrash, "the runner failed: " + headline(fatal), strings.TrimSpace(fatal)})
	case code != resultOK:
		p.fail(Fault{Kind: api.FailureCrash, Message: fmt.Sprintf("the runner gave up, with code %d", code), Stack: summary})
	}
}

// End returns all that was read. cause, if not nil, is why the caller ended the process.
func (p *Parser) End(cause *Fault) Transcript {
	if len(p.line) > 0 {
		p.endLine()
	}
	if !p.finished {
		p.fail(Fault{Kind: api.FailureDevice, Message: strings.TrimSuffix("the runner's output was cut off: "+headline(p.noise), ": ")})
	}
	fault := cmp.Or(cause, p.fault)
	for i := range p.results {
		r := &p.results[i]
		_, open := p.open[i]
		switch {
		case open || r.State == "":
			f := cmp.Or(fault, &Fault{Kind: api.FailureTest, Message: "the runner finished without a verdict on this test"})
			r.settle(f.attempt(""))
			r.Millis = time.Since(r.Started).Milliseconds()
		case fault != nil && len(p.open) == 0 && i == p.latest && r.Kind != api.FailureCrash:
			// Some test must carry it, or a run that crashed would pass.
			r.settle(fault.attempt("after this test had ended, "))
		}
	}
	return Transcript{p.results, fault}
}

func (f *Fault) attempt(preface string) api.Attempt {
	return api.Attempt{State: api.CaseFailed, Kind: f.Kind, Message: preface + f.Message, Stack: f.Stack}
}

// settle gives a test a verdict, unless it has a worse one.
func (r *Result) settle(a api.Attempt) {
	switch {
	case r.State != api.CaseFailed:
		if r.State != api.CasePassed || a.State == api.CaseFailed {
			r.State, r.Kind, r.Message, r.Stack = a.State, a.Kind, a.Message, a.Stack
		}
	case r.Kind == api.FailureTest && (a.Kind == api.FailureCrash || a.Kind == api.FailureANR):
		r.Kind, r.Stack = a.Kind, strings.TrimSpace(r.Stack+"\n\nAnd then: "+cmp.Or(a.Stack, a.Message))
	}
}
