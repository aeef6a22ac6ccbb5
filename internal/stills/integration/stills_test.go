// Package integration_test tests JPEG frames through a whole daemon.
package integration_test

import (
	"bytes"
	"context"
	"image"
	"image/jpeg"
	"image/png"
	"io"
	"iter"
	"mime/multipart"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

func TestMain(m *testing.M) { dt.Main(m) }

// patiently bounds a test that is failing.
func patiently(t *testing.T) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	return ctx
}

// start returns a farm whose screens are small, and so quick to draw.
func start(t *testing.T) *dt.Farm {
	t.Helper()
	return dt.Start(t, "android.width=240", "android.height=400", "android.dpi=120", "stream.thumbnail_width=100")
}

type viewer struct {
	t     *testing.T
	next  func() (client.Frame, error, bool)
	close func()
}

func view(t *testing.T, c *client.Client, watch api.FrameWatch) viewer {
	next, stop := iter.Pull2(c.Frames(patiently(t), watch))
	t.Cleanup(stop)
	return viewer{t, next, stop}
}

// until returns the first frame that has a code, which for a picture is "".
func (v viewer) until(code api.Code) client.Frame {
	v.t.Helper()
	for {
		frame, err, _ := v.next()
		if lab.Check(v.t, err); api.CodeOf(frame.Err) == code {
			return frame
		}
	}
}

func (v viewer) endsWith(code api.Code, words string) {
	v.t.Helper()
	for {
		if frame, err, _ := v.next(); err != nil {
			dt.Refused(frame, err)(v.t, code, words)
			return
		}
	}
}

func picture(t *testing.T, data []byte) image.Image {
	t.Helper()
	return dt.Must(jpeg.Decode(bytes.NewReader(data)))(t)
}

// difference is the mean distance between two pictures' colours, from 0 to 255.
func difference(a, b image.Image) (mean float64) {
	size := a.Bounds().Size()
	for i := range size.X * size.Y {
		r1, g1, b1, _ := a.At(i%size.X, i/size.X).RGBA()
		r2, g2, b2, _ := b.At(i%size.X, i/size.X).RGBA()
		mean += float64(max(r1, r2)-min(r1, r2)+max(g1, g2)-min(g1, g2)+max(b1, b2)-min(b1, b2)) / 257
	}
	return mean / float64(3*size.X*size.Y)
}

func TestAFrameShowsWhatAScreenshotDoes(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.Boot(1)
	var before image.Image
	for _, faults := range [][]string{nil, {"screencap-warning"}} {
		f.Faults(1, faults...)
		shot := dt.Must(png.Decode(bytes.NewReader(dt.Must(f.Screenshot(t.Context(), 1))(t))))(t)
		frame := picture(t, dt.Must(f.Thumbnail(t.Context(), 1, 3840))(t))
		if frame.Bounds() != shot.Bounds() || difference(frame, shot) > 4 || before != nil && difference(frame, before) <= 4 {
			t.Errorf("with %v: a frame of %v differs by %.1f from the screenshot", faults, frame.Bounds(), difference(frame, shot))
		}
		before = shot
		f.Sh(1, "am start -W -a android.settings.SETTINGS")
	}
	screen := f.Android(1).Screen
	if got := picture(t, dt.Must(f.Thumbnail(t.Context(), 1, 0))(t)).Bounds().Size(); got.X != 100 || got.Y != (100*screen.Height+screen.Width/2)/screen.Width {
		t.Errorf("a thumbnail of %+v is %v", screen, got)
	}
	dt.Refused(f.Thumbnail(t.Context(), 1, 15))(t, api.CodeValidation, "from 16")
	f.Faults(1, "garbage")
	dt.Refused(f.Thumbnail(t.Context(), 1, 0))(t, api.CodeScreenError, "no picture")
	f.Do(api.ActionStop, "1")
	dt.Refused(f.Thumbnail(t.Context(), 1, 0))(t, api.CodeScreenOffline, "Android 1")
}

