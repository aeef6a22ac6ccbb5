package media_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

func TestMain(m *testing.M) { dt.Main(m) }

const (
	picture = "-f lavfi -i color=red:s=32x32,drawbox=x=16:c=blue:t=fill -frames:v 1"
	film    = "-f lavfi -i color=lime:s=32x32:d=0.5 -f lavfi -i sine=d=0.5"
)

type rig struct {
	*dt.Farm
	t *testing.T
}

func prepare(t *testing.T) rig {
	t.Parallel()
	return rig{dt.New(t, "media.camera.width=32", "media.camera.height=32", "media.camera.fps=10", "media.camera.rtmp_port=0"), t}
}

func start(t *testing.T, androids int) rig {
	f := prepare(t)
	f.Serve()
	f.Boot(androids)
	return f
}

func on(selector string) api.InputTarget { return api.InputTarget{Selector: selector} }

func (f rig) made(name, arguments string) client.Upload {
	return dt.File(name, string(dt.Must(os.ReadFile(lab.Media(f.t, name, arguments)))(f.t)))
}

func (f rig) add(name, arguments string) api.MediaFile {
	return dt.Must(f.AddMedia(f.t.Context(), f.made(name, arguments), false))(f.t)
}

func (f rig) ok(results api.Results, err error) api.Results {
	f.t.Helper()
	if err != nil || len(results.Failed) > 0 {
		f.t.Fatalf("%+v, %v", results, err)
	}
	return results
}

func (f rig) play(selector, source, sound string) api.Results {
	f.t.Helper()
	return f.ok(f.PlayCamera(f.t.Context(), api.PlayRequest{InputTarget: on(selector), Source: source, Sound: sound}))
}

func (f rig) status() api.CameraStatus { return dt.Must(f.CameraStatus(f.t.Context()))(f.t) }

func (f rig) sees(id int, colours string) {
	f.t.Helper()
	dt.Eventually(f.t, fmt.Sprintf("Android %d is fed %s", id, colours), func() bool {
		frame, err := f.CameraPreview(f.t.Context(), id)
		return err == nil && lab.Colours(f.t, frame, 2) == colours
	})
}

// loud reads a fifth of a second from an Android's microphone.
func (f rig) loud(id int) bool {
	pipe := dt.Must(os.Open(f.status().Cameras[id-1].MicPipe))(f.t)
	defer pipe.Close()
	sound := make([]byte, 19200)
	dt.Must(io.ReadFull(pipe, sound))(f.t)
	return slices.ContainsFunc(sound, func(b byte) bool { return b != 0 })
}

// encoders returns the command lines of the processes that read the farm's media files.
func (f rig) encoders() (lines []string) {
	for _, path := range dt.Must(filepath.Glob("/proc/[0-9]*/cmdline"))(f.t) {
		if line, _ := os.ReadFile(path); bytes.Contains(line, []byte(f.Home.Path("media"))) {
			lines = append(lines, string(line))
		}
	}
	return lines
}

