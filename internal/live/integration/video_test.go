package integration_test

import (
	"bytes"
	"encoding/binary"
	"image/png"
	"os/exec"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/client"
	"github.com/superfarm/superfarm/internal/android/scrcpy"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/simdroid/simtest"
	"github.com/superfarm/superfarm/lab"
)

func (r rig) watch(c *client.Client, id int) stream[api.VideoInfo] {
	lab.Program(r.t, "ffmpeg")
	return open(r.t, c.Video(r.ctx, id))
}

// decodes has ffmpeg decode pictures, which must all be whole and of the size that the first is said to have.
func decodes(t *testing.T, pictures ...client.Chunk[api.VideoInfo]) {
	t.Helper()
	var video, complaints bytes.Buffer
	for _, p := range pictures {
		video.Write(p.Data)
	}
	cmd := exec.CommandContext(t.Context(), "ffmpeg", "-v", "error", "-f", "h264", "-i", "-", "-fps_mode", "passthrough", "-c:v", "png", "-f", "image2pipe", "-")
	cmd.Stdin, cmd.Stderr = &video, &complaints
	out, err := cmd.Output()
	size, _ := png.DecodeConfig(bytes.NewReader(out))
	info := pictures[0].Info
	if n := bytes.Count(out, []byte("\x89PNG")); err != nil || complaints.Len() > 0 || n != len(pictures) || size.Width != info.Width || size.Height != info.Height {
		t.Errorf("%d of %d pictures, of %dx%d for %+v: %v %s", n, len(pictures), size.Width, size.Height, info, err, &complaints)
	}
	if codec, _ := scrcpy.Codec(pictures[0].Data); codec != info.Codec {
		t.Errorf("the codec is %q, and said to be %q", codec, info.Codec)
	}
}

func TestViewersShareOneVideo(t *testing.T) {
	r := start(t, 1)
	_, reader := r.As(api.ScopeRead, "1")
	first := r.watch(r.Client, 1)
	pictures := []client.Chunk[api.VideoInfo]{first.next(), first.next(), first.next()}
	decodes(t, pictures...)
	second := r.watch(reader, 1)
	for i, want := range pictures {
		if got := second.next(); !bytes.Equal(got.Data, want.Data) {
			t.Errorf("a newcomer's picture %d is another", i)
		}
	}
	if n := r.servers(1); n != 1 {
		t.Errorf("%d servers run", n)
	}

	first.close()
	r.Faults(1, "rotated")
	turned := second.next()
	for turned.Info == pictures[0].Info {
		turned = second.next()
	}
	if turned.Info.Width != pictures[0].Info.Height {
		t.Errorf("%+v turned into %+v", pictures[0].Info, turned.Info)
	}
	decodes(t, turned, second.next())
	second.close()
	dt.Eventually(t, "the server has ended", func() bool { return r.servers(1) == 0 })
}

func TestVideoOutlivesItsServerAndAReboot(t *testing.T) {
	r := start(t, 1)
	v := r.watch(r.Client, 1)
	v.next()
	showsAgain := func(faults ...string) {
		t.Helper()
		r.Faults(1, faults...) // only a server that runs now can show the turn
		p := v.next()
		for p.Info.Width > p.Info.Height != (len(faults) > 0) {
			p = v.next()
		}
		decodes(t, p, v.next())
	}
	r.Faults(1, "scrcpy-dies=2s")
	for key := false; !key; { // only the next server sends another
		_, key = scrcpy.Codec(v.next().Data)
	}
	showsAgain("rotated")
	r.Done(r.Reboot(r.ctx, api.RebootRequest{Selection: api.Selection{Selector: "1"}, Mode: "soft"}))
	showsAgain()
	r.Faults(1, "scrcpy-dies=1ms")
	v.ends(api.CodeH264Unavailable, "`sf selftest 1`")
}

func TestVideoSaysWhyItEnds(t *testing.T) {
	r := start(t, 3, "stream.max_viewers=2")
	token, narrow := r.As(api.ScopeRead, "1")
	r.watch(narrow, 2).ends(api.CodeForbidden, "does not reach")
	r.watch(r.Client, 9).ends(api.CodeNotFound, "no Android 9")
	r.Faults(2, "no-encoder")
	r.watch(r.Client, 2).ends(api.CodeH264Unavailable, "encoder")
	r.Faults(3, "boot=1h")
	dt.Must(r.Restart(r.ctx, 3))(t)
	r.AwaitState(3, api.StateRunning)
	r.watch(r.Client, 3).ends(api.CodeScreenBooting, "booting")

	revoked, kept := r.watch(narrow, 1), r.watch(r.Client, 1)
	revoked.next()
	kept.next()
	r.watch(r.Client, 1).ends(api.CodeViewerLimit, "stream.max_viewers")
	late, latecomer := r.As(api.ScopeRead, "")
	first := r.watch(latecomer, 1) // a token's first is let in all the same
	first.next()
	r.watch(latecomer, 1).ends(api.CodeViewerLimit, "stream.max_viewers")
	dt.Must(r.RevokeToken(r.ctx, late.Name))(t)
	first.ends(api.CodeUnauthorized, "revoked")
	dt.Must(r.RevokeToken(r.ctx, token.Name))(t)
	revoked.ends(api.CodeUnauthorized, "revoked")
	r.watch(r.Client, 1).next() // in its place
	r.Do(api.ActionStop, "1")
	kept.ends(api.CodeScreenOffline, "Android 1")
	r.watch(r.Client, 1).ends(api.CodeScreenOffline, "sf start 1")
}

