package feed

import (
	"context"
	"errors"
	"io"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/media/ffmpeg"
	"github.com/superfarm/superfarm/internal/media/rtmp"
	"github.com/superfarm/superfarm/lab"
)

var small = ffmpeg.Format{Width: 32, Height: 32, FPS: 25, Quality: 2}

func until(t *testing.T, what string, done func() bool) {
	t.Helper()
	for limit := time.Now().Add(time.Minute); !done(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(limit) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

// tap is an Outlet whose camera is a pipe, which is stuck unless it is read.
type tap struct {
	*Outlet
	t      *testing.T
	frames *io.PipeReader
}

func newTap(t *testing.T, f *Feed) tap {
	r, w := io.Pipe()
	o := NewOutlet(Sinks{
		Width: small.Width, Height: small.Height, FPS: small.FPS, Changed: func() {},
		Camera:     func() (io.WriteCloser, error) { return w, nil },
		Microphone: func() (io.WriteCloser, error) { return nil, io.ErrClosedPipe },
	})
	t.Cleanup(o.Close)
	f.Join(o)
	return tap{o, t, r}
}

// next returns the colour of the next frame that reaches the sink.
func (p tap) next() string {
	p.t.Helper()
	frame := make([]byte, 64<<10)
	n, err := p.frames.Read(frame)
	lab.Check(p.t, err)
	return lab.Colours(p.t, frame[:n], 1)
}

func (p tap) sees(colour string) {
	p.t.Helper()
	until(p.t, "the sink gets "+colour, func() bool { return p.next() == colour })
}

func start(t *testing.T, source Source) *Feed {
	f := Start(source, func() {})
	t.Cleanup(f.Close)
	return f
}

func fileSource(t *testing.T, name, made string) Source {
	file, err := ffmpeg.Probe(t.Context(), lab.Media(t, name, made))
	lab.Check(t, err)
	return func(context.Context, func(string)) (ffmpeg.Job, func(), error) {
		return ffmpeg.Job{Format: small, Picture: &file}, func() {}, nil
	}
}

func TestOneEncodeLoopsPastAStuckSink(t *testing.T) {
	t.Parallel()
	f := start(t, fileSource(t, "loop.mp4", "-f lavfi -i color=red:s=32x32:d=0.4,drawbox=c=blue:t=fill:enable=gte(t\\,0.2)"))
	stuck, first := newTap(t, f), newTap(t, f)
	for colour := range strings.FieldsSeq("red blue red blue") {
		first.sees(colour)
	}
	second := newTap(t, f)
	second.sees("red")
	f.Leave(first.Outlet)
	first.sees("black")
	second.sees("blue")
	if got := stuck.Tally(); got.Written != 0 || got.Frames == 0 || f.Status() != (Status{State: api.FeedPlaying, Starts: 1}) {
		t.Errorf("the stuck one has %+v of %+v", got, f.Status())
	}
}

func TestMPEGTSLoopsWithItsPicture(t *testing.T) {
	t.Parallel()
	sink := newTap(t, start(t, fileSource(t, "loop.ts", "-f lavfi -i color=red:s=32x32:d=0.6,drawbox=c=blue:t=fill:enable=gte(t\\,0.3) -c:v libx264 -muxrate 200k")))
	for colour := range strings.FieldsSeq("red blue red") {
		sink.sees(colour)
	}
}

func TestAFailureIsTriedAgainAndAStillIsRepeated(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	still := fileSource(t, "still.png", "-f lavfi -i color=red:s=32x32 -frames:v 1")
	f := start(t, func(ctx context.Context, waiting func(string)) (ffmpeg.Job, func(), error) {
		if !mended.Load() {
			return ffmpeg.Job{}, nil, errors.New("it broke")
		}
		return still(ctx, waiting)
	})
	sink := newTap(t, f)
	if <-f.Settled(); f.Status() != (Status{State: api.FeedFailed, Detail: "it broke"}) || sink.next() != "black" {
		t.Errorf("%+v", f.Status())
	}
	mended.Store(true)
	for range 10 {
		sink.sees("red")
	}
	if got := sink.Tally(); got.Frames != 1 || f.Status() != (Status{State: api.FeedPlaying, Starts: 1}) {
		t.Errorf("%+v of %+v", got, f.Status())
	}
}

func TestFFmpegPublishesToTheSinkOnlyWithTheKey(t *testing.T) {
	t.Parallel()
	server, err := rtmp.Listen(rtmp.Options{Address: "127.0.0.1:0", Key: func() (string, error) { return "right", nil }, Changed: func() {}})
	lab.Check(t, err)
	defer server.Close()
	live := func(sound *ffmpeg.File) *Feed {
		return start(t, func(ctx context.Context, waiting func(string)) (ffmpeg.Job, func(), error) {
			waiting("for a publisher")
			stream, err := server.Await(ctx, sound == nil)
			if err != nil {
				return ffmpeg.Job{}, nil, err
			}
			return ffmpeg.Job{Format: small, Sound: sound, Live: stream.Copy, LivePicture: stream.HasPicture, LiveSound: stream.HasSound && sound == nil}, stream.Close, nil
		})
	}
	tone, err := ffmpeg.Probe(t.Context(), lab.Media(t, "tone.wav", "-f lavfi -i sine=d=1"))
	lab.Check(t, err)
	f := live(nil)
	sink, dubbed := newTap(t, f), newTap(t, live(&tone))
	publisher := func(colour, more, key string) *exec.Cmd {
		return exec.Command(lab.Program(t, "ffmpeg"), strings.Fields("-nostdin -v error -re -f lavfi -i color="+colour+":s=32x32 "+more+
			" -c:v libx264 -threads 1 -rc-lookahead 0 -g 5 -f flv "+server.Status().URL+"/"+key)...)
	}

	if said, err := publisher("red", "-t 1", "wrong").CombinedOutput(); err == nil || !strings.Contains(string(said), "authentication failed") {
		t.Fatalf("with a wrong key: %v: %s", err, said)
	}
	if sink.next() != "black" || sink.Tally().Frames != 0 || f.Status().Starts != 0 {
		t.Fatalf("a wrong key gave %+v", sink.Tally())
	}

	first := lab.StartHere(t, publisher("lime", "-f lavfi -i sine -c:a aac", "right"))
	sink.sees("green")
	until(t, "its sound arrives", func() bool { return sink.Tally().MicLevel > 0.05 })
	dubbed.sees("green")
	until(t, "the file's sound arrives", func() bool { return dubbed.Tally().MicLevel > 0.05 })
	first.Kill()
	sink.sees("black")
	second := lab.StartHere(t, publisher("blue", "", "right"))
	sink.sees("blue")
	dubbed.sees("blue")
	until(t, "the sound has ended", func() bool { return sink.Tally().MicLevel == 0 })
	second.Kill()
	sink.sees("black")
	lab.StartHere(t, publisher("red", "-f lavfi -i sine -vn -c:a aac", "right"))
	until(t, "a sound without a picture plays", func() bool { return sink.Tally().MicLevel > 0.05 && f.Status().State == api.FeedPlaying })
}
