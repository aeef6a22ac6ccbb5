// Package junit stands in for AndroidJUnitRunner. The simulator runs no app's
// code, so a test APK describes its tests, and how each ends, in an asset. What
// is reported of them follows the runner's source in android/android-test.
package junit

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/superfarm/superfarm/internal/platform/textfile"
)

// Asset is where in a test APK its Suite is, as JSON.
const Asset = "assets/simulated-tests.json"

const maxAsset = 1 << 20

// Suite describes the tests of an APK.
type Suite struct {
	Version int `json:"version"` // 1
	// Startup is what becomes of the app before the runner begins.
	Startup Outcome `json:"startup,omitempty"`
	// Coverage says that the app was built with JaCoCo.
	Coverage bool    `json:"coverage,omitempty"`
	Classes  []Class `json:"classes"`
}

// Class is a class of tests.
type Class struct {
	Name        string   `json:"name"`
	Annotations []string `json:"annotations,omitempty"`
	// Before and After are what @BeforeClass and @AfterClass do. Ignore is @Ignore on the class.
	Before Outcome `json:"before,omitempty"`
	After  Outcome `json:"after,omitempty"`
	Tests  []Test  `json:"tests"`
}

// Test is a method, with its parameters in brackets if it has any.
type Test struct {
	// Name may hold {pid}, for a parameter whose name differs in each process.
	Name        string   `json:"name"`
	Annotations []string `json:"annotations,omitempty"`
	MinSDK      int      `json:"min_sdk,omitempty"` // as @SdkSuppress has it
	Outcome     Outcome  `json:"outcome,omitempty"`
	Message     string   `json:"message,omitempty"`
	Millis      int      `json:"ms,omitempty"`
	// Needs are the runner's arguments without which it fails.
	Needs map[string]string `json:"needs,omitempty"`
	// Automates says that it takes UiAutomation, which only one client may hold.
	Automates bool `json:"automates,omitempty"`
	// Files are written into additionalTestOutputDir, or at a whole path. One
	// that ends in .png is a screenshot.
	Files []string `json:"files,omitempty"`
}

// Outcome is how some code ends. The zero value is to pass.
type Outcome string

// The outcomes.
const (
	Pass        Outcome = "pass"
	Fail        Outcome = "fail"
	FailFirst   Outcome = "fail-first" // until the app's data says that it has run before
	Ignore      Outcome = "ignore"
	Assumption  Outcome = "assumption"
	Crash       Outcome = "crash"
	NativeCrash Outcome = "native-crash"
	ANR         Outcome = "anr"
	Hang        Outcome = "hang"
)

// UnmarshalText refuses a word that would otherwise pass.
func (o *Outcome) UnmarshalText(text []byte) error {
	known := []Outcome{Pass, Fail, FailFirst, Ignore, Assumption, Crash, NativeCrash, ANR, Hang}
	if *o = Outcome(text); !slices.Contains(known, *o) {
		return fmt.Errorf("there is no outcome %.40q; there are %v", text, known)
	}
	return nil
}

// Open reads the description in a test APK.
func Open(apk io.ReaderAt, size int64) (*Suite, error) {
	archive, err := zip.NewReader(apk, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) {
		return nil, err
	}
	f, err := archive.Open(Asset)
	if err != nil {
		return nil, errors.New("this Android is simulated, and cannot run the code of an APK; run the tests on a real one")
	}
	defer f.Close()
	data, err := textfile.Read(f, Asset, maxAsset)
	if err != nil {
		return nil, err
	}
	var s Suite
	decoder := json.NewDecoder(bytes.NewReader(textfile.Decode(data)))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&s); err != nil {
		return nil, fmt.Errorf("%s: %w", Asset, err)
	}
	if s.Version != 1 {
		return nil, fmt.Errorf(`%s needs "version": 1`, Asset)
	}
	return &s, nil
}
