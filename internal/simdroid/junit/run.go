package junit

import (
	"cmp"
	"context"
	"fmt"
	"hash/crc32"
	"maps"
	"path"
	"strconv"
	"strings"
	"time"

	"github.com/superfarm/superfarm/internal/simdroid/shell"
)

// Bundle is what an instrumentation reports, each value as Java prints it.
type Bundle = map[string]string

// Process is the app's process, as the runner in it sees the Android.
type Process struct {
	Target   string
	PID, SDK int
	Args     map[string]string

	Status     func(code int, b Bundle)
	Log        func(priority byte, tag, message string)
	Automate   func() error
	Screenshot func() []byte
	WriteFile  func(path string, data []byte) error
	// Load and Save are for the app's own data.
	Load func(name string) []byte
	Save func(name string, data []byte) error
}

// The codes of InstrumentationResultPrinter, and of Activity.
const (
	started, passed, failed, ignored, assumed = 1, 0, -2, -3, -4
	resultOK, resultCanceled                  = -1, 0
)

// run is the state of JUnit and of InstrumentationResultPrinter.
type run struct {
	Process
	ctx context.Context

	total, current, counted int
	class, display          string // of the last test that began
	result                  Bundle
	failures                []string
	// death is set when the process has died, to what Android says of it.
	death Bundle
}

// Run runs the tests that open describes, and returns what the instrumentation finishes with.
func Run(ctx context.Context, p Process, open func() (*Suite, error)) (code int, results Bundle) {
	r, began := &run{Process: p, ctx: ctx, result: Bundle{}}, time.Now()
	s, err := open()
	if err != nil {
		r.crash("java.lang.UnsupportedOperationException: " + err.Error() + "\n")
		return resultCanceled, r.death
	}
	classes, err := r.choose(s)
	if err != nil {
		r.crash(err.Error() + "\n")
	} else if code, stack := r.execute(s.Startup, "", p.Target+".App", "onCreate"); code == failed {
		r.crash(stack)
	}
	for _, c := range classes {
		r.total += len(c.Tests)
	}
	r.trace('I', "run started: %d tests", r.total)
	for _, c := range classes {
		r.runClass(c)
	}
	if r.death != nil {
		return resultCanceled, r.death
	}
	results = Bundle{"stream": r.summary(time.Since(began))}
	if r.flag("coverage") && !r.flag("log") {
		file := cmp.Or(r.Args["coverageFile"], "/data/user/0/"+p.Target+"/files/coverage.ec")
		// JaCoCo's header, and no data: no code has run.
		if !s.Coverage || r.WriteFile(file, []byte("\x01\xc0\xc0\x10\x07")) != nil {
			results["stream"] += "\nError: Failed to generate Emma/JaCoCo coverage. "
		}
		results["stream"] += "\nGenerated code coverage data to " + file
		results["coverageFilePath"] = file
	}
	return resultOK, results
}

func (r *run) flag(key string) bool { return strings.EqualFold(r.Args[key], "true") }

// trace is LogRunListener, which a listing goes without.
func (r *run) trace(priority byte, format string, args ...any) {
	if !r.flag("log") && r.death == nil {
		r.Log(priority, "TestRunner", fmt.Sprintf(format, args...))
	}
}

func (r *run) runClass(c Class) {
	// around runs a class's own code, whose failure is reported as a test named null.
	around := func(o Outcome, method string) bool {
		if r.flag("log") || o == Ignore || r.death != nil {
			return true
		}
		code, stack := r.execute(o, "", c.Name, method)
		if code != passed {
			r.start(c.Name, "null", c.Name)
			r.end(code, stack)
		}
		return code == passed
	}
	if around(c.Before, "beforeClass") {
		for _, t := range c.Tests {
			if r.death == nil {
				r.runTest(c, t)
			}
		}
	}
	around(c.After, "afterClass")
}

func (r *run) runTest(c Class, t Test) {
	name := t.Name + "(" + c.Name + ")"
	r.start(c.Name, t.Name, name)
	// A listing knows of an ignored class, but takes an ignored method for any other.
	if t.Outcome == Ignore && (!r.flag("log") || c.Before == Ignore) {
		r.trace('I', "ignored: %s", name)
		r.end(ignored, "")
		return
	}
	r.counted++
	r.trace('I', "started: %s", name)
	code, stack := r.body(c, t)
	if code == failed {
		r.trace('E', "failed: %s", name)
		r.trace('E', "----- begin exception -----\n%s", strings.TrimSpace(stack))
		r.trace('E', "----- end exception -----")
	}
	r.trace('I', "finished: %s", name)
	r.end(code, stack)
}