func TestAndroidsShareAFeedThatOutlastsRestarts(t *testing.T) {
	f, ctx := prepare(t), t.Context()
	f.Spawn()
	f.Boot(3)
	if got := f.add("a film (1\u202fAM).mp4", film); got.Kind != api.MediaVideo || !got.HasSound || got.Width != 32 {
		t.Errorf("%+v", got)
	}
	f.add("code.png", picture)
	if got := f.play("1", "a film (1\u202fAM).mp4", "").Results[1].Detail; !strings.Contains(got, "no app sees it: a simulated Android") {
		t.Errorf("it claims: %s", got)
	}
	f.play("2,3", "a film (1\u202fAM).mp4", "source")
	f.play("3", "code.png", "")
	f.sees(2, "green green")
	f.sees(3, "blue red")
	if feeds := f.status().Feeds; len(feeds) != 2 || !slices.Equal(feeds[0].Androids, []int{1, 2}) || feeds[0].Starts != 1 {
		t.Errorf("%+v", feeds)
	}
	dt.Eventually(t, "one ffmpeg runs", func() bool { return len(f.encoders()) == 1 })
	f.ok(f.PlayCamera(ctx, api.PlayRequest{InputTarget: on("3"), Source: "code.png", Sound: "a film (1\u202fAM).mp4", Mirror: new(false)}))
	f.sees(3, "red blue")

	f.ok(f.Mic(ctx, api.MicRequest{InputTarget: on("3"), Mode: api.MicSolo}))
	dt.Eventually(t, "the soloist is heard", func() bool { return f.loud(3) })
	f.ok(f.Mic(ctx, api.MicRequest{InputTarget: on("1"), Mode: api.MicUnmute}))
	dt.Eventually(t, "the unmuted one is heard", func() bool { return f.loud(1) })
	if f.loud(2) {
		t.Error("a muted Android is heard")
	}

	f.Do(api.ActionRestart, "2")
	f.sees(2, "green green")
	f.Halt()
	dt.Eventually(t, "ffmpeg has died with the daemon", func() bool { return len(f.encoders()) == 0 })
	f.Serve()
	f.sees(3, "red blue")
	if got := f.status().Cameras; got[0].Muted || !got[1].Muted || got[1].Source != "a film (1\u202fAM).mp4" {
		t.Errorf("%+v", got)
	}

	dt.Must(f.AddMedia(ctx, f.made("code.png", "-f lavfi -i color=white:s=8x8 -frames:v 1"), true))(t)
	f.sees(3, "white white")
	dt.Refused(f.RemoveMedia(ctx, "code.png"))(t, api.CodeConflict, "Android 3 plays")
	pipe := f.status().Cameras[2].MicPipe
	f.Do(api.ActionDelete, "3")
	f.Boot(1)
	if got := f.status().Cameras[2]; got.ID != 3 || got.Source != "" {
		t.Errorf("a new Android inherits %+v", got)
	}
	if _, err := os.Stat(pipe); err == nil {
		t.Error("the pipe outlasts its Android")
	}
	dt.Must(f.RemoveMedia(ctx, "code.png"))(t)
	f.ok(f.StopCamera(ctx, api.CameraRequest{InputTarget: on("all")}))
	dt.Refused(f.CameraPreview(ctx, 1))(t, api.CodeNotFound, "no picture")
	if left := f.encoders(); len(left) > 0 {
		t.Errorf("%q", left)
	}
}

func TestRTMPListensWhileItPlays(t *testing.T) {
	f, ctx := start(t, 2), t.Context()
	if f.status().RTMP.Listening {
		t.Error("it listens unasked")
	}
	f.play("1", "rtmp", "")
	f.play("2", "rtmp", "none")
	key := dt.Must(f.StreamKey(ctx))(t)
	lab.StartHere(t, exec.Command(lab.Program(t, "ffmpeg"), strings.Fields(
		"-nostdin -v quiet -re -f lavfi -i color=blue:s=32x32:r=10 -f lavfi -i sine -c:v libx264 -tune zerolatency -g 3 -c:a aac -f flv "+key.URL+"/"+key.Key)...))
	f.sees(1, "blue blue")
	f.sees(2, "blue blue")
	dt.Eventually(t, "its sound is heard", func() bool { return f.loud(1) })
	if f.loud(2) {
		t.Error("sound none is heard")
	}
	shown := dt.Must(json.Marshal(f.status()))(t)

	if rotated := dt.Must(f.RotateStreamKey(ctx))(t); rotated.Key == key.Key || len(rotated.Key) != 64 {
		t.Errorf("the new key is %q", rotated.Key)
	}
	dt.Eventually(t, "the publisher is cut off", func() bool { return f.status().Cameras[0].State == api.FeedWaiting })
	f.ok(f.StopCamera(ctx, api.CameraRequest{InputTarget: on("all")}))
	if f.status().RTMP.Listening {
		t.Error("it still listens")
	}
	for _, log := range dt.Must(filepath.Glob(filepath.Join(f.Home.Logs(), "*")))(t) {
		shown = append(shown, dt.Must(os.ReadFile(log))(t)...)
	}
	if !bytes.Contains(shown, []byte("camera/key")) || bytes.Contains(shown, []byte(key.Key)) {
		t.Errorf("the status and the logs: %s", shown)
	}

	taken := dt.Listen(t, func(net.Conn) {})
	f.Set("media.camera.rtmp_port=" + (&url.URL{Host: taken}).Port())
	dt.Eventually(t, "the setting is read", func() bool { return strings.Contains(f.status().RTMP.URL, taken) })
	dt.Refused(f.PlayCamera(ctx, api.PlayRequest{InputTarget: on("1"), Source: "rtmp"}))(t, api.CodeConflict, "rtmp_port")
}

