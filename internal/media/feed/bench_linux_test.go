package feed

import (
	"context"
	"fmt"
	"io"
	"syscall"
	"testing"
	"time"

	"github.com/superfarm/superfarm/internal/media/ffmpeg"
	"github.com/superfarm/superfarm/lab"
)

type discard struct{ io.Writer }

func (discard) Close() error { return nil }

func processorTime(b *testing.B, who int) time.Duration {
	var usage syscall.Rusage
	lab.Check(b, syscall.Getrusage(who, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkSharedFeed plays 720p with sound at the default settings, into sinks that cost nothing.
func BenchmarkSharedFeed(b *testing.B) {
	file, err := ffmpeg.Probe(b.Context(), lab.Media(b, "film.mp4", "-f lavfi -i testsrc2=s=1280x720:r=30:d=3 -f lavfi -i sine=d=3 -preset veryfast"))
	lab.Check(b, err)
	format := ffmpeg.Format{Width: 640, Height: 360, FPS: 20, Quality: 5, Mirror: true}
	open := func() (io.WriteCloser, error) { return discard{io.Discard}, nil }
	for _, androids := range []int{1, 32} {
		b.Run(fmt.Sprint(androids), func(b *testing.B) {
			f := Start(func(context.Context, func(string)) (ffmpeg.Job, func(), error) {
				return ffmpeg.Job{Format: format, Picture: &file, Sound: &file}, func() {}, nil
			}, func() {})
			var last *Outlet
			for range androids {
				last = NewOutlet(Sinks{Width: format.Width, Height: format.Height, FPS: format.FPS, Camera: open, Microphone: open, Changed: func() {}})
				defer last.Close()
				f.Join(last)
			}
			<-f.Settled()
			ours, its, frames := processorTime(b, syscall.RUSAGE_SELF), processorTime(b, syscall.RUSAGE_CHILDREN), last.Tally().Frames
			for b.Loop() {
				time.Sleep(time.Second)
			}
			f.Close()
			seconds := b.Elapsed().Seconds()
			b.ReportMetric(100*(processorTime(b, syscall.RUSAGE_SELF)-ours).Seconds()/seconds, "daemon-%core")
			b.ReportMetric(100*(processorTime(b, syscall.RUSAGE_CHILDREN)-its).Seconds()/seconds, "ffmpeg-%core")
			b.ReportMetric(float64(last.Tally().Frames-frames)/seconds, "frames/s")
		})
	}
}