func (r *run) body(c Class, t Test) (code int, stack string) {
	method, _, _ := strings.Cut(t.Name, "[")
	switch {
	case t.Name == initializationError:
		return failed, fmt.Sprintf("java.lang.RuntimeException: Failed loading specified test class '%s'\n"+
			"\tat androidx.test.internal.runner.DirectTestLoader.doCreateRunner(DirectTestLoader.java)\nCaused by: java.lang.ClassNotFoundException: %[1]s\n", c.Name)
	case r.flag("log"):
		return passed, ""
	}
	shell.Sleep(r.ctx, time.Duration(t.Millis)*time.Millisecond)
	if t.Automates {
		if err := r.Automate(); err != nil {
			return failed, trace(err.Error(), c.Name, method)
		}
	}
	for _, file := range t.Files {
		data := []byte("written by " + t.Name + "\n")
		if strings.HasSuffix(file, ".png") {
			data = r.Screenshot()
		}
		if !path.IsAbs(file) {
			file = path.Join(cmp.Or(r.Args["additionalTestOutputDir"], "/sdcard/Android/media/"+r.Target+"/additionalTestOutputDir"), file)
		}
		if err := r.WriteFile(file, data); err != nil {
			return failed, trace(fmt.Sprintf("java.io.FileNotFoundException: %s (%v)", file, err), c.Name, method)
		}
	}
	for key, want := range t.Needs {
		if got := r.Args[key]; got != want {
			return failed, trace(fmt.Sprintf("org.junit.ComparisonFailure: %s expected:<%s> but was:<%s>", key, want, got), c.Name, method)
		}
	}
	return r.execute(t.Outcome, t.Message, c.Name, t.Name)
}

// execute plays some code's outcome.
func (r *run) execute(o Outcome, message, class, method string) (code int, stack string) {
	thrown := func(exception string) string {
		method, _, _ := strings.Cut(method, "[")
		return trace(strings.TrimSuffix(exception+": "+message, ": "), class, method)
	}
	switch o {
	case FailFirst:
		mark := fmt.Sprintf("ran-%x", crc32.ChecksumIEEE([]byte(class+"#"+method)))
		if r.Load(mark) != nil {
			break
		}
		_ = r.Save(mark, []byte{1}) // without room it fails again
		fallthrough
	case Fail:
		return failed, thrown("java.lang.AssertionError")
	case Assumption:
		return assumed, thrown("org.junit.AssumptionViolatedException")
	case Crash:
		r.crash(thrown("java.lang.IllegalStateException"))
	case NativeCrash:
		r.Log('F', "libc", fmt.Sprintf("Fatal signal 11 (SIGSEGV), code 1 (SEGV_MAPERR), fault addr 0x0 in tid %d (main), pid %[1]d (%s)", r.PID, r.Target))
		r.death = Bundle{"shortMsg": "Process crashed."}
	case ANR:
		r.death = Bundle{"shortMsg": "keyDispatchingTimedOut", "longMsg": "Input dispatching timed out"}
	case Hang:
		<-r.ctx.Done()
	}
	if r.ctx.Err() != nil {
		r.death = Bundle{"shortMsg": "Process crashed."}
	}
	return passed, ""
}

func trace(exception, class, method string) string {
	return fmt.Sprintf("%s\n\tat %s.%s(%s.java)\n\tat java.lang.reflect.Method.invoke(Native Method)\n",
		exception, class, method, class[strings.LastIndexByte(class, '.')+1:])
}

// crash is an uncaught exception. The printer sends it for the last test that
// began, whether or not that has ended.
func (r *run) crash(stack string) {
	r.result["stack"], r.result["stream"] = stack, "\nProcess crashed before executing the test(s):\n"+stack
	if r.current > 0 {
		r.result["stream"] = "\nProcess crashed while executing " + r.display + ":\n" + stack
	}
	r.send(failed)
	r.Log('E', "AndroidRuntime", fmt.Sprintf("FATAL EXCEPTION: main\nProcess: %s, PID: %d\n%s", r.Target, r.PID, strings.TrimSpace(stack)))
	r.death = Bundle{"shortMsg": "Process crashed."}
}

func (r *run) send(code int) {
	if r.death == nil && r.ctx.Err() == nil {
		r.Status(code, maps.Clone(r.result))
	}
}

func (r *run) start(class, method, display string) {
	r.current++
	r.result = Bundle{
		"id": "AndroidJUnitRunner", "numtests": strconv.Itoa(r.total), "current": strconv.Itoa(r.current),
		"class": class, "test": method, "stream": "",
	}
	if class != r.class {
		r.result["stream"] = "\n" + class + ":"
	}
	r.class, r.display = class, display
	r.send(started)
}

func (r *run) end(code int, stack string) {
	switch code {
	case passed:
		r.result["stream"] = "."
	case failed:
		r.failures = append(r.failures, fmt.Sprintf("%d) %s\n%s", len(r.failures)+1, r.display, stack))
		r.result["stream"] = "\nError in " + r.display + ":\n" + stack
	}
	if stack != "" {
		r.result["stack"] = stack
	}
	r.send(code)
}

// summary is what JUnit's TextListener prints.
func (r *run) summary(took time.Duration) string {
	text := "\n\nTime: " + strconv.FormatFloat(float64(took.Milliseconds())/1000, 'f', -1, 64) + "\n"
	switch n := len(r.failures); {
	case n == 0 && r.counted == 1:
		return text + "\nOK (1 test)\n\n"
	case n == 0:
		return text + fmt.Sprintf("\nOK (%d tests)\n\n", r.counted)
	case n == 1:
		text += "There was 1 failure:\n"
	default:
		text += fmt.Sprintf("There were %d failures:\n", n)
	}
	return text + strings.Join(r.failures, "") + fmt.Sprintf("\nFAILURES!!!\nTests run: %d,  Failures: %d\n\n", r.counted, len(r.failures))
}
