package instrument_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/instrument"
)

const finished = "INSTRUMENTATION_RESULT: stream=\n\nTime: 1\n\nOK\n\n\nINSTRUMENTATION_CODE: -1\n"

// status prints a bundle of key=value pairs as `am` does.
func status(code int, pairs ...string) string {
	var b strings.Builder
	for _, pair := range pairs {
		fmt.Fprintf(&b, "INSTRUMENTATION_STATUS: %s\n", pair)
	}
	return b.String() + fmt.Sprintf("INSTRUMENTATION_STATUS_CODE: %d\n", code)
}

func about(method string, code int, more ...string) string {
	return status(code, append([]string{"class=A", "current=1", "test=" + method}, more...)...)
}

func ran(method string, code int, more ...string) string {
	return about(method, 1) + about(method, code, more...)
}

func parse(chunks ...string) instrument.Transcript {
	var p instrument.Parser
	for _, chunk := range chunks {
		if _, err := p.Write([]byte(chunk)); err != nil {
			panic(err)
		}
	}
	return p.End(nil)
}

// verdicts writes results as "method state kind".
func verdicts(results []instrument.Result) []string {
	var lines []string
	for _, r := range results {
		lines = append(lines, strings.TrimSpace(fmt.Sprint(r.Method, " ", r.State, " ", r.Kind)))
	}
	return lines
}

func TestParser(t *testing.T) {
	const died = "INSTRUMENTATION_RESULT: shortMsg=Process crashed.\nINSTRUMENTATION_CODE: 0\n"
	const crash = "stream=\nProcess crashed while executing a(A):\nboom"
	for name, c := range map[string]struct {
		output, want, says string
		fault              api.FailureKind
	}{
		"every verdict": {
			output: ran("a", 0) + ran("b", -2, "stack=E: no\n\tat A.b(A.java)") + ran("c", -3) + ran("d", -4, "stack=why") + ran("e", -1) + finished,
			want:   "a passed, b failed test, c skipped, d skipped, e failed test", says: "E: no",
		},
		"a test's own status ends nothing": {
			output: about("a", 1) + status(0, "ns=5") + status(-1, "stream=hello") + about("a", 2) + finished,
			want:   "a failed test", says: "ns=5\nhello",
		},
		"an unknown code is no pass":    {output: ran("a", -7) + finished, want: "a failed test"},
		"the worse of two runs counts":  {output: ran("a", -2) + ran("a", 0) + ran("b", 0) + ran("b", -2) + finished, want: "a failed test, b failed test"},
		"a crash after a pass":          {output: ran("a", 0) + about("a", -2, "stack=boom", crash) + died, want: "a failed crash", fault: api.FailureCrash},
		"a crash after a failure":       {output: ran("a", -2, "stack=first") + about("a", -2, "stack=boom", crash) + died, want: "a failed crash", says: "first\n\nAnd then: boom", fault: api.FailureCrash},
		"a silent death between tests":  {output: ran("a", 0) + ran("b", 0) + died, want: "a passed, b failed crash", says: "after this test", fault: api.FailureCrash},
		"no summary":                    {output: ran("a", 0), want: "a failed device", fault: api.FailureDevice},
		"a fatal exception, then an OK": {output: status(-2, "stack=E: fatal") + "INSTRUMENTATION_CODE: -1\n", says: "E: fatal", fault: api.FailureCrash},
		"an old fatal exception": {
			output: "INSTRUMENTATION_RESULT: stream=\nFatal exception when running tests\nE: old\nINSTRUMENTATION_CODE: -1\n", says: "E: old", fault: api.FailureCrash,
		},
		"an ANR": {
			output: about("a", 1) + "INSTRUMENTATION_RESULT: longMsg=Input dispatching timed out\nINSTRUMENTATION_RESULT: shortMsg=keyDispatchingTimedOut\nINSTRUMENTATION_CODE: 0\n",
			want:   "a failed anr", fault: api.FailureANR,
		},
		"Android's own crash": {
			output: about("a", 1) + "onError: commandError=false message=INSTRUMENTATION_ABORTED: System has crashed.\nINSTRUMENTATION_ABORTED: System has crashed.\n",
			want:   "a failed device", says: "System has crashed", fault: api.FailureDevice,
		},
		"nothing":       {fault: api.FailureDevice},
		"am's own word": {output: "Error: Unknown option: -x\n", says: "Unknown option", fault: api.FailureDevice},
	} {
		t.Run(name, func(t *testing.T) {
			got := parse(c.output)
			var fault instrument.Fault
			if got.Fault != nil {
				fault = *got.Fault
			}
			if have := strings.Join(verdicts(got.Results), ", "); have != c.want || fault.Kind != c.fault {
				t.Errorf("got %q and the fault %+v, want %q and %q", have, fault, c.want, c.fault)
			}
			said := []string{fault.Message}
			for _, r := range got.Results {
				said = append(said, r.Message, r.Stack, r.Output)
			}
			if !strings.Contains(strings.Join(said, "\n"), c.says) {
				t.Errorf("%q is not in %q", c.says, said)
			}
		})
	}
}

