package integration_test

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"html"
	"image"
	"image/png"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/simdroid/junit"
	"github.com/superfarm/superfarm/lab"
)

const failsInNotes = `package: dev.superfarm.notes
variables: {words: Shopping}
steps: [{launch: {fresh: true}}, {tap: "desc:New note"}, {type: {text: "{words}", into: "id:title"}}, {assert: Nothing, timeout: 0.3}]`

// played has ffmpeg decode an attempt's video, and returns the file and its first and last pictures.
func played(t *testing.T, f *dt.Farm, task string, a api.Attempt) (file []byte, first, last image.Image) {
	t.Helper()
	if a.Video == nil || a.Video.Type != "video/mp4" || a.NoVideo != "" {
		t.Fatalf("the video is %+v: %s", a.Video, a.NoVideo)
	}
	var video bytes.Buffer
	dt.Must(f.RunArtifact(t.Context(), task, a.Video.Path, &video))(t)
	dir := t.TempDir()
	dt.Must(0, os.WriteFile(filepath.Join(dir, "v.mp4"), video.Bytes(), 0o600))(t)
	cmd := exec.CommandContext(t.Context(), "ffmpeg", "-v", "error", "-xerror", "-i", "v.mp4", "-fps_mode", "passthrough", "-enc_time_base", "1:1000", "%04d.png")
	cmd.Dir = dir
	if said, err := cmd.CombinedOutput(); err != nil || len(said) > 0 {
		t.Fatalf("ffmpeg: %v: %s", err, said)
	}
	names := dt.Must(filepath.Glob(filepath.Join(dir, "*.png")))(t)
	decode := func(name string) image.Image {
		return dt.Must(png.Decode(bytes.NewReader(dt.Must(os.ReadFile(name))(t))))(t)
	}
	return video.Bytes(), decode(names[0]), decode(names[len(names)-1])
}

// unlike is the mean difference of two pictures' greens, from 0 to 255, over a grid.
func unlike(a, b image.Image) (sum float64) {
	const grid = 40
	green := func(m image.Image, x, y int) float64 {
		_, g, _, _ := m.At((2*x+1)*m.Bounds().Dx()/grid/2, (2*y+1)*m.Bounds().Dy()/grid/2).RGBA()
		return float64(g >> 8)
	}
	for i := range grid * grid {
		d := green(a, i%grid, i/grid) - green(b, i%grid, i/grid)
		sum += max(d, -d)
	}
	return sum / grid / grid
}

func TestAFailedFlowKeepsItsVideo(t *testing.T) {
	t.Parallel()
	lab.Program(t, "ffmpeg")
	f := dt.Start(t, "automation.video=true", "stream.scrcpy_max_size=320", "stream.max_viewers=1")
	f.Boot(2)
	f.Faults(2, "no-encoder")
	run := func(selector, text string, change func(*api.RunRequest)) (string, api.Attempt) {
		req := api.RunRequest{Selector: selector, Text: text}
		if change != nil {
			change(&req)
		}
		task := f.Ended(f.StartRun(t.Context(), req))
		return task.ID, dt.Must(f.RunReport(t.Context(), task.ID))(t).Cases[0].Attempts[0]
	}

	task, a := run("1", failsInNotes, nil)
	file, first, last := played(t, f, task, a)
	var shot, page bytes.Buffer
	dt.Must(f.RunArtifact(t.Context(), task, a.Run.Failure.Screenshot.Path, &shot))(t)
	failure := dt.Must(png.Decode(&shot))(t)
	if begins, ends := unlike(first, failure), unlike(last, failure); ends > 8 || begins < 3*ends || *a.Run.Failure.Video != *a.Video {
		t.Errorf("it begins %.1f from the failure's screenshot, and ends %.1f from it", begins, ends)
	}
	part := f.Raw("GET /api/automation/runs/"+task+"/artifacts/"+a.Video.Path, "", dt.Bearer(f.Token), "Range: bytes=4-11")
	if part.Status != http.StatusPartialContent || part.Body != "ftypisom" || part.Header.Get("Content-Type") != "video/mp4" {
		t.Errorf("a range: %+v", part)
	}
	dt.Must(f.RunHTML(t.Context(), task, &page))(t)
	for _, want := range []string{`href="./` + a.Video.Path, "data:video/mp4;base64," + base64.StdEncoding.EncodeToString(file)} {
		if !strings.Contains(html.UnescapeString(page.String()), want) {
			t.Errorf("the page lacks %.60s", want)
		}
	}

	if _, a := run("1", failsInNotes, func(r *api.RunRequest) {
		r.Variables, r.Secrets = map[string]string{"words": "hunter2"}, []string{"words"}
	}); a.Video != nil || !strings.Contains(a.NoVideo, "has a secret") {
		t.Errorf("with a secret: %v %q", a.Video, a.NoVideo)
	}
	if _, a := run("1", failsInNotes, func(r *api.RunRequest) { r.Video = new(false) }); a.Video != nil || a.NoVideo != "" {
		t.Errorf("when not asked for: %v %q", a.Video, a.NoVideo)
	}
	if _, a := run("2", failsInNotes, nil); a.Video != nil || !strings.Contains(a.NoVideo, "encoder") || a.Kind != api.FailureTest {
		t.Errorf("without an encoder: %+v", a)
	}
	if _, a := run("2", quick, nil); a.State != api.CasePassed || !slices.ContainsFunc(a.Run.Warnings, func(w string) bool { return strings.HasPrefix(w, "no video: ") }) {
		t.Errorf("a flow that passes without an encoder: %s %q", a.State, a.Run.Warnings)
	}
	videos := 0
	_ = filepath.WalkDir(f.Home.Path("automation", "runs"), func(name string, _ fs.DirEntry, _ error) error {
		videos += strings.Count(name, ".mp4")
		return nil
	})
	if videos != 1 {
		t.Errorf("%d videos were kept", videos)
	}
}

