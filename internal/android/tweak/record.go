package tweak

import (
	"bytes"
	"context"
	"crypto/rand"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/platform/pause"
)

const (
	// bitRate makes about 7 MiB a minute at most, in which text can be read.
	bitRate  = "1000000"
	maxVideo = 128 << 20
	// unlimitedFrom is the first SDK whose screenrecord can go past 3 minutes.
	unlimitedFrom = 34
	// firstPicture is how long a start waits for one: a screen that is off may give none.
	firstPicture = 10 * time.Second
	recorderPoll = 50 * time.Millisecond
)

// Recording is a run of screenrecord. It must be closed.
type Recording struct {
	device *device.Device
	file   string
	cancel context.CancelFunc
	done   chan struct{}
	out    device.Output // once done
	err    error
}

// CanRecord says why an Android cannot record its screen, or returns nil.
func CanRecord(ctx context.Context, d *device.Device) error {
	_, err := run(ctx, d, "look for screenrecord", "sh", "-c", "command -v screenrecord")
	if api.CodeOf(err) == api.CodeCommandFailed {
		return api.Errorf(api.CodeRefused, "this Android has no screenrecord program; use screenshots instead")
	}
	return err
}

// Record starts recording the screen, and returns once that has begun. The
// recording ends with ctx and, before Android 14, after 3 minutes.
func Record(ctx context.Context, d *device.Device) (*Recording, error) {
	probe, err := d.Probe(ctx)
	if err == nil {
		err = CanRecord(ctx, d)
	}
	if err != nil {
		return nil, err
	}
	r := &Recording{device: d, file: device.TempDir + "/sf-video-" + rand.Text() + ".mp4", done: make(chan struct{})}
	argv := []string{"sh", "-c", `echo $$ > "$0.pid" && exec screenrecord "$@" "$0"`, r.file, "--bit-rate", bitRate}
	if probe.SDK >= unlimitedFrom {
		argv = append(argv, "--time-limit", "0")
	}
	ctx, r.cancel = context.WithCancel(ctx)
	go func() {
		defer close(r.done)
		r.out, r.err = d.Run(ctx, device.Command{Argv: argv, Limit: 4096})
	}()
	if err := r.awaitStart(ctx); err != nil {
		r.Close(ctx)
		return nil, err
	}
	return r, nil
}

// awaitStart waits for the file's first bytes. screenrecord makes the file before
// it sets up its encoder, which may fail, and writes to it once it has a picture.
func (r *Recording) awaitStart(ctx context.Context) error {
	ctx, cancel := context.WithTimeoutCause(ctx, callTimeout, api.Errorf(api.CodeCommandFailed, "screenrecord did not begin within %s", callTimeout))
	defer cancel()
	for began := time.Now(); !r.Ended(); {
		switch info, err := r.device.Stat(ctx, r.file); {
		case api.CodeOf(err) == api.CodeNotFound:
		case err != nil, info.Size > 0, time.Since(began) > firstPicture:
			return err
		}
		if err := pause.For(ctx, recorderPoll); err != nil {
			return err
		}
	}
	return r.verdict()
}

// Ended reports whether screenrecord is no longer running.
func (r *Recording) Ended() bool {
	select {
	case <-r.done:
		return true
	default:
		return false
	}
}

func (r *Recording) verdict() error {
	if r.err == nil && r.out.ExitCode != 0 {
		return failed("record the screen", string(r.out.Stderr)+string(r.out.Stdout))
	}
	return r.err
}

// Stop ends the recording, and returns it as an MP4.
func (r *Recording) Stop(ctx context.Context) ([]byte, error) {
	const what = "end the recording"
	ctx, cancel := context.WithTimeoutCause(ctx, 2*callTimeout, api.Errorf(api.CodeCommandFailed, "could not %s within %s", what, 2*callTimeout))
	defer cancel()
	if !r.Ended() {
		// Only after an interrupt does it write the index, without which no player opens the file.
		if _, err := run(ctx, r.device, what, "sh", "-c", `kill -INT "$(cat "$0.pid")"; true`, r.file); err != nil {
			return nil, err
		}
	}
	select {
	case <-r.done:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if err := r.verdict(); err != nil {
		return nil, err
	}
	var video capped
	_, err := r.device.Pull(ctx, r.file, &video)
	return video.kept.Bytes(), err
}

// Close removes the recording from the Android, as far as that can be reached.
func (r *Recording) Close(ctx context.Context) {
	r.cancel()
	<-r.done
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 5*time.Second)
	defer cancel()
	_, _ = run(ctx, r.device, "remove the recording", "rm", "-f", r.file, r.file+".pid")
}

// capped refuses more than maxVideo bytes.
type capped struct{ kept bytes.Buffer }

func (c *capped) Write(p []byte) (int, error) {
	if c.kept.Len()+len(p) > maxVideo {
		return 0, api.Errorf(api.CodeCommandFailed, "the recording is too large: the limit is %s; record less of the flow", humanize.IBytes(maxVideo))
	}
	return c.kept.Write(p)
}