func TestParserReadsBackAnyRun(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		names := rapid.SliceOfNDistinct(rapid.StringMatching(`t[\pL\pN \[\],#=:'"\n]{0,12}`), 1, 6, rapid.ID).Draw(t, "names")
		var output string
		var want []string
		for _, name := range names {
			code := rapid.SampledFrom([]int{0, -2, -3, -4}).Draw(t, "code")
			pairs := []string{"class=A", "test=" + name, "id=AndroidJUnitRunner", "stream=" + rapid.StringMatching(`[.\na-z: ]{0,20}`).Draw(t, "stream")}
			output += rapid.SampledFrom([]string{"", "WARNING: linker: noise\n", "\n"}).Draw(t, "noise") +
				status(1, pairs...) + status(code, rapid.Permutation(append(pairs, "stack=E\n\tat A")).Draw(t, "order")...)
			want = append(want, name+" "+map[int]string{0: "passed", -2: "failed test", -3: "skipped", -4: "skipped"}[code])
		}
		output = strings.ReplaceAll(output+finished, "\n", rapid.SampledFrom([]string{"\n", "\r\n", "\r\r\n"}).Draw(t, "newline"))
		var chunks []string
		for chunk := range slices.Chunk([]byte(output), rapid.IntRange(1, 200).Draw(t, "chunk")) {
			chunks = append(chunks, string(chunk))
		}
		got := parse(chunks...)
		if diff := cmp.Diff(want, verdicts(got.Results)); diff != "" || got.Fault != nil {
			t.Fatalf("%+v\n%s", got.Fault, diff)
		}

		cut := parse(output[:rapid.IntRange(0, len(strings.TrimSpace(output))-1).Draw(t, "cut")])
		if cut.Fault == nil {
			t.Fatal("an output that was cut off has no fault")
		}
		checkTranscript(t, cut)
	})
}

func checkTranscript(t interface{ Fatalf(string, ...any) }, got instrument.Transcript) {
	failed, seen := false, map[instrument.Test]bool{}
	for _, r := range got.Results {
		failed = failed || r.State == api.CaseFailed
		if r.State == "" || seen[r.Test] || (r.State == api.CaseFailed) != (r.Kind != "") || r.State == api.CaseFailed && r.Message == "" {
			t.Fatalf("a result is incomplete, or there twice: %+v", r)
		}
		seen[r.Test] = true
	}
	if got.Fault != nil && len(got.Results) > 0 && !failed {
		t.Fatalf("no test carries the fault %+v", got.Fault)
	}
}

func TestParserLimits(t *testing.T) {
	long := strings.Repeat("x", 1<<20)
	got := parse(ran("a", -2, "stack="+long+"\n"+long) + finished)
	if r := got.Results[0]; len(r.Stack) > 64<<10 || len(r.Message) > 1100 || r.State != api.CaseFailed || got.Fault != nil {
		t.Errorf("kept %d and %d bytes of a %s test; fault %v", len(r.Stack), len(r.Message), r.State, got.Fault)
	}
	for name, next := range map[string]func(i int) string{
		"MiB":   func(int) string { return long },
		"tests": func(i int) string { return about(fmt.Sprint(i), 1) },
	} {
		var p instrument.Parser
		var err error
		for i := 0; err == nil && i <= instrument.MaxTests; i++ {
			_, err = p.Write([]byte(next(i)))
		}
		if api.CodeOf(err) != api.CodeTooLarge || !strings.Contains(err.Error(), name) {
			t.Errorf("too many %s: %v", name, err)
		}
	}
}

func FuzzParser(f *testing.F) {
	f.Add(ran("a", 0)+ran("null", -2, "stack=E")+finished, 7)
	f.Add(about("a", 1)+status(-2, "current=1")+status(-1, "Error=x")+"INSTRUMENTATION_CODE: 0", 50)
	f.Fuzz(func(t *testing.T, output string, split int) {
		whole := parse(output)
		checkTranscript(t, whole)
		split = min(max(split, 0), len(output))
		if diff := cmp.Diff(verdicts(whole.Results), verdicts(parse(output[:split], output[split:]).Results)); diff != "" {
			t.Fatal(diff)
		}
	})
}