func TestAVideoFollowsATurnOfTheScreen(t *testing.T) {
	t.Parallel()
	lab.Program(t, "ffmpeg")
	f := dt.Start(t, "stream.scrcpy_max_size=320")
	f.Boot(1)
	flow := strings.Replace(gated, "home]", "{assert: Nothing, timeout: 0.1}]", 1)
	task := dt.Must(f.StartRun(t.Context(), api.RunRequest{Selector: "1", Text: flow, SuiteOptions: api.SuiteOptions{Video: new(true)}}))(t)
	atGate(t, f, task.ID, 1)
	f.Faults(1, "rotated")
	for picture, err := range f.Video(t.Context(), 1) { // which is the run's own stream
		if dt.Must(0, err)(t); picture.Info.Width > picture.Info.Height {
			break
		}
	}
	openGate(t, f, 1)
	f.Ended(task, nil)
	file, _, _ := played(t, f, task.ID, dt.Must(f.RunReport(t.Context(), task.ID))(t).Cases[0].Attempts[0])
	probe := exec.CommandContext(t.Context(), lab.Program(t, "ffprobe"), "-v", "error", "-show_entries", "frame=width,height", "-of", "default=nw=1", "-")
	probe.Stdin = bytes.NewReader(file) // a pipe, so its index must come first
	if sizes := strings.Fields(string(dt.Must(probe.Output())(t))); sizes[1] != "height=320" || sizes[len(sizes)-2] != "width=320" {
		t.Errorf("its pictures have %v", sizes)
	}
}

func TestOnlyAFailedTestKeepsAVideo(t *testing.T) {
	t.Parallel()
	lab.Program(t, "ffmpeg")
	description, _ := json.Marshal(junit.Suite{Version: 1, Classes: []junit.Class{
		{Name: "a.B", Tests: []junit.Test{{Name: "fails", Outcome: junit.Fail}, {Name: "passes"}, {Name: "crashes", Outcome: junit.Crash}}},
	}})
	build := func(o lab.APKOptions) string { return string(dt.Must(os.ReadFile(lab.APK(t, o)))(t)) }
	f := testFarm{dt.Start(t, "stream.scrcpy_max_size=320"), t, build(lab.APKOptions{}), build(lab.APKOptions{
		Package: "com.example.app.test", Runners: []string{"androidx.test.runner.AndroidJUnitRunner"}, Assets: map[string]string{"simulated-tests.json": string(description)},
	})}
	f.Boot(1)
	req := f.request(f.Client, "a.B")
	req.Video = new(true)
	task, report := f.run(req)
	if len(report.Cases) != 3 {
		t.Fatalf("%+v", report)
	}
	for _, c := range report.Cases {
		if a := c.Attempts[0]; c.Name != "passes" {
			played(t, f.Farm, task.ID, a)
		} else if a.Video != nil || a.NoVideo != "" {
			t.Errorf("%+v", a)
		}
	}
}
