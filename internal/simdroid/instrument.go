package simdroid

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/superfarm/superfarm/internal/android/apk"
	"github.com/superfarm/superfarm/internal/android/uia2"
	"github.com/superfarm/superfarm/internal/simdroid/ui"
)

// The codes with which an instrumentation finishes, as in Activity.
const resultOK, resultCanceled = -1, 0

// bundle is what an instrumentation reports, each value as Java prints it.
type bundle map[string]string

// instrumentation is one run of an <instrumentation>, in its target's process.
type instrumentation struct {
	apk.Instrumentation
	system *system
	pkg    string // that declares it
	args   map[string]string
	pid    int
	done   chan struct{}

	mu         sync.Mutex
	watcher    *request // the `am instrument -w` that waits for it, while there is one
	raw        bool
	automating bool
}

// A runner stands in for an instrumentation's code. Its context ends when the
// target's process dies, and it must then return: what it returns is dropped.
// The context does not end with `am`, as a run outlives the command that began it.
type runner func(ctx context.Context, in *instrumentation) (code int, results bundle)

// instrumentations returns the runners that an installed package declares.
func (s *system) instrumentations(pkg string) []apk.Instrumentation {
	if app, _ := s.app(pkg); app.System && pkg == uia2.TestPackage {
		return serverInstrumentation()
	}
	return s.store.get().Packages[pkg].Instrumentations
}

func (s *system) runner(in *instrumentation) runner {
	if in.pkg == uia2.TestPackage {
		return s.runServer
	}
	return s.runJUnit
}

// instrument is `am instrument`, after Am.runInstrument and Instrument.run.
func (s *system) instrument(ctx context.Context, r *request) error {
	in := &instrumentation{system: s, args: map[string]string{}, done: make(chan struct{})}
	for option := r.option(); option != ""; option = r.option() {
		switch option {
		case "-w", "-m", "-f": // the last two report in protocol buffers, and here in text
			in.watcher = r
		case "-r":
			in.raw = true
		case "-e":
			key := r.required()
			in.args[key] = r.required()
		case "-p", "--user", "--abi":
			r.required()
		case "--no-window-animation", "--no_window_animation", "--no-hidden-api-checks":
		default:
			level := map[string]int{"--no-isolated-storage": 29, "--no-test-api-access": 30}[option]
			if level == 0 || s.sdk < level {
				return r.fail(0, "Error: Unknown option: %s", option)
			}
		}
	}
	name := r.required()
	if r.err != nil {
		return r.fail(1, "\n%s", strings.TrimPrefix(r.err.Error(), "java.lang.IllegalArgumentException: "))
	}
	if err := in.resolve(r, name); err != nil {
		return err
	}
	waits := in.watcher != nil
	if s.launch(in); waits {
		select {
		case <-in.done:
		case <-ctx.Done():
			in.unwatch()
		}
	}
	return nil
}

// resolve finds the instrumentation that a component or a package names, and its target.
func (in *instrumentation) resolve(r *request, name string) error {
	refuse := func(exception, message string) error {
		if in.raw && in.watcher != nil {
			r.Printf("onError: commandError=true message=%s\n", message)
		}
		return r.fail(1, "%s", exception+message)
	}
	pkg, class, named := strings.Cut(name, "/")
	declared := in.system.instrumentations(pkg)
	switch {
	case named && class == "":
		return refuse("\n", "Bad component name: "+name)
	case named && class[0] == '.':
		class = pkg + class
	case named:
	case len(declared) == 0:
		return refuse("\n", "No instrumentation found for: "+name)
	case len(declared) > 1:
		var all []string
		for _, d := range declared {
			all = append(all, pkg+"/"+d.Name)
		}
		return refuse("\n", "Found multiple instrumentations: "+strings.Join(all, ", "))
	default:
		class = declared[0].Name
	}
	missing := "info for: ComponentInfo{" + pkg + "/" + class + "}"
	if i := slices.IndexFunc(declared, func(d apk.Instrumentation) bool { return d.Name == class }); i >= 0 {
		in.pkg, in.Instrumentation = pkg, declared[i]
		if _, ok := in.system.app(in.TargetPackage); ok {
			return nil
		}
		missing = "target package: " + in.TargetPackage
	}
	in.status(-1, bundle{"id": "ActivityManagerService", "Error": "Unable to find instrumentation " + missing})
	err := refuse("android.util.AndroidException: ", "INSTRUMENTATION_FAILED: "+pkg+"/"+class)
	fmt.Fprintln(r.Stderr, "\tat com.android.commands.am.Instrument.run(Instrument.java)")
	return err
}

