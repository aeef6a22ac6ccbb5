package instrument

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
)

const (
	// maxSelection bounds the bytes that name the tests of one process.
	maxSelection = 32 << 10
	// maxName is how many bytes of a test's name are used to ask for it.
	maxName = 1000
)

// Observer is told of a process. Its methods are called one at a time.
type Observer interface {
	// Began must not block, and may hear of tests that were not asked for.
	Began(Test)
	// Failed hears of a test as soon as the runner says so. Its final result may differ.
	Failed(Result)
	// Keep stores a file of a test's. The name is the Android's, and not to be trusted.
	Keep(t Test, name string, data []byte) (api.Artifact, error)
	// Complain hears of a failure that is no test's.
	Complain(message string)
}

// Run starts one process for some tests, and returns the results of those that
// it reached: at least one, unless there is an error. The others need another call.
//
// An error is the Android's or the context's. The test that it cut short has a
// result of the kind api.FailureDevice.
func (r *Runner) Run(ctx context.Context, d *device.Device, tests []Test, o Observer) ([]Result, error) {
	if r.ClearData {
		if err := d.ClearData(ctx, r.Target); err != nil {
			return nil, err
		}
	}
	files, err := r.watchFiles(ctx, d)
	if err != nil {
		return nil, err
	}
	tests, args := selection(tests)
	maps.Copy(args, r.passedOn())
	maps.Copy(args, files.args())

	// Evidence is gathered as each test ends: later ones push its lines out of the
	// Android's log, and add files of their own.
	var gatherer sync.WaitGroup
	logs, ended := map[Test][]device.LogLine{}, make(chan Result, len(tests))
	gatherer.Go(func() {
		for result := range ended {
			if len(ended) == 0 || result.State == api.CaseFailed {
				files.credit(ctx, result.Test)
			}
			if result.Kind == api.FailureTest {
				logs[result.Test] = r.testLog(ctx, d, result.Test, false)
			}
		}
	})
	started := time.Now()
	p, err := r.exec(ctx, d, args, func(result Result, done bool) {
		if !done {
			o.Began(result.Test)
			return
		}
		if result.State == api.CaseFailed {
			o.Failed(result)
		}
		if len(ended) < cap(ended) {
			ended <- result
		}
	})
	close(ended)
	gatherer.Wait()

	for i := range p.Results {
		p.Results[i].Logcat = logLines(logs[p.Results[i].Test])
	}
	results := assign(p.Transcript, tests, started)
	if err != nil {
		return results, err
	}
	if p.Fault == nil && len(results) < len(tests) {
		left, err := r.explainAbsent(ctx, d, tests, results)
		if results = append(results, left...); err != nil {
			return results, err
		}
	}
	for i := range results {
		if result := &results[i]; result.Kind == api.FailureCrash || result.Kind == api.FailureANR {
			log := r.testLog(ctx, d, result.Test, true)
			result.Logcat, result.Stack = logLines(log), cmp.Or(result.Stack, crashIn(log))
			if p.screenshot != nil {
				result.attach(o, "hang.png", p.screenshot)
				p.screenshot = nil
			}
		}
	}
	files.collect(ctx, p.Transcript, results, o)
	return results, nil
}

// plainName is a method that every version of the runner finds in a list of classes.
var plainName = regexp.MustCompile(`^[\w$]*(\[\d+\])?$`)

// selection returns the arguments that ask for as many of the tests as fit, and those tests.
//
// The runner splits its list at commas, and reads brackets and # in ways that
// differ by version. So other names are asked for by class, and a pattern picks
// them out. A runner too old for patterns runs the whole class, which is only slower.
func selection(tests []Test) ([]Test, map[string]string) {
	var names, classes, patterns []string
	plain, size := true, 0
	for i, t := range tests {
		pattern := literal(t.Class + "#" + cmp.Or(t.Method, "null"))
		if size += 2*len(t.Class) + len(pattern); size > maxSelection && i > 0 {
			tests = tests[:i]
			break
		}
		plain = plain && plainName.MatchString(t.Method) && len(t.Method) < maxName
		names, patterns = append(names, t.String()), append(patterns, pattern)
		if !slices.Contains(classes, t.Class) {
			classes = append(classes, t.Class)
		}
	}
	if plain {
		return tests, map[string]string{"class": strings.Join(names, ",")}
	}
	return tests, map[string]string{
		"class":       strings.Join(classes, ","),
		"tests_regex": "^(?:" + strings.Join(patterns, "|") + ")|#" + brokenClass + "$",
	}
}

