package engine

import (
	"bytes"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/uitree"
)

// kept is where a run's files go.
type kept map[string][]byte

func (k kept) keep(name string, data []byte) (api.Artifact, error) {
	k[name] = data
	return api.Artifact{Path: name}, nil
}

func TestScreenshots(t *testing.T) {
	files := kept{}
	report, _ := Run(t.Context(), showing(), parse(t, "steps: [screenshot, {screenshot: '../The End.png'}, fail]"), Options{Keep: files.keep})
	wantEqual(t, "files", strings.Join(slices.Sorted(maps.Keys(files)), " "), "01-screenshot.png 02-The-End.png 03-failure.png")
	wantEqual(t, "the step's", report.Steps[1].Artifacts[0].Path, "02-The-End.png")
	wantEqual(t, "the failure's", report.Failure.Screenshot.Path, "03-failure.png")
	wantEqual(t, "painted with no secret", report.Failure.Painted, false)
}

func TestASecretIsInNoEvidence(t *testing.T) {
	const secret = "Grüße77"
	for _, secrets := range [][]string{{"word"}, nil} { // without, as the control
		bubble(t, strings.Join(secrets, ""), func(t *testing.T) {
			d, files := newForm(), kept{}
			d.text[1], d.echo = secret, true
			d.log = []device.LogLine{{Tag: "App", Message: "sent " + secret}}
			f := load(t, "steps: [{call: a, with: {copy: '{word}'}}]", "steps: [{set: {var: part, value: '{copy}', regex: '^.{5}'}}, {type: {text: '{part}', into: 'id:user'}}, {tap: 'Hello {copy}'}]")
			report, err := Run(t.Context(), d, f, Options{Variables: map[string]string{"word": secret}, Secrets: secrets, Keep: files.keep})
			wantError(t, err, "not on screen")
			all, _ := json.Marshal([]any{report, err.Error()})
			wantEqual(t, "in the report", strings.Contains(strings.ToLower(string(all)), "grü"), secrets == nil)

			shot, _ := png.Decode(bytes.NewReader(files["01-failure.png"]))
			for y, hidden := range map[int]bool{50: false, 150: true, 550: true} { // a label, the field, the echo
				red, _, _, _ := shot.At(5, y).RGBA()
				wantEqual(t, "painted over", red == 0, hidden && secrets != nil)
			}
		})
	}
}

func TestKindsOfFailure(t *testing.T) {
	crash := func(pkg string) []device.LogLine {
		return []device.LogLine{{Tag: "AndroidRuntime", Message: "Process: " + pkg + ":sync, PID: 7"}, {Tag: "AndroidRuntime", Message: "java.lang.Error: boom"}}
	}
	for name, tt := range map[string]struct {
		log    []device.LogLine
		faults []error
		kind   api.FailureKind
		err    string
	}{
		"a crash":             {crash("com.app"), nil, api.FailureCrash, "com.app has crashed: java.lang.Error: boom"},
		"another app's crash": {crash("com.other"), nil, api.FailureTest, "it is not on screen; on screen"},
		"an ANR": {[]device.LogLine{{Tag: "ActivityManager", Message: "ANR in com.app"}, {Tag: "ActivityManager", Message: "Reason: no focus"}},
			nil, api.FailureANR, "com.app stopped responding: no focus"},
		"a lost device": {nil, slices.Repeat([]error{errDropped}, 999), api.FailureDevice, "connection lost"},
	} {
		bubble(t, name, func(t *testing.T) {
			d := showing()
			d.log, d.faults = tt.log, map[string][]error{"dump": tt.faults}
			report, err := play(t, d, "{tap: A}")
			wantError(t, err, tt.err)
			wantEqual(t, "kind", report.Failure.Kind, tt.kind)
			wantEqual(t, "lines of the log", len(report.Failure.Logcat), len(tt.log))
		})
	}
}

func TestASecretInOtherForms(t *testing.T) {
	v := newVeil(nil)
	v.add(` p&ss "{w}" <1.ü> `)
	for _, form := range []string{
		`p&ss "{w}" <1.ü>`, `p&ss \"{{w}}\" <1.ü>`, `p&ss \"\\{w\\}\" <1\\.ü>`, `p\u0026ss \"{w}\" \u003c1.ü\u003e`,
		`p%26ss+%22%7Bw%7D%22+%3C1.%C3%BC%3E`, `p&ss%20%22%7bw%7d%22%20%3c1.%c3%bc%3e`,
	} {
		wantEqual(t, form, v.scrub("sent="+form+";"), "sent=•••;")
	}
}

func TestASecretThatIsReformattedOrCutShort(t *testing.T) {
	long := "4111" + strings.Repeat("2", 70)
	for name, tt := range map[string]struct {
		steps, value string
		setUp        func(*form)
	}{
		"by its field": {"{type: {text: '{word}', into: 'id:user'}}, {set: {var: copy, from: 'id:user'}}, fail", "41112222", func(f *form) {
			f.filter = strings.NewReplacer("12", "1 2").Replace
		}},
		"on what covers a button": {"{tap: A}", long, func(f *form) {
			f.draw = func() []*uitree.Node {
				cover := button(long, 0)
				cover.Bounds.Max.Y = 200
				return []*uitree.Node{button("A", 0), cover}
			}
		}},
	} {
		for _, secrets := range [][]string{{"word"}, nil} {
			bubble(t, name, func(t *testing.T) {
				d := newForm()
				tt.setUp(d)
				report, _ := Run(t.Context(), d, parse(t, "variables: {word: null}\nsteps: ["+tt.steps+"]"), Options{Variables: map[string]string{"word": tt.value}, Secrets: secrets})
				all, _ := json.Marshal(report)
				wantEqual(t, "in the report", strings.Contains(string(all), "4111"), secrets == nil)
			})
		}
	}
}

// The wait never reads the screen, so the last reading is older than the screenshot.
func TestASecretIsPaintedOverWhereItIsNow(t *testing.T) {
	bubble(t, "", func(t *testing.T) {
		d, files := showing(button("A", 0)), kept{}
		d.on = func(call string) {
			if call == "front" {
				d.draw = showing(label("Hello sesame", 500)).draw
				d.covers = []uitree.Cover{{Bounds: image.Rect(0, 900, 1000, 1100), Root: view("Popup", 900, 1100, label("sesame", 900))}}
			}
		}
		f := parse(t, "variables: {password: null}\nsteps: [{wait_for: A}, {wait_for: {app: com.other}}]")
		_, err := Run(t.Context(), d, f, Options{Variables: map[string]string{"password": "sesame"}, Keep: files.keep})
		wantError(t, err, "does not hold")
		shot, _ := png.Decode(bytes.NewReader(files["01-failure.png"]))
		for y, hidden := range map[int]bool{50: false, 550: true, 950: true, 1050: false} {
			red, _, _, _ := shot.At(5, y).RGBA()
			wantEqual(t, fmt.Sprint("painted over at ", y), red == 0, hidden)
		}
	})
}

func TestAToastWithASecretHidesTheWholePicture(t *testing.T) {
	v := newVeil(nil)
	v.add("sesame")
	white, _ := showing().Screenshot(t.Context())
	for text, hidden := range map[string]bool{"Copied sesame": true, "Copied": false} {
		data, err := v.blackOut(white, &uitree.Tree{Toasts: []*uitree.Node{{Text: text}}})
		wantError(t, err, "")
		shot, _ := png.Decode(bytes.NewReader(data))
		red, _, _, _ := shot.At(5, 1800).RGBA()
		wantEqual(t, text, red == 0, hidden)
	}
}
