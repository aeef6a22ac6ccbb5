package scrcpyd_test

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/png"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/image/draw"

	"github.com/superfarm/superfarm/internal/simdroid"
	"github.com/superfarm/superfarm/lab"
)

// session reads up to the key frame of the next session, and returns its H.264.
func (p *phone) session(size image.Point) []byte {
	p.Helper()
	session := p.packet(p.video)
	for session.head&sessionFlag == 0 {
		session = p.packet(p.video)
	}
	config, key := p.packet(p.video), p.packet(p.video)
	if session.size != size || session.head>>32 != 1<<31 {
		p.Fatalf("the session is %x, %v; want %v", session.head, session.size, size)
	}
	if config.head != configFlag || !bytes.HasPrefix(config.data, []byte{0, 0, 0, 1, 0x67, 66}) || !bytes.Contains(config.data, []byte{0, 0, 0, 1, 0x68}) {
		p.Fatalf("want a baseline SPS and a PPS, got %x %x", config.head, config.data)
	}
	if key.head>>61 != 1 || !bytes.HasPrefix(key.data, []byte{0, 0, 0, 1, 0x65}) {
		p.Fatalf("want a key frame, got %x %.8x", key.head, key.data)
	}
	return append(config.data, key.data...)
}

// lastPicture decodes H.264 with ffmpeg, to RGBA.
func (p *phone) lastPicture(h264 []byte, size image.Point) []byte {
	p.Helper()
	cmd := exec.CommandContext(p.ctx, lab.Program(p, "ffmpeg"), strings.Fields("-v error -xerror -f h264 -i - -f rawvideo -pix_fmt rgba -")...)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(h264), os.Stderr
	pixels, err := cmd.Output()
	p.check(err)
	return pixels[len(pixels)-4*size.X*size.Y:]
}

// unlikeness is the mean difference of a picture from a screenshot, from 0 to 255.
func (p *phone) unlikeness(pixels []byte, size image.Point) float64 {
	p.Helper()
	shot, err := png.Decode(strings.NewReader(p.sh("screencap -p")))
	p.check(err)
	want := image.NewRGBA(image.Rectangle{Max: size})
	draw.BiLinear.Scale(want, want.Rect, shot, shot.Bounds(), draw.Src, nil)
	sum := 0
	for i, b := range want.Pix {
		sum += int(max(b, pixels[i]) - min(b, pixels[i]))
	}
	return float64(sum) / float64(len(pixels))
}

func TestVideoShowsTheScreen(t *testing.T) {
	t.Parallel()
	lab.Program(t, "ffmpeg")
	for options, size := range map[string]image.Point{"": {360, 640}, "max_size=333": {186, 332}, "max_size=333 min_size_alignment=16": {176, 320}} {
		p := boot(t)
		p.start("video", options)
		p.expect(p.video, "h264")
		h264 := p.session(size)
		home := p.lastPicture(h264, size)
		if d := p.unlikeness(home, size); d > 3 {
			t.Errorf("%s: the home screen differs by %.1f", options, d)
		}
		p.sh("am start -a android.settings.SETTINGS")
		if d := p.unlikeness(home, size); d < 30 {
			t.Errorf("%s: another screen differs by only %.1f", options, d)
		}
		// Only a frame of some size can hold the change. If none shows it, the test runs out of time.
		for last, shown := uint64(0), false; !shown; {
			frame := p.packet(p.video)
			if frame.head <= last || frame.head >= keyFlag {
				t.Fatalf("a frame at %x follows one at %x", frame.head, last)
			}
			h264, last = append(h264, frame.data...), frame.head
			shown = len(frame.data) > 1500 && p.unlikeness(p.lastPicture(h264, size), size) <= 3
		}
	}
}

func TestNewSessions(t *testing.T) {
	t.Parallel()
	lab.Program(t, "ffmpeg")
	p := boot(t)
	tall, wide := image.Pt(180, 320), image.Pt(320, 180)
	p.start("video control", "max_size=320")
	p.expect(p.video, "h264")
	p.session(tall)
	p.send(17)
	p.session(tall)
	p.send(11)
	p.session(wide)

	icon := p.find(`"Settings"`).Div(2)
	p.tap(icon, tall)
	p.settle()
	p.wantIn(p.sh(dump), "launcher3")
	p.tap(icon, wide)
	p.await(dump, "com.android.settings")

	p.sh("wm user-rotation lock 3")
	p.session(wide)
	p.send(11)
	p.session(tall)
	p.sh("wm size 400x640")
	p.session(image.Pt(200, 320))
}