// literal returns a pattern, in ASCII, for the rest of a text.
func literal(text string) string {
	var b strings.Builder
	for i, r := range text {
		switch {
		case i > maxName || r == utf8.RuneError:
			return b.String() // what comes before must do
		case r == '\n':
			b.WriteString(`\r*\n`) // the parser drops those
		case r < ' ' || r > '~':
			fmt.Fprintf(&b, `\x{%x}`, r)
		default:
			b.WriteString(regexp.QuoteMeta(string(r)))
		}
	}
	return b.String() + "$"
}

// assign returns the results of the tests that were asked for, in the order in
// which they ran. What failed around them fails them too, so that nothing is lost.
func assign(t Transcript, tests []Test, started time.Time) []Result {
	var results []Result
	waiting := setOf(tests)
	for _, r := range t.Results {
		if waiting[r.Test] {
			results = append(results, r)
			delete(waiting, r.Test)
		}
	}
	// share gives a verdict to the tests of a class that have none.
	share := func(class string, a api.Attempt) (shared bool) {
		for _, test := range tests {
			if waiting[test] && (test.Class == class || class == "") {
				results, shared = append(results, Result{test, a}), true
				delete(waiting, test)
			}
		}
		return shared
	}
	asked := setOf(tests)
	for _, r := range t.Results {
		if asked[r.Test] || !r.standsFor(r.Class) {
			continue
		}
		// The class failed, or was skipped, in @BeforeClass, @AfterClass or a class rule.
		class := r.Class
		if !slices.ContainsFunc(tests, func(t Test) bool { return t.Class == class }) {
			class = "" // a set of parameters, which JUnit names as if it were a class
		}
		if class == "" && r.State != api.CaseFailed || share(class, r.Attempt) || r.State != api.CaseFailed {
			continue
		}
		for i := range slices.Backward(results) {
			if results[i].Class == class || class == "" {
				r.Message = "after this test had ended, its class failed: " + r.Message
				results[i].settle(r.Attempt)
				break
			}
		}
	}
	if f := t.Fault; f != nil && f.Kind != api.FailureDevice && !slices.ContainsFunc(results, func(r Result) bool { return r.Kind == f.Kind }) {
		// No test of ours was under way. Classes run in the order given.
		a := f.attempt("")
		a.Started, a.Millis = started, time.Since(started).Milliseconds()
		if i := slices.IndexFunc(tests, func(t Test) bool { return waiting[t] }); i >= 0 {
			share(tests[i].Class, a)
		} else {
			results[len(results)-1].settle(f.attempt("after this test had ended, "))
		}
	}
	return results
}

// explainAbsent gives a verdict to the tests that a runner passed over.
func (r *Runner) explainAbsent(ctx context.Context, d *device.Device, tests []Test, results []Result) ([]Result, error) {
	var classes []string
	tests = slices.DeleteFunc(slices.Clone(tests), func(t Test) bool {
		return slices.ContainsFunc(results, func(r Result) bool { return r.Test == t })
	})
	for _, t := range tests {
		classes = append(classes, t.Class)
	}
	args := r.passedOn()
	args["log"], args["class"] = "true", strings.Join(slices.Compact(classes), ",")
	here, err := r.list(ctx, d, args)
	if err != nil {
		return nil, err
	}
	absent := make([]Result, len(tests))
	for i, t := range tests {
		absent[i] = Result{t, api.Attempt{
			Started: time.Now(), State: api.CaseSkipped,
			Message: "the runner leaves it out on this Android, as @SdkSuppress and @RequiresDevice do",
		}}
		if slices.ContainsFunc(here, func(h Test) bool { return h.root() == t.root() || h.standsFor(t.Class) }) {
			absent[i].State, absent[i].Kind = api.CaseFailed, api.FailureTest
			absent[i].Message = "the runner listed this test, but did not run it when asked by name; if it has parameters, give them names that are the same in every process"
		}
	}
	return absent, nil
}
