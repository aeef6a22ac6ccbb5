package instrument

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/platform/suggest"
)

// maxArgs bounds the bytes of a user's arguments and filters. With maxSelection
// it keeps a command far below the 128 KiB that Linux allows one argument.
const maxArgs = 32 << 10

// choosing are the arguments by which a runner chooses tests. Only the listing gets them.
var choosing = []string{
	"class", "notClass", "package", "notPackage", "annotation", "notAnnotation", "size",
	"tests_regex", "testFile", "notTestFile", "numShards", "shardIndex",
}

// reserved are the arguments that a user may not give, and why.
var reserved = map[string]string{
	"log":                      "it would pass every test without running it; use --dry-run to list them",
	"suiteAssignment":          "the runner would report no results",
	"orchestratorService":      "the runner would report no results; use --isolate",
	"listTestsForOrchestrator": "it would pass every test without running it; use --dry-run to list them",
	"clearPackageData":         "only Android Test Orchestrator reads it; use --clear-data",
	"useTestStorageService":    "files are kept without that service; leave it out",
	"coverage":                 "use --coverage, which also fetches the data",
	"coverageFile":             "use --coverage, which also fetches the data",
	"coverageFilePath":         "use --coverage, which also fetches the data",
	"additionalTestOutputDir":  "it is set already, and its files are kept; use --pull for another folder",
}

var javaName = regexp.MustCompile(`^[\pL_$][\pL\pN_$]*(\.[\pL_$][\pL\pN_$]*)*$`)

// Check refuses arguments, filters and folders that cannot work, before any Android is used.
func (r *Runner) Check(f api.TestFilter) error {
	size := 0
	for _, key := range slices.Sorted(maps.Keys(r.Args)) {
		size += len(key) + len(r.Args[key])
		if why := reserved[key]; why != "" {
			return invalid("the runner argument %s cannot be given: %s", key, why)
		} else if key == "" || strings.ContainsRune(key+r.Args[key], 0) {
			return invalid("the runner argument %.60q needs a name, and may hold no NUL byte", key)
		}
	}
	for _, name := range slices.Concat(f.Classes, f.NotClasses) {
		size += len(name)
		if class, method, has := strings.Cut(name, "#"); !javaName.MatchString(class) || has && method == "" {
			return invalid("%.100q names no class or test: write com.example.LoginTest or com.example.LoginTest#signsIn", name)
		}
	}
	for _, name := range slices.Concat(f.Packages, f.NotPackages, f.Annotations, f.NotAnnotations) {
		if size += len(name); !javaName.MatchString(name) {
			return invalid("%.100q is no name of a package or an annotation: write it in full and without @, as in com.example.Smoke", name)
		}
	}
	for _, name := range slices.Concat(f.Sizes, f.NotSizes, strings.Fields(r.Args["size"])) {
		if name != "small" && name != "medium" && name != "large" {
			return invalid("there is no test size %.20q: give small, medium or large", name)
		}
	}
	if size > maxArgs {
		return invalid("the runner's arguments and filters take %d bytes, and the limit is %d KiB; choose tests by package or annotation", size, maxArgs>>10)
	}
	if r.Args["size"] != "" && len(f.Sizes)+len(f.NotSizes) > 0 {
		return invalid("the size is given both as a filter and as a runner argument; give one")
	}
	for _, dir := range r.Pull {
		if err := device.CheckRemote(dir); err != nil {
			return err
		}
	}
	return nil
}

func invalid(format string, args ...any) error {
	return api.Errorf(api.CodeValidation, format, args...)
}

// List returns the tests that a filter and the runner's arguments choose. It
// runs none. The error is not_found if there is none, validation_error if the
// APKs are to blame, and otherwise the Android's.
func (r *Runner) List(ctx context.Context, d *device.Device, f api.TestFilter) ([]Test, error) {
	args := r.listArgs(f)
	tests, err := r.listSizes(ctx, d, args, f.Sizes)
	if err != nil {
		return nil, err
	}
	if err := r.checkAnnotations(ctx, d, args); err != nil {
		return nil, err
	}
	if len(f.NotSizes) > 0 { // for which the runner has no argument
		unwanted, err := r.listSizes(ctx, d, args, f.NotSizes)
		if err != nil {
			return nil, err
		}
		drop := setOf(unwanted)
		tests = slices.DeleteFunc(tests, func(t Test) bool { return drop[t] })
	}
	if tests, err = choose(tests, f); err != nil || len(tests) > 0 {
		return tests, err
	}
	if len(args) > len(r.passedOn())+1 || len(slices.Concat(f.NotClasses, f.Sizes, f.NotSizes)) > 0 {
		return nil, api.Errorf(api.CodeNotFound, "no test of %s passes the filters; a test must pass every one, and have each annotation given", r.Package)
	}
	return nil, api.Errorf(api.CodeNotFound, "%s found no tests in %s; they need @Test, and a shrinker such as R8 must keep them", r.Class, r.Package)
}

// passedOn returns the arguments that every process gets.
func (r *Runner) passedOn() map[string]string {
	args := map[string]string{}
	for key, value := range r.Args {
		if !slices.Contains(choosing, key) {
			args[key] = value
		}
	}
	return args
}

