// Package instrument_test replays real outputs of `am instrument -r` to a whole
// farm, over ADB, and checks the JUnit XML that the farm then serves.
package instrument_test

import (
	"bytes"
	"context"
	"encoding/xml"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/adb"
	"github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
	"github.com/superfarm/superfarm/lab"
)

func TestMain(m *testing.M) { daemontest.Main(m) }

// verdicts says what each capture holds. It is model-labelled, from reading the
// captures and not from the parser's answers. There is a letter for each test,
// in the order in which the capture first names them:
//
//	. passed   F failed   s skipped   C crashed   D was cut off with its Android
//
// A capture without tests is R: an error of the whole run.
var verdicts = map[string]string{
	"-adam--1":  "Fsss" + "FFF.F.F.F" + "....." + ".........." + "......." + "F", // no summary, after a test that had failed
	"-adam--2":  "F",
	"-adam--3":  "....F.FFD",
	"-adam--4":  "F.",
	"-adam--5":  ".......", // the first test's start is missing
	"-adam--6":  "........C",
	"-adam--7":  ".", // with a status of the test's own
	"-adam--8":  "..........",
	"-adam--9":  "s",  // a whole class
	"-adam--10": "R",  // the runner crashed as it started
	"-flank--1": "Fs", // these three hold the same tests run several times
	"-flank--2": ".s",
	"-flank--3": ".s",

	"assumption--composer--1": "s",
	"crash--avito--1":         "C",
	"crash--avito--2":         "R",
	"crash--composer--1":      "C",
	"cutoff--avito--1":        "D",
	"cutoff--avito--2":        "R",
	"extra--avito--1":         "F", // begun six times and never ended, then "OK (0 tests)"
	"failed--avito--1":        "F", // the failure names no test
	"failed--composer--1":     "F...",
	"ignored--composer--1":    ".s",
	"norunner--composer--1":   "R",
	"unordered--composer--1":  "...",
	"zero--composer--1":       "R",
}

// listing returns what the runner would have listed before a capture, and those
// tests. A capture without tests stands for its own listing.
func listing(capture []byte) (output []byte, tests [][2]string) {
	field := func(bundle, key string) string {
		if m := regexp.MustCompile(`(?m)^INSTRUMENTATION_STATUS: ` + key + `=(.*)$`).FindStringSubmatch(bundle); m != nil {
			return m[1]
		}
		return ""
	}
	bundles := strings.Split(string(capture), "INSTRUMENTATION_STATUS_CODE")
	for _, bundle := range bundles[:len(bundles)-1] {
		if test := [2]string{field(bundle, "class"), field(bundle, "test")}; test[0] != "" && !slices.Contains(tests, test) {
			tests = append(tests, test)
			for _, code := range []int{1, 0} {
				output = fmt.Appendf(output, "INSTRUMENTATION_STATUS: class=%s\nINSTRUMENTATION_STATUS: test=%s\nINSTRUMENTATION_STATUS_CODE: %d\n", test[0], test[1], code)
			}
		}
	}
	if tests == nil {
		return capture, nil
	}
	return append(output, "INSTRUMENTATION_CODE: -1\n"...), tests
}

// replayer serves a simulated Android whose `am instrument` prints a capture.
func replayer(t *testing.T, capture *atomic.Pointer[[]byte]) (address string) {
	_, android := simtest.Boot(t)
	handle := func(ctx context.Context, service string) (func(context.Context, adb.Stream), error) {
		if !strings.Contains(service, ":am instrument ") {
			upstream, err := android.Open(ctx, service)
			return func(_ context.Context, s adb.Stream) { adb.Splice(s, upstream) }, err
		}
		output := *capture.Load()
		if strings.Contains(service, "-e log true") {
			output, _ = listing(output)
		}
		return func(_ context.Context, s adb.Stream) {
			for chunk := range slices.Chunk(output, 509) { // which cuts lines and characters
				_ = adb.WriteShellPacket(s, adb.ShellStdout, chunk)
			}
			_ = adb.WriteShellPacket(s, adb.ShellExit, []byte{0})
		}, nil
	}
	return daemontest.Listen(t, func(conn net.Conn) {
		if host, err := adb.Accept(t.Context(), conn, adb.DeviceSide{Banner: adb.Banner{Features: android.Features()}}); err == nil {
			_ = host.Serve(t.Context(), handle)
		}
	})
}