func TestAViewFollowsAnAndroidThroughItsLife(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.Sims(1, "never-boots")
	v := view(t, f.Client, api.FrameWatch{IDs: []int{1}, FPS: 8})
	v.until(api.CodeScreenOffline)
	dt.Must(f.Start(t.Context(), 1))(t)
	v.until(api.CodeScreenBooting)
	f.Faults(1)
	home := v.until("")
	f.Sh(1, "am start -W -a android.settings.SETTINGS")
	if bytes.Equal(v.until("").JPEG, home.JPEG) {
		t.Error("the same picture came twice")
	}
	f.Do(api.ActionStop, "1")
	v.until(api.CodeScreenOffline)
	f.Do(api.ActionStart, "1")
	v.until("")
	f.Do(api.ActionDelete, "1")
	v.until(api.CodeNotFound)
}

func TestAWallIsWholeThoughOneHangs(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.Boot(51)
	f.Faults(1, "hang")
	watch, missing := api.FrameWatch{Width: 64}, map[int]bool{}
	for id := 1; id <= 51; id++ {
		watch.IDs, missing[id] = append(watch.IDs, id), true
	}
	for v := view(t, f.Client, watch); len(missing) > 1; {
		frame := v.until("")
		if delete(missing, frame.ID); picture(t, frame.JPEG).Bounds().Dx() != 64 || frame.ID == 1 {
			t.Fatalf("Android %d's picture", frame.ID)
		}
	}
}

// The device's screencap notes each call, and waits while there is a file called gate.
func TestOneCaptureServesAllAndEndsWithTheLast(t *testing.T) {
	t.Parallel()
	adbd, f := lab.ADBD(t, lab.Mksh, lab.Stub("screencap", `cd /sdcard; echo >>calls; trap ': >hup; exit' HUP
while [ -e gate ]; do : >waiting; sleep 0.02; done; cat screen.png`)), dt.Start(t)
	dt.Must(f.Attach(t.Context(), api.AttachRequest{Targets: []string{adbd.Address}}))(t)
	await := func(name string) {
		dt.Eventually(t, name+" exists", func() bool {
			_, err := os.Stat(adbd.Path("/sdcard/" + name))
			return err == nil
		})
	}
	show := func(height int) {
		var out bytes.Buffer
		lab.Check(t, png.Encode(&out, image.NewGray(image.Rect(0, 0, 20, height))))
		lab.Check(t, os.WriteFile(adbd.Path("/sdcard/new"), out.Bytes(), 0o600))
		f.Sh(1, "cd /sdcard; mv new screen.png; rm -f gate")
	}
	hold := func() {
		f.Sh(1, "cd /sdcard; rm -f waiting hup; : >gate")
		await("waiting")
	}
	noCaptureBegins := func(when string) {
		before := f.Sh(1, "wc -l /sdcard/calls")
		if time.Sleep(4 * time.Second / 8); f.Sh(1, "wc -l /sdcard/calls") != before {
			t.Errorf("a capture began %s", when)
		}
	}
	show(30)
	var viewers []viewer
	for range 10 {
		viewers = append(viewers, view(t, f.Client, api.FrameWatch{IDs: []int{1}, FPS: 8}))
		viewers[len(viewers)-1].until("")
	}
	hold()
	noCaptureBegins("beside the first")

	for _, v := range viewers[:9] {
		v.close()
	}
	show(40)
	if got := picture(t, viewers[9].until("").JPEG).Bounds().Dy(); got != 40 {
		t.Errorf("the last viewer got the old picture again, of height %d", got)
	}
	hold()
	viewers[9].close()
	await("hup")
	show(50)
	noCaptureBegins("for nobody")
}

