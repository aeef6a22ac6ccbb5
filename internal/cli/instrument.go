package cli

import (
	"cmp"
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/cli/term"
	"github.com/superfarm/superfarm/internal/platform/selector"
)

func (a *app) testCommands() []*cobra.Command {
	var (
		request   api.TestRequest
		suite     suiteFlags
		arguments []string
		timeout   seconds
	)
	cmd := &cobra.Command{
		Use:   "test APK TEST_APK SELECTOR",
		Short: "Run Espresso and other instrumentation tests",
		Long: `Installs both APKs where the Android has another build, lists the tests, and
shares them out among the Androids. Leave out APK if the app is installed already,
or if the test APK is a library's and tests itself.

Each filter can be repeated, or take a list with commas. A test must pass them all.`,
		Example: `sf test app-debug.apk app-debug-androidTest.apk running
sf test app.apk tests.apk tag:ci --retries 1 --junit junit.xml --report report
sf test app.apk tests.apk 1 --class com.example.LoginTest#signsIn -e server=staging`,
		Args: func(cmd *cobra.Command, args []string) error {
			if err := notFlows(args); err != nil || withoutApp(args) {
				return err
			}
			return checkArgs(cmd, args)
		},
		RunE: offline(func(ctx context.Context, args []string) (err error) {
			if withoutApp(args) {
				args = []string{"", args[0], args[1]}
			}
			request.Selector, request.Timeout = args[2], float64(timeout)
			if request.Args, err = runnerArguments(arguments); err != nil {
				return err
			}
			request.Classes, request.NotClasses = splitTests(request.Classes), splitTests(request.NotClasses)
			if request.SuiteOptions, err = suite.options(a); err != nil {
				return err
			}
			return a.runTests(ctx, args[0], args[1], request, suite.reportFlags)
		}),
	}
	// One that is empty, as from an unset variable, would run every test.
	cmd.PreRunE = func(*cobra.Command, []string) error {
		for name, values := range map[string][]string{
			"package": request.Packages, "annotation": request.Annotations, "size": request.Sizes,
		} {
			if cmd.Flags().Changed(name) && len(values) == 0 {
				return usagef("--%s is empty; give it a value, or leave it out", name)
			}
		}
		return nil
	}
	flags := cmd.Flags()
	suite.add(cmd, "test")
	flags.StringVar(&request.Runner, "runner", "", "the runner's `CLASS`, if the test APK declares several")
	flags.StringArrayVarP(&arguments, "arg", "e", nil, "give the runner an argument, as `KEY=VALUE`; repeat it for more")
	flags.StringArrayVar(&request.Classes, "class", nil, "run only this `CLASS`, or CLASS#METHOD")
	flags.StringArrayVar(&request.NotClasses, "not-class", nil, "leave out this `CLASS`, or CLASS#METHOD")
	flags.StringSliceVar(&request.Packages, "package", nil, "run only the tests in this Java `PACKAGE`")
	flags.StringSliceVar(&request.NotPackages, "not-package", nil, "leave out the tests in this Java `PACKAGE`")
	flags.StringSliceVar(&request.Annotations, "annotation", nil, "run only the tests with this annotation, by its `CLASS`; with several, those that have all")
	flags.StringSliceVar(&request.NotAnnotations, "not-annotation", nil, "leave out the tests with this annotation, by its `CLASS`")
	flags.StringSliceVar(&request.Sizes, "size", nil, "run only the tests of this `SIZE`: small, medium or large")
	flags.StringSliceVar(&request.NotSizes, "not-size", nil, "leave out the tests of this `SIZE`")
	flags.BoolVar(&request.Isolate, "isolate", false, "start a new process for each test")
	flags.BoolVar(&request.ClearData, "clear-data", false, "delete the app's data before each test; implies --isolate")
	flags.Var(&timeout, "timeout", "how long one test may take (default 10m)")
	flags.BoolVar(&request.NoAnimations, "no-animations", false, "turn animations off while tests run")
	flags.BoolVar(&request.Coverage, "coverage", false, "keep the coverage data among the run's files")
	flags.StringArrayVar(&request.Pull, "pull", nil, "also keep what tests write in the Android's folder `DIR`; repeat it for more")
	flags.BoolVar(&request.DryRun, "dry-run", false, "install the APKs and list the tests, and run none")
	return []*cobra.Command{cmd}
}

// withoutApp reports whether the arguments are TEST_APK SELECTOR.
func withoutApp(args []string) bool {
	if len(args) != 2 {
		return false
	}
	_, err := selector.Parse(args[1])
	return err == nil
}

func runnerArguments(assignments []string) (map[string]string, error) {
	arguments := map[string]string{}
	for _, assignment := range assignments {
		key, value, ok := strings.Cut(assignment, "=")
		if _, twice := arguments[key]; twice {
			return nil, usagef("the runner argument %s is given twice; join its values with commas", key)
		} else if !ok || key == "" {
			return nil, usagef("-e takes KEY=VALUE, not %q", assignment)
		}
		arguments[key] = value
	}
	return arguments, nil
}

// splitTests splits lists of tests at their commas, but not those in a test's parameters.
func splitTests(lists []string) (names []string) {
	for _, list := range lists {
		depth, start := 0, 0
		for i, c := range list {
			switch {
			case c == '[' || c == '(':
				depth++
			case c == ']' || c == ')':
				depth--
			case c == ',' && depth == 0:
				names, start = append(names, strings.TrimSpace(list[start:i])), i+1
			}
		}
		names = append(names, strings.TrimSpace(list[start:]))
	}
	return names
}

func (a *app) runTests(ctx context.Context, appPath, testPath string, request api.TestRequest, to reportFlags) error {
	err := cmp.Or(a.checkApp(ctx, testPath), a.checkBuild(ctx, appPath))
	if err != nil {
		return err
	}
	if err := a.connect(); err != nil {
		return err
	}
	if err := a.sendBuild(ctx, appPath, &request.SuiteOptions); err != nil {
		return err
	}
	if request.TestAPK, err = a.sendApp(ctx, testPath); err != nil {
		return err
	}
	t, err := begin(ctx, a.farm.StartTests, request)
	switch {
	case err != nil:
		return err
	case !request.DryRun:
		return a.finishRun(ctx, t, to)
	}
	if t, err = a.await(ctx, t, true); err != nil {
		return err
	}
	return a.reportRun(ctx, t, to, func(t api.Task) { a.listTests(ctx, t) })
}

// listTests prints the tests of a dry run, each as --class takes it.
func (a *app) listTests(ctx context.Context, t api.Task) {
	report, err := a.farm.RunReport(ctx, t.ID)
	if err != nil || !t.OK() {
		a.showRun(ctx, t)
		return
	}
	cases := gather(report.Cases)
	for _, c := range cases {
		a.Out.Print(term.Sprintf("%s", strings.TrimSuffix(c.Class+"#"+c.Name, "#"+api.WholeClass)))
	}
	a.notef("%s; none was run", count(len(cases), "test"))
}