func TestVideoFailures(t *testing.T) {
	t.Parallel()
	lab.Program(t, "ffmpeg")
	p := boot(t)
	for options, want := range map[string]string{
		"video_codec=h265": "ERROR: Could not create default video encoder for h265\nList of video encoders:\n    --video-codec=h264",
		"video_encoder=x":  "ERROR: Video encoder 'x' for h264 not found",
		"display_id=3":     "ERROR: Display 3 not found",
		"max_size=333 ignore_video_encoder_constraints=true": "ERROR: Capture/encoding error",
	} {
		p.start("video control", options)
		_, _ = io.Copy(io.Discard, p.video) // to its end, whatever that is
		p.wantIn(<-p.ended, want)
	}
	p.SetFaults(simdroid.Faults{NoEncoder: true})
	p.start("video", "")
	if rest, _ := io.ReadAll(p.video); len(rest) > 0 {
		t.Errorf("with no encoder, the stream has %q", rest)
	}
	p.wantIn(<-p.ended, "Could not create default video encoder for h264\nList of video encoders:\n[server]")
}

func TestWithoutFFmpeg(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	p := boot(t)
	p.start("video", "")
	p.wantIn(<-p.ended, "Could not create default video encoder for h264", "ffmpeg, which is not on the PATH")
}

// encoders counts this process's children, the dead that nobody has waited for included.
func encoders() (n int) {
	lists, _ := filepath.Glob("/proc/self/task/*/children")
	for _, list := range lists {
		pids, _ := os.ReadFile(list)
		n += len(bytes.Fields(pids))
	}
	return n
}

func TestNoEncoderIsLeftBehind(t *testing.T) {
	lab.Program(t, "ffmpeg")
	for how, c := range map[string]struct {
		end  func(*phone)
		want string
	}{
		"control closes": {func(p *phone) { p.control.Close() }, "Controller stopped"},
		"video closes":   {func(p *phone) { p.video.Close(); p.sh("wm user-rotation lock 1") }, "Screen streaming stopped"},
		"kill":           {func(p *phone) { p.sh("kill -9 $(pidof app_process)") }, "[137]"},
		"fault":          {func(p *phone) { p.SetFaults(simdroid.Faults{ScrcpyDies: time.Millisecond}) }, "Killed \n[137]"},
		"power off":      {func(p *phone) { p.Close() }, ""},
	} {
		p := boot(t)
		p.start("video control", "max_size=64")
		p.expect(p.video, "h264")
		p.session(image.Pt(36, 64))
		if n := encoders(); n != 1 {
			t.Fatalf("%s: %d encoders run", how, n)
		}
		c.end(p)
		p.wantIn(<-p.ended, c.want)
		if n := encoders(); n != 0 {
			t.Fatalf("%s: %d encoders are left", how, n)
		}
	}
}

// BenchmarkChange measures from the power key to the last byte of the frame that shows the home screen.
func BenchmarkChange(b *testing.B) {
	lab.Program(b, "ffmpeg")
	for _, maxSize := range []string{"0", "480"} {
		b.Run("max_size="+maxSize, func(b *testing.B) {
			const keyPower = 26
			p := boot(b, func(c *simdroid.Config) { c.Width, c.Height, c.DPI = 720, 1280, 320 })
			p.start("video control", "max_size="+maxSize)
			p.expect(p.video, "h264")
			frames := make(chan struct{}, 100)
			p.session(map[string]image.Point{"0": {720, 1280}, "480": {270, 480}}[maxSize])
			go func() {
				for header := make([]byte, 12); ; frames <- struct{}{} {
					if _, err := io.ReadFull(p.video, header); err != nil {
						return
					}
					_, _ = io.CopyN(io.Discard, p.video, int64(binary.BigEndian.Uint32(header[8:]))) // the next read fails too
				}
			}()
			for b.Loop() {
				b.StopTimer()
				p.key(keyPower, 0)
				for still := false; !still; { // until the repeats are over
					select {
					case <-frames:
					case <-time.After(300 * time.Millisecond):
						still = true
					}
				}
				b.StartTimer()
				p.key(keyPower, 0)
				<-frames
			}
		})
	}
}