func TestWhoMayWatchAndHowMuch(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.Boot(2)
	for words, watch := range map[string]api.FrameWatch{
		"up to 256": {IDs: make([]int, 257)}, "begin at 1": {IDs: []int{0}}, "not 3841": {Width: 3841}, "fps is from": {FPS: -1},
	} {
		view(t, f.Client, watch).endsWith(api.CodeValidation, words)
	}
	made, narrow := f.As(api.ScopeRead, "2")
	owners := view(t, f.Client, api.FrameWatch{IDs: []int{1}})
	owners.until("")
	v := view(t, narrow, api.FrameWatch{IDs: []int{1, 2}})
	for range 2 {
		if frame, err, _ := v.next(); err != nil || (frame.ID == 1) != (api.CodeOf(frame.Err) == api.CodeForbidden) || (frame.ID == 2) != (frame.JPEG != nil) {
			t.Errorf("a narrow token got %v of Android %d, and %d bytes", frame.Err, frame.ID, len(frame.JPEG))
		}
	}
	f.Set("stream.max_viewers=2")
	view(t, f.Client, api.FrameWatch{}).endsWith(api.CodeViewerLimit, "stream.max_viewers")
	dt.Must(f.RevokeToken(t.Context(), made.Name))(t)
	v.endsWith(api.CodeUnauthorized, "revoked")
	view(t, f.Client, api.FrameWatch{IDs: []int{2}}).until("")

	// The owner now has every place, and another token still gets one.
	_, latecomer := f.As(api.ScopeRead, "")
	view(t, latecomer, api.FrameWatch{IDs: []int{2}}).until("")
	view(t, latecomer, api.FrameWatch{}).endsWith(api.CodeViewerLimit, "stream.max_viewers")
}

func TestAWatchReplacesTheOneBefore(t *testing.T) {
	t.Parallel()
	f, ctx := start(t), patiently(t)
	f.Boot(2)
	conn, _, err := websocket.Dial(ctx, f.URL()+"/api/frames", &websocket.DialOptions{HTTPHeader: http.Header{"Authorization": {"Bearer " + f.Token}}}) //nolint:bodyclose // Dial owns the body
	lab.Check(t, err)
	defer conn.CloseNow() //nolint:errcheck // it is over either way
	lab.Check(t, wsjson.Write(ctx, conn, map[string]string{"auth": f.Token}))
	for _, watch := range []api.FrameWatch{{IDs: []int{1}, Width: 32}, {IDs: []int{1}, Width: 48}, {IDs: []int{2}, Width: 48}, {IDs: []int{2, 1}, Width: 48}} {
		lab.Check(t, wsjson.Write(ctx, conn, watch))
		_, data, err := conn.Read(ctx)
		lab.Check(t, err)
		if id := watch.IDs[len(watch.IDs)-1]; !bytes.HasPrefix(data, []byte{0, 0, 0, byte(id)}) || picture(t, data[4:]).Bounds().Dx() != watch.Width {
			t.Errorf("after %+v came %.12q", watch, data)
		}
	}
	lab.Check(t, wsjson.Write(ctx, conn, "all"))
	if _, text, _ := conn.Read(ctx); !strings.Contains(string(text), "bad_request") {
		t.Errorf("got %.80q", text)
	}
}

func TestMotionJPEG(t *testing.T) {
	t.Parallel()
	f := start(t)
	f.Sims(1)
	const path = "/api/instances/1/stream.mjpg?width=100"
	if got := f.Raw("GET "+path, "", dt.Bearer(f.Token)); got.Status != http.StatusConflict || got.Header.Get("Content-Type") != "application/json" {
		t.Errorf("of a stopped Android: %+v", got)
	}
	f.Do(api.ActionStart, "1")
	req := dt.Must(http.NewRequestWithContext(patiently(t), http.MethodGet, f.URL()+path, nil))(t)
	req.Header.Set("Authorization", "Bearer "+f.Token)
	req.Close = true
	resp, err := new(http.Transport).RoundTrip(req)
	lab.Check(t, err)
	defer resp.Body.Close()
	parts := multipart.NewReader(resp.Body, "frame")
	first := picture(t, dt.Must(io.ReadAll(dt.Must(parts.NextPart())(t)))(t))
	f.Sh(1, "am start -W -a android.settings.SETTINGS")
	if second := picture(t, dt.Must(io.ReadAll(dt.Must(parts.NextPart())(t)))(t)); first.Bounds().Dx() != 100 || difference(first, second) == 0 {
		t.Errorf("the first picture is %v, and the second the same", first.Bounds())
	}
	f.Halt()
	dt.Must(io.ReadAll(resp.Body))(t)
}