// launch restarts the target's process with the runner in it. When the runner
// finishes, Android stops the target again.
func (s *system) launch(in *instrumentation) {
	s.launching.Lock()
	defer s.launching.Unlock()
	ctx, died := context.WithCancel(s.ctx)
	in.pid = s.ui.Restart(in.TargetPackage, died)
	if old := s.instrumented[in.TargetPackage]; old != nil {
		<-old.done
	}
	s.instrumented[in.TargetPackage] = in
	s.conns.Go(func() { // which the command's own connection holds above zero
		defer close(in.done)
		code, results := s.runner(in)(ctx, in)
		if ctx.Err() != nil {
			code, results = resultCanceled, bundle{"shortMsg": "Process crashed."}
		}
		s.ui.Kill(in.TargetPackage, in.pid)
		in.report("RESULT", "INSTRUMENTATION_CODE", code, results, "\n")
		in.unwatch()
	})
}

// status is Instrumentation.sendStatus.
func (in *instrumentation) status(code int, results bundle) {
	in.report("STATUS", "INSTRUMENTATION_STATUS_CODE", code, results, "")
}

func (in *instrumentation) report(kind, codeName string, code int, results bundle, afterStream string) {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.watcher == nil {
		return
	}
	if stream, ok := results["stream"]; ok && !in.raw {
		in.watcher.Printf("%s%s", stream, afterStream)
		return
	}
	var b strings.Builder
	for _, key := range slices.Sorted(maps.Keys(results)) {
		fmt.Fprintf(&b, "INSTRUMENTATION_%s: %s=%s\n", kind, key, results[key])
	}
	in.watcher.Printf("%s%s: %d\n", b.String(), codeName, code)
}

// automate is Instrumentation.getUiAutomation. The connection belongs to `am`,
// so there is none without -w, and it ends when that command does.
func (in *instrumentation) automate() error {
	in.mu.Lock()
	defer in.mu.Unlock()
	switch {
	case in.watcher == nil:
		return exceptionError("java.lang.IllegalStateException: UiAutomation not connected!")
	case !in.automating && !in.system.automating.CompareAndSwap(false, true):
		return in.system.errRegistered()
	}
	in.automating = true
	return nil
}

func (in *instrumentation) unwatch() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.automating {
		in.system.automating.Store(false)
	}
	in.watcher, in.automating = nil, false
}

// errRegistered is what a second UiAutomation client gets.
func (s *system) errRegistered() error {
	return exceptionError(fmt.Sprintf("java.lang.IllegalStateException: UiAutomationService "+
		"android.accessibilityservice.IAccessibilityServiceClient$Stub$Proxy@%xalready registered!", hash(s.bootID)))
}

// listInstrumentation is `pm list instrumentation [-f] [TARGET]`.
func (s *system) listInstrumentation(r *request) error {
	withFile, target := slices.Contains(r.options(), "-f"), r.optional()
	for _, app := range s.ui.Apps() {
		file := ""
		if withFile {
			file = s.apkPaths(app.Package)[0] + "="
		}
		for _, in := range s.instrumentations(app.Package) {
			if target == "" || target == in.TargetPackage {
				r.Printf("instrumentation:%s%s (target=%s)\n", file, ui.ShortComponent(app.Package+"/"+in.Name), in.TargetPackage)
			}
		}
	}
	return nil
}