type outcome struct {
	Type string `xml:"type,attr"`
	Text string `xml:",chardata"`
}

type junit struct {
	Tests    int `xml:"tests,attr"`
	Failures int `xml:"failures,attr"`
	Errors   int `xml:"errors,attr"`
	Cases    []struct {
		Class   string   `xml:"classname,attr"`
		Name    string   `xml:"name,attr"`
		Failure *outcome `xml:"failure"`
		Error   *outcome `xml:"error"`
		Skipped *outcome `xml:"skipped"`
	} `xml:"testsuite>testcase"`
}

// letters writes a report as verdicts has it.
func (j junit) letters(t *testing.T, tests [][2]string) string {
	got := []byte(strings.Repeat("?", len(tests)))
	for _, c := range j.Cases {
		letter := "."
		switch {
		case c.Failure != nil:
			letter = "F"
		case c.Error != nil:
			letter = map[string]string{"crash": "C", "device": "D", "run": "R"}[c.Error.Type] + "?"
		case c.Skipped != nil:
			letter = "s"
		}
		if why := slices.DeleteFunc([]*outcome{c.Failure, c.Error}, func(o *outcome) bool { return o == nil }); len(why) > 0 && len(why[0].Text) < 20 {
			t.Errorf("%s failed with only %q to say why", c.Name, why[0].Text)
		}
		if i := slices.Index(tests, [2]string{c.Class, strings.Replace(c.Name, "(class)", "null", 1)}); i >= 0 {
			got[i] = letter[0]
		} else {
			got = append(got, letter[0])
		}
	}
	return string(got)
}

func TestRealOutputsGiveTheRightJUnit(t *testing.T) {
	files := lab.CorpusFiles(t, "shell/am-instrument-*")
	if len(files) != len(verdicts) {
		t.Fatalf("there are %d captures, and %d labels", len(files), len(verdicts))
	}
	var capture atomic.Pointer[[]byte]
	f := daemontest.Start(t)
	attached := daemontest.Must(f.Attach(t.Context(), api.AttachRequest{Targets: []string{replayer(t, &capture)}}))(t)
	f.AwaitState(attached.Instances[0].ID, api.StateBooted)
	apk := daemontest.Must(os.ReadFile(lab.APK(t, lab.APKOptions{Runners: []string{"androidx.test.runner.AndroidJUnitRunner"}})))(t)
	upload := daemontest.Must(f.UploadForRuns(t.Context(), daemontest.File("test.apk", string(apk))))(t)

	for _, file := range files {
		name := strings.TrimSuffix(strings.TrimPrefix(filepath.Base(file), "am-instrument-r-"), ".txt")
		t.Run(name, func(t *testing.T) {
			defer f.Use(t)()
			output, want := daemontest.Must(os.ReadFile(file))(t), verdicts[name]
			capture.Store(&output)
			// Unsharded, a test whose Android broke is not handed on.
			task := f.Ended(f.StartTests(t.Context(), api.TestRequest{Selector: "all", TestAPK: upload.SHA256, SuiteOptions: api.SuiteOptions{Shard: new(false)}}))
			var text bytes.Buffer
			daemontest.Must(f.RunJUnit(t.Context(), task.ID, &text))(t)
			var report junit
			if err := xml.Unmarshal(text.Bytes(), &report); err != nil {
				t.Fatal(err)
			}
			_, tests := listing(output)
			failures := strings.Count(want, "F")
			errors := strings.Count(want, "C") + strings.Count(want, "D") + strings.Count(want, "R")
			if got := report.letters(t, tests); got != want || report.Tests != len(want) || report.Failures != failures || report.Errors != errors {
				t.Errorf("got %s, want %s\n%s", got, want, &text)
			}
			if task.OK() != (failures+errors == 0) {
				t.Errorf("the task's results are %+v", task.Results)
			}
		})
	}
}