func TestRefusalsLeaveWhatWasThere(t *testing.T) {
	f, ctx := start(t, 2), t.Context()
	original := string(dt.Must(os.ReadFile(lab.Media(t, "code.png", picture)))(t))
	add := func(name, text string, replace bool) (api.MediaFile, error) {
		return f.AddMedia(ctx, dt.File(name, text), replace)
	}
	play := func(c *client.Client, source, sound string) (api.Results, error) {
		return c.PlayCamera(ctx, api.PlayRequest{InputTarget: on("1"), Source: source, Sound: sound})
	}
	dt.Must(add("code.png", original, false))(t)
	dt.Must(add("code.png", original, false))(t) // the same again
	f.play("all", "code.png", "")

	for _, name := range []string{"../config.yaml", "/x.png", ".hidden", "-i", "a%d.png", "pipe:0", "a\x1b[2J", "", "rtmp", strings.Repeat("a", 201)} {
		dt.Refused(add(name, original, true))(t, api.CodeValidation, "media file")
	}
	dt.Refused(add("code.png", original[:len(original)-1]+"x", false))(t, api.CodeConflict, "--replace")
	dt.Refused(add("code.png", original[:40], true))(t, api.CodeValidation, "damaged")
	dt.Refused(add("code.png", "#EXTM3U\n", true))(t, api.CodeValidation, "not a file of")
	broken := io.MultiReader(strings.NewReader(original+strings.Repeat("\x00", 64<<10)), iotest.ErrReader(errors.New("cancelled")))
	if _, err := f.AddMedia(ctx, client.Upload{Name: "code.png", Size: -1, Body: broken}, true); err == nil {
		t.Error("half an upload is taken")
	}
	dt.Refused(play(f.Client, "absent.mp4", ""))(t, api.CodeNotFound, "sf camera add")
	dt.Refused(play(f.Client, "../config.yaml", ""))(t, api.CodeValidation, "cannot be the name")
	dt.Refused(play(f.Client, "code.png", "code.png"))(t, api.CodeValidation, "has no sound")
	dt.Refused(f.InstallCameraHAL(ctx, api.CameraRequest{InputTarget: on("1")}))(t, api.CodeRefused, "simulated")
	if got := dt.Must(f.AttachCamera(ctx, api.CameraRequest{InputTarget: on("1")}))(t); got.Results[1].Code != api.CodeRefused {
		t.Errorf("attach: %+v", got)
	}

	_, narrow := f.As(api.ScopeOperate, "1")
	dt.Refused(play(narrow, "rtmp", ""))(t, api.CodeForbidden, "held to some")
	dt.Refused(narrow.AddMedia(ctx, dt.File("code.png", original), true))(t, api.CodeForbidden, "held to some")
	f.ok(narrow.Mic(ctx, api.MicRequest{InputTarget: on("1"), Mode: api.MicSolo}))
	if got := dt.Must(narrow.CameraStatus(ctx))(t); len(got.Cameras) != 1 || got.Cameras[0].MicPipe != "" || len(got.Feeds[0].Androids) != 1 || f.status().Cameras[1].Muted {
		t.Errorf("a narrow token sees or mutes too much: %+v", got)
	}
	if got := dt.Must(narrow.Media(ctx))(t).Files; len(got) != 1 || !slices.Equal(got[0].Playing, []int{1}) {
		t.Errorf("%+v", got)
	}

	dt.Eventually(t, "no upload is left", func() bool { return len(dt.Must(os.ReadDir(f.Home.Path("media")))(t)) == 1 })
	if kept := dt.Must(os.ReadFile(f.Home.Path("media", "code.png")))(t); string(kept) != original {
		t.Error("the file has changed")
	}
	f.sees(1, "blue red")
	lab.WriteFile(t, f.Home.Path("media"), "by hand.txt", "text")
	if got := dt.Must(f.Media(ctx))(t).Files[0]; got.Kind != "" || !strings.Contains(got.Problem, "not a file of") {
		t.Errorf("%+v", got)
	}
}