// listArgs leaves methods out, as the runner's lists cannot hold every name.
func (r *Runner) listArgs(f api.TestFilter) map[string]string {
	args := map[string]string{"log": "true"}
	maps.Copy(args, r.Args)
	var classes []string
	for _, name := range f.Classes {
		class, _, _ := strings.Cut(name, "#")
		classes = append(classes, class)
	}
	for key, names := range map[string][]string{
		"class": classes, "notClass": slices.DeleteFunc(slices.Clone(f.NotClasses), func(name string) bool { return strings.Contains(name, "#") }),
		"package": f.Packages, "notPackage": f.NotPackages, "annotation": f.Annotations, "notAnnotation": f.NotAnnotations,
	} {
		if len(names) > 0 {
			args[key] = strings.TrimPrefix(args[key]+","+strings.Join(names, ","), ",")
		}
	}
	return args
}

// listSizes lists the tests of any of the sizes, or all if there are none.
func (r *Runner) listSizes(ctx context.Context, d *device.Device, args map[string]string, sizes []string) ([]Test, error) {
	if len(sizes) == 0 {
		return r.list(ctx, d, args)
	}
	var all []Test
	for _, size := range slices.Compact(slices.Sorted(slices.Values(sizes))) {
		args := maps.Clone(args)
		args["size"] = size
		tests, err := r.list(ctx, d, args)
		if err != nil {
			return nil, err
		}
		listed := setOf(all)
		all = append(all, slices.DeleteFunc(tests, func(t Test) bool { return listed[t] })...)
	}
	return all, nil
}

func (r *Runner) list(ctx context.Context, d *device.Device, args map[string]string) ([]Test, error) {
	p, err := r.exec(ctx, d, args, nil)
	if err != nil {
		return nil, err
	}
	if f := p.Fault; f != nil {
		message := f.Message
		if f.Stack == "" && f.Kind == api.FailureCrash {
			f.Stack = crashIn(r.processLog(ctx, d))
		}
		if cause := rootCause(f.Stack); !strings.Contains(message, cause) {
			message += ": " + cause
		}
		return nil, invalid("could not list the tests: %s", message)
	}
	tests := make([]Test, len(p.Results))
	for i, result := range p.Results {
		tests[i] = result.Test
	}
	return tests, nil
}

func rootCause(stack string) string {
	if i := strings.LastIndex(stack, "\nCaused by: "); i >= 0 {
		stack = stack[i+len("\nCaused by: "):]
	}
	return headline(stack)
}

// checkAnnotations catches a misspelt annotation, which the runner only logs
// before it goes on as if there were no such filter. One to leave out may well
// be absent from a module, and then leaves out nothing.
func (r *Runner) checkAnnotations(ctx context.Context, d *device.Device, args map[string]string) error {
	if args["annotation"] == "" {
		return nil
	}
	for _, line := range r.processLog(ctx, d) {
		name, ok := strings.CutPrefix(line.Message, "Could not find annotation class: ")
		if ok && slices.Contains(strings.Split(args["annotation"], ","), name) {
			return api.Errorf(api.CodeNotFound, "%s has no annotation %s; give its full name, as in com.example.Smoke", r.Package, name)
		}
	}
	return nil
}

// choose applies the filters on methods, and those on packages, which the
// runner drops once it is given a class.
func choose(tests []Test, f api.TestFilter) ([]Test, error) {
	methods := map[string][]string{} // of the classes that are not wanted whole
	for _, name := range f.Classes {
		class, method, _ := strings.Cut(name, "#")
		if method == "" || slices.Contains(f.Classes, class) {
			continue
		}
		methods[class] = append(methods[class], name)
		if !slices.ContainsFunc(tests, func(t Test) bool { return t.is(name) || t.standsFor(class) }) {
			var known []string
			for _, t := range tests {
				if t.Class == class {
					known = append(known, t.Method)
				}
			}
			return nil, api.Errorf(api.CodeNotFound, "%s has no test %.200q that passes the filters%s", class, method, suggest.Hint(method, known))
		}
	}
	return slices.DeleteFunc(tests, func(t Test) bool {
		in := func(pkg string) bool { return strings.HasPrefix(t.Class, pkg+".") }
		return methods[t.Class] != nil && !slices.ContainsFunc(methods[t.Class], t.is) && !t.standsFor(t.Class) ||
			slices.ContainsFunc(f.NotClasses, t.is) ||
			len(f.Packages) > 0 && !slices.ContainsFunc(f.Packages, in) || slices.ContainsFunc(f.NotPackages, in)
	}), nil
}

// is reports whether name means t: its class, its method, or that with its parameters.
func (t Test) is(name string) bool {
	return name == t.Class || name == t.String() || name == t.root().String()
}

// root is t without its parameters.
func (t Test) root() Test {
	if i := strings.IndexAny(t.Method, "[("); i > 0 {
		t.Method = t.Method[:i]
	}
	return t
}

// brokenClass is the test that JUnit makes up for a class that it cannot load.
const brokenClass = "initializationError"

// standsFor reports whether t is in place of the tests of a class.
func (t Test) standsFor(class string) bool {
	return t.Class == class && (t.Method == "" || t.Method == brokenClass)
}

func setOf(tests []Test) map[Test]bool {
	set := make(map[Test]bool, len(tests))
	for _, t := range tests {
		set[t] = true
	}
	return set
}
