package feed

import (
	"bytes"
	"context"
	"encoding/binary"
	"image"
	"image/jpeg"
	"io"
	"sync"
	"time"

	"github.com/superfarm/superfarm/internal/media/ffmpeg"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

const (
	// reopenPause is how often a camera that cannot be written is tried again.
	reopenPause = time.Second
	// maxChunks is how much sound may wait. It takes the half second that ffmpeg reads ahead.
	maxChunks = 40
	// leadChunks gather before sound begins or goes on, so that one which is late leaves no gap.
	leadChunks = 6
)

// Sinks says where an Outlet writes.
type Sinks struct {
	Width, Height, FPS int
	// Camera, which may be nil, opens what takes one JPEG in each Write. Closing
	// that must end a Write that is stuck.
	Camera func() (io.WriteCloser, error)
	// Microphone opens what takes chunks of sound and never waits. It is tried until it succeeds.
	Microphone func() (io.WriteCloser, error)
	// Changed is called when a sink opens or fails.
	Changed func()
}

// Tally is what an Outlet has done.
type Tally struct {
	Frames, Written int64
	CameraOpen      bool
	CameraProblem   string
	MicOpen         bool
	MicTime         time.Duration
	MicLevel        float64
}

// Outlet is one Android's share of a Feed. Its sinks never run dry: without a
// frame they get black, and without sound silence.
type Outlet struct {
	sinks Sinks
	stop  context.CancelFunc
	wg    sync.WaitGroup
	fresh chan struct{}

	mu     sync.Mutex
	frame  []byte
	chunks [][]byte
	flows  bool // the lead has gathered
	muted  bool
	tally  Tally
}

// NewOutlet starts an Outlet, having tried its camera once.
func NewOutlet(sinks Sinks) *Outlet {
	ctx, stop := context.WithCancel(context.Background())
	o := &Outlet{sinks: sinks, stop: stop, fresh: make(chan struct{}, 1)}
	if sinks.Camera != nil {
		camera := o.openCamera()
		o.wg.Go(func() { o.keepCamera(ctx, camera) })
	}
	o.wg.Go(func() { o.keepMicrophone(ctx) })
	return o
}

// Close closes the sinks.
func (o *Outlet) Close() {
	o.stop()
	o.wg.Wait()
}

// Tally returns the counters.
func (o *Outlet) Tally() Tally {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.tally
}

// Frame returns the present frame, or nil. Do not change it.
func (o *Outlet) Frame() []byte {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.frame
}

// Mute puts silence in the place of the sound, or ends that.
func (o *Outlet) Mute(muted bool) { o.update(func() { o.muted = muted }) }

// update makes a change under o.mu, and tells of one to a sink's state.
func (o *Outlet) update(change func()) {
	o.mu.Lock()
	before := o.tally
	change()
	after := o.tally
	o.mu.Unlock()
	if before.CameraOpen != after.CameraOpen || before.CameraProblem != after.CameraProblem || before.MicOpen != after.MicOpen {
		o.sinks.Changed()
	}
}

func (o *Outlet) show(frame []byte) {
	o.update(func() {
		if o.frame = frame; frame != nil {
			o.tally.Frames++
		}
	})
	select {
	case o.fresh <- struct{}{}:
	default:
	}
}

func (o *Outlet) sound(chunk []byte) {
	o.update(func() { o.chunks = append(o.chunks[max(0, len(o.chunks)+1-maxChunks):], chunk) })
}

func (o *Outlet) hush() { o.update(func() { o.chunks = nil }) }

func (o *Outlet) openCamera() io.WriteCloser {
	camera, err := o.sinks.Camera()
	o.noteCamera(err)
	if err != nil {
		return nil
	}
	return camera
}

func (o *Outlet) noteCamera(err error) {
	o.update(func() {
		if o.tally.CameraOpen, o.tally.CameraProblem = err == nil, ""; err != nil {
			o.tally.CameraProblem = err.Error()
		}
	})
}

func (o *Outlet) keepCamera(ctx context.Context, camera io.WriteCloser) {
	for ; ; camera = o.openCamera() {
		if camera != nil {
			o.noteCamera(o.film(ctx, camera))
		}
		if pause.For(ctx, reopenPause) != nil {
			return
		}
	}
}

// film writes each new frame as it comes, and the last one again when none
// does: Android gives up on a camera that stalls.
func (o *Outlet) film(ctx context.Context, camera io.WriteCloser) error {
	shut := sync.OnceFunc(func() { camera.Close() })
	defer shut()
	defer context.AfterFunc(ctx, shut)()
	interval, dark := time.Second/time.Duration(o.sinks.FPS), black(o.sinks.Width, o.sinks.Height)
	repeat := time.NewTimer(0)
	defer repeat.Stop()
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-o.fresh:
			repeat.Reset(2 * interval) // so that a frame which is a little late is not doubled
		case <-repeat.C:
			repeat.Reset(interval)
		}
		frame := o.Frame()
		if frame == nil {
			frame = dark
		}
		if _, err := camera.Write(frame); err != nil {
			return err
		}
		o.update(func() { o.tally.Written++ })
	}
}

func black(width, height int) []byte {
	picture := image.NewYCbCr(image.Rect(0, 0, width, height), image.YCbCrSubsampleRatio420)
	for i := range picture.Cb {
		picture.Cb[i], picture.Cr[i] = 128, 128
	}
	var frame bytes.Buffer
	_ = jpeg.Encode(&frame, picture, nil) // to memory, and of a size that the settings allow
	return frame.Bytes()
}

// keepMicrophone writes a chunk for each ChunkTime of the clock.
func (o *Outlet) keepMicrophone(ctx context.Context) {
	var mic io.WriteCloser
	silence := make([]byte, ffmpeg.ChunkBytes)
	for due := time.Now(); pause.For(ctx, time.Until(due)) == nil; due = due.Add(ffmpeg.ChunkTime) {
		if time.Since(due) > time.Second { // the machine slept
			due = time.Now()
		}
		chunk, written := o.nextChunk(silence), 0
		if mic == nil {
			mic, _ = o.sinks.Microphone() // nobody listens yet
		}
		if mic != nil {
			var err error
			if written, err = mic.Write(chunk); err != nil {
				mic.Close()
				mic = nil
			}
		}
		level := peak(chunk)
		o.update(func() {
			if o.tally.MicOpen, o.tally.MicLevel = mic != nil, level; written > 0 {
				o.tally.MicTime += ffmpeg.ChunkTime
			}
		})
	}
	if mic != nil {
		mic.Close()
	}
}

func (o *Outlet) nextChunk(silence []byte) []byte {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.flows = len(o.chunks) >= leadChunks || o.flows && len(o.chunks) > 0; !o.flows {
		return silence
	}
	chunk := o.chunks[0]
	if o.chunks = o.chunks[1:]; o.muted {
		return silence
	}
	return chunk
}

func peak(chunk []byte) float64 {
	loudest := 0
	for i := 0; i < len(chunk); i += 2 {
		sample := int(int16(binary.LittleEndian.Uint16(chunk[i:])))
		loudest = max(loudest, sample, -sample)
	}
	return float64(loudest) / (1 << 15)
}