func TestSettingsThatLeaveNoVideo(t *testing.T) {
	r := start(t, 1)
	for _, c := range [][2]string{
		{"stream.scrcpy_extra_args=--video-encoder", "stream.scrcpy_extra_args"},
		{"stream.scrcpy_bitrate=1G", "10K to 200M"},
		{"stream.h264=off", "sf config set stream.h264 auto"},
	} {
		r.Set(c[0])
		dt.Eventually(t, c[0], func() bool {
			able := dt.Must(r.StreamCapabilities(r.ctx))(t)
			return !able.H264 && able.JPEG && strings.Contains(able.Reason, c[1])
		})
		open(t, r.Video(r.ctx, 1)).ends(api.CodeH264Unavailable, c[1])
	}
}

// pitch returns the frequency of the left channel, from how often it rises through zero.
func pitch(samples []byte) int {
	rises, before := 0, int16(0)
	for i := 0; i+4 <= len(samples); i += 4 {
		now := int16(binary.LittleEndian.Uint16(samples[i:]))
		if before < 0 && now >= 0 {
			rises++
		}
		before = now
	}
	return rises * 48000 * 4 / len(samples)
}

func TestListenersShareOneSound(t *testing.T) {
	r := start(t, 1)
	r.Faults(1, "tone")
	token, reader := r.As(api.ScopeRead, "1")
	first, second := open(t, r.Audio(r.ctx, 1)), open(t, reader.Audio(r.ctx, 1))
	if info := first.next().Info; info != (api.AudioInfo{Type: "info", Codec: "s16le", Rate: 48000, Channels: 2, BufferMS: 200}) {
		t.Errorf("%+v", info)
	}
	var samples []byte
	for len(samples) < 48000 {
		if samples = append(samples, second.next().Data...); len(samples)%4 != 0 {
			t.Fatal("a message ends within a sample")
		}
	}
	if got := pitch(samples); got < 425 || got > 455 || r.servers(1) != 1 {
		t.Errorf("%d Hz, from %d servers", got, r.servers(1))
	}
	open(t, reader.Audio(r.ctx, 2)).ends(api.CodeForbidden, "does not reach")
	dt.Must(r.RevokeToken(r.ctx, token.Name))(t)
	second.ends(api.CodeUnauthorized, "revoked")
	r.Do(api.ActionStop, "1")
	first.ends(api.CodeScreenOffline, "Android 1")
}

func TestSoundOnOlderAndroids(t *testing.T) {
	r := start(t, 0)
	for _, version := range []string{"10", "11"} {
		dt.Must(r.Create(r.ctx, api.CreateRequest{Runtime: api.RuntimeSim, Template: api.Spec{AndroidVersion: version}}))(t)
	}
	r.Do(api.ActionStart, "all")
	_, reader := r.As(api.ScopeRead, "")
	open(t, r.Audio(r.ctx, 1)).ends(api.CodeRefused, "Android 11 or later")
	open(t, reader.Audio(r.ctx, 2)).ends(api.CodeForbidden, "opens a window")
	open(t, r.Audio(r.ctx, 2)).next()
}

func TestAPhoneWithoutTheServersFile(t *testing.T) {
	r := start(t, 0)
	android, _ := simtest.Boot(t)
	dt.Must(r.Attach(r.ctx, api.AttachRequest{Targets: []string{simtest.Listen(t, android)}}))(t)
	r.AwaitState(1, api.StateBooted)
	open(t, r.Video(r.ctx, 1)).ends(api.CodeH264Unavailable, "`sf helpers fetch scrcpy`")
	open(t, r.Audio(r.ctx, 1)).ends(api.CodeRefused, "`sf helpers fetch scrcpy`")
	_, reader := r.As(api.ScopeRead, "")
	open(t, reader.Audio(r.ctx, 1)).ends(api.CodeForbidden, "silences its speaker")

	r.openNotes(1)
	x, y := r.place(1, "new_note")
	r.Sh(1, "input keyevent SLEEP")
	h := r.hand(r.Client, "1")
	h.await(1, func(n client.InputNews) bool {
		return n.Way == "commands" && strings.Contains(n.Reason, "`sf helpers fetch scrcpy`")
	})
	h.send(touch("down", 0, x, y), touch("up", 0, x, y))
	dt.Eventually(t, "it is woken and tapped", func() bool { return strings.Contains(r.Sh(1, "dumpsys activity activities"), "EditorActivity") })
}
