package api

// TestRequest runs the tests of a test APK on the selected Androids.
type TestRequest struct {
	Selector string `json:"selector"`
	TestAPK  string `json:"test_apk" pattern:"^[0-9a-f]{64}$" patternDescription:"a SHA-256 in lower-case hex" doc:"The SHA-256 of the uploaded test APK. Without app, the app that it tests must be installed already."`
	Runner   string `json:"runner,omitempty" maxLength:"512" doc:"The class of the instrumentation, if the test APK declares several."`

	Args map[string]string `json:"args,omitempty" doc:"Arguments for the runner, as am instrument takes them with -e."`
	TestFilter

	Isolate      bool     `json:"isolate,omitempty" doc:"Start a new process for each test."`
	ClearData    bool     `json:"clear_data,omitempty" doc:"Delete the app's data before each test. It implies isolate."`
	Timeout      float64  `json:"timeout,omitempty" minimum:"0" maximum:"86400" doc:"Seconds that one test may take; 600 if left out."`
	NoAnimations bool     `json:"no_animations,omitempty" doc:"Turn animations off while tests run, as Gradle's animationsDisabled does."`
	Coverage     bool     `json:"coverage,omitempty" doc:"Keep the coverage data of each process."`
	Pull         []string `json:"pull,omitempty" maxItems:"10" doc:"More folders of the Android from which to keep the files that tests write."`
	DryRun       bool     `json:"dry_run,omitempty" doc:"Install the APKs and list the tests, and run none."`
	SuiteOptions
}

// WholeClass is the name of the case for a class that a runner lists without
// its tests, as it does one with @Ignore.
const WholeClass = "(class)"

// TestFilter chooses tests. A test must pass each list that is not empty.
type TestFilter struct {
	Classes        []string `json:"classes,omitempty" maxItems:"1000" doc:"Run these: full names of classes, each with #method or without."`
	NotClasses     []string `json:"not_classes,omitempty" maxItems:"1000"`
	Packages       []string `json:"packages,omitempty" maxItems:"100" doc:"Run the tests in any of these Java packages, or below."`
	NotPackages    []string `json:"not_packages,omitempty" maxItems:"100"`
	Annotations    []string `json:"annotations,omitempty" maxItems:"100" doc:"Run the tests that have all of these annotations."`
	NotAnnotations []string `json:"not_annotations,omitempty" maxItems:"100"`
	Sizes          []string `json:"sizes,omitempty" maxItems:"3" doc:"Run the tests of any of these sizes: small, medium, large."`
	NotSizes       []string `json:"not_sizes,omitempty" maxItems:"3"`
}
