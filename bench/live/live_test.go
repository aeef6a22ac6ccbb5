package live

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"flag"
	"fmt"
	"io"
	"iter"
	"net"
	"slices"
	"sync"
	"testing"
	"time"

	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
)

var viewers = flag.Int("viewers", 20, "how many watch the video")

// A source returns a viewer's next picture.
type source func() ([]byte, error)

// watch opens a viewer, and reads the picture with which the device opens its video.
func watch(t testing.TB, f *dt.Farm) source {
	next, stop := iter.Pull2(f.Video(t.Context(), 1))
	t.Cleanup(stop)
	picture := func() ([]byte, error) {
		chunk, err, _ := next()
		return chunk.Data, err
	}
	dt.Must(picture())(t)
	return picture
}

// direct is the control: the device writes each picture to a loopback socket of each viewer.
func direct(t testing.TB) (io.Writer, []source) {
	listener := dt.Must(net.Listen("tcp", "127.0.0.1:0"))(t)
	defer listener.Close()
	var writers []io.Writer
	var sources []source
	for range *viewers {
		near := dt.Must(net.Dial("tcp", listener.Addr().String()))(t)
		far := dt.Must(listener.Accept())(t)
		t.Cleanup(func() { near.Close(); far.Close() })
		r := bufio.NewReader(near)
		writers, sources = append(writers, far), append(sources, func() ([]byte, error) {
			var header [headerLength]byte
			if _, err := io.ReadFull(r, header[:]); err != nil {
				return nil, err
			}
			picture := make([]byte, binary.BigEndian.Uint32(header[8:]))
			_, err := io.ReadFull(r, picture)
			return picture, err
		})
	}
	return io.MultiWriter(writers...), sources
}

// load is a video with a key frame every two seconds, which is five times as often as Android's.
type load struct{ fps, megabits int }

// play returns the sorted ages of all pictures at all viewers. Each must get every one.
func (l load) play(b *testing.B, to io.Writer, sources []source, pictures int) []time.Duration {
	ages := make([]time.Duration, len(sources)*pictures)
	var watching sync.WaitGroup
	for i, next := range sources {
		watching.Go(func() {
			for n := range pictures {
				picture, err := next()
				if err != nil {
					b.Error(err)
					return
				}
				var number int
				if number, ages[i*pictures+n] = stamp(picture); number != n+1 {
					b.Errorf("a viewer got picture %d in place of %d", number, n+1)
					return
				}
			}
		})
	}
	tick := time.NewTicker(time.Second / time.Duration(l.fps))
	defer tick.Stop()
	for n := range pictures {
		size, key := l.megabits*1e6/8/l.fps, n%(2*l.fps) == 0
		if key {
			size *= 6
		}
		<-tick.C
		dt.Must(to.Write(packet(n+1, size, key)))(b)
	}
	watching.Wait()
	slices.Sort(ages)
	return ages
}

// BenchmarkFrames times a picture from just before the device writes it to when a
// viewer has read all of it. The daemon is a process of its own. Run it with -benchtime=1x.
func BenchmarkFrames(b *testing.B) {
	const seconds = 30
	for _, l := range []load{{20, 2}, {60, 8}} {
		b.Run(fmt.Sprintf("%dfps-%dMbit", l.fps, l.megabits), func(b *testing.B) {
			f := dt.New(b, fmt.Sprintf("stream.scrcpy_bitrate=%dM", l.megabits), fmt.Sprint("stream.max_viewers=", *viewers))
			f.Spawn()
			d := attach(b, f)
			var sources []source
			for range *viewers {
				sources = append(sources, watch(b, f))
			}
			through := l.play(b, <-d.video, sources, seconds*l.fps)
			to, sources := direct(b)
			control := l.play(b, to, sources, seconds*l.fps)
			for _, percent := range []int{50, 99} {
				at := func(ages []time.Duration) float64 { return ages[len(ages)*percent/100].Seconds() * 1000 }
				b.ReportMetric(at(through), fmt.Sprintf("p%d-daemon-ms", percent))
				b.ReportMetric(at(control), fmt.Sprintf("p%d-direct-ms", percent))
				b.ReportMetric(at(through)-at(control), fmt.Sprintf("p%d-added-ms", percent))
			}
			b.ReportMetric(0, "ns/op")
		})
	}
}

// The device sends a picture only when the prompt viewer has the last one, so that
// viewer would never get to the end if it waited for the other.
func TestAViewerThatStallsHoldsUpNobody(t *testing.T) {
	f := dt.Start(t)
	d := attach(t, f)
	prompt, stalled := watch(t, f), watch(t, f)
	video := <-d.video
	send := func(n int, key bool) {
		sent := packet(n, 64<<10, key)
		dt.Must(video.Write(sent))(t)
		want := sent[headerLength:]
		if key {
			want = append([]byte(parameterSets), want...)
		}
		if !bytes.Equal(dt.Must(prompt())(t), want) {
			t.Fatalf("picture %d did not come as it was sent", n)
		}
	}
	const pictures = 600 // more than may wait for one viewer
	for n := 1; n <= pictures; n++ {
		send(n, false)
	}
	if len(d.resets) > 0 {
		t.Error("the encoder was restarted for a viewer that reads nothing")
	}

	var got []int
	caughtUp := make(chan struct{})
	go func() {
		defer close(caughtUp)
		for n := 0; n <= pictures; got = append(got, n) {
			picture, err := stalled()
			if err != nil {
				return
			}
			n, _ = stamp(picture)
		}
	}()
	<-d.resets
	send(pictures+1, false)
	send(pictures+2, true)
	<-caughtUp
	// The kernel alone would have held some megabytes for it.
	if n := len(got); n == 0 || n > 10 || got[n-1] != pictures+2 {
		t.Errorf("it got the pictures %v", got)
	}
}
