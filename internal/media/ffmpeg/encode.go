package ffmpeg

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/superfarm/superfarm/api"
)

// Sound is signed 16-bit little-endian samples, in one channel.
const (
	SampleRate = 48000
	ChunkTime  = 20 * time.Millisecond
	ChunkBytes = 2 * SampleRate / int(time.Second/ChunkTime)
)

// maxFrame is more than the JPEG of the largest picture.
const maxFrame = 128 << 20

// Format is what the frames are to be like.
type Format struct {
	Width, Height, FPS, Quality int
	Mirror                      bool
}

// Job says what to encode. Files loop at their own pace, but a still picture
// gives one frame.
type Job struct {
	Format
	// Picture and Sound may each be nil, and may be the same.
	Picture, Sound *File
	// Live writes FLV until its context ends. It stands in for Picture, and with LiveSound for Sound.
	Live func(context.Context, io.Writer)
	// LivePicture and LiveSound say what to take from Live.
	LivePicture, LiveSound bool
}

// Endless reports whether the job has anything that moves or sounds.
func (j Job) Endless() bool {
	return j.Live != nil || j.hasSound() || j.Picture != nil && j.Picture.Kind != api.MediaPicture
}

// hasSound is false on Windows, where a child can be given no further pipe.
func (j Job) hasSound() bool { return (j.Sound != nil || j.LiveSound) && runtime.GOOS != "windows" }

// Split takes off a sound that is not the picture's own, as a job for itself. One
// ffmpeg with two inputs holds both back when either pauses, and outlives the end of either.
func (j Job) Split() (rest Job, sound *Job) {
	own := j.Live == nil && (j.Picture == nil || j.Sound != nil && j.Sound.path == j.Picture.path)
	if own || j.Sound == nil || !j.hasSound() {
		return j, nil
	}
	sound, j.Sound = &Job{Sound: j.Sound}, nil
	return j, sound
}

func (j Job) arguments() []string {
	var input []string
	var picture, sound string
	still, first := j.Picture != nil && j.Picture.Kind == api.MediaPicture, fmt.Sprint("fps=", j.FPS)
	switch {
	case j.Live != nil:
		input = append(limits("flv", "pipe"), "-analyzeduration", "300000", "-fpsprobesize", "0", "-i", "pipe:0")
	case still: // a QR code is often black on nothing
		input, first = j.Picture.input(), "format=rgba,split[a][b];[a]lutrgb=r=255:g=255:b=255:a=255[white];[white][b]overlay=format=rgb"
	case j.hasSound():
		input = append([]string{"-re"}, j.Sound.looped()...)
	case j.Picture != nil:
		// Paced as it is read, a frame would wait in the decoder for the next, which may be seconds away.
		input, first = j.Picture.looped(), first+",realtime"
	}
	if j.Picture != nil {
		picture = fmt.Sprint("0:", j.Picture.picture)
	} else if j.LivePicture {
		picture = "0:v:0"
	}
	switch {
	case !j.hasSound():
	case j.LiveSound:
		sound = "0:a:0"
	default:
		sound = fmt.Sprint("0:", j.Sound.sound)
	}

	args := append([]string{"-nostdin"}, input...)
	if picture != "" {
		args = append([]string{"-max_pixels", strconv.Itoa(maxPixels)}, args...)
		args = append(args, "-map", picture, "-vf", j.filters(first), "-c:v", "mjpeg", "-threads", "1", "-qmin", "1", "-q:v", strconv.Itoa(j.Quality))
		if still {
			args = append(args, "-frames:v", "1")
		}
		args = append(args, "-flush_packets", "1", "-f", "mpjpeg", "pipe:1")
	}
	if sound != "" {
		args = append(args, "-map", sound, "-ac", "1", "-ar", strconv.Itoa(SampleRate), "-flush_packets", "1", "-f", "s16le", "pipe:3")
	}
	return args
}

// filters fit the whole picture in the frame, with its shape kept, between black bars.
func (f Format) filters(first string) string {
	steps := []string{first, fmt.Sprintf("scale='max(2,2*trunc(min(%[1]d,%[2]d*dar)/2))':'max(2,2*trunc(min(%[2]d,%[1]d/dar)/2))'", f.Width, f.Height), "format=yuvj420p"}
	if f.Mirror {
		steps = append(steps, "hflip")
	}
	return strings.Join(append(steps, fmt.Sprintf("pad=%d:%d:(ow-iw)/2:(oh-ih)/2,setsar=1", f.Width, f.Height)), ",")
}

// Encode runs one ffmpeg, for a job that has been Split, until it or ctx ends. It hands
// each JPEG to frame, and each ChunkBytes of sound to chunk, which may keep them.
func Encode(ctx context.Context, j Job, frame, chunk func([]byte)) error {
	if err := Check(); err != nil {
		return err
	}
	var helpers sync.WaitGroup
	defer helpers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	p := command(ctx, "ffmpeg", j.arguments()...)
	if j.hasSound() {
		sound, theirs, err := os.Pipe()
		if err != nil {
			return err
		}
		defer theirs.Close()
		p.ExtraFiles = []*os.File{theirs}
		helpers.Go(func() {
			defer sound.Close()
			readChunks(sound, chunk)
		})
	}
	if j.Live != nil {
		theirs, live, err := os.Pipe()
		if err != nil {
			return err
		}
		defer theirs.Close()
		p.Stdin = theirs
		helpers.Go(func() {
			defer live.Close()
			j.Live(ctx, live)
		})
	}
	frames, err := p.StdoutPipe()
	if err != nil {
		return err
	}
	var garbled error
	err = p.run(func() {
		if garbled = readFrames(frames, frame); garbled != nil {
			cancel()
		}
	})
	if err = cmp.Or(garbled, err); err != nil {
		return fmt.Errorf("ffmpeg failed: %w", err)
	}
	return nil
}

func readChunks(r io.Reader, take func([]byte)) {
	for {
		chunk := make([]byte, ChunkBytes)
		if _, err := io.ReadFull(r, chunk); err != nil {
			return
		}
		take(chunk)
	}
}

var errGarbled = errors.New("its output is not a series of JPEG frames")

// readFrames reads MIME parts by their stated lengths: waiting for the next
// boundary would hold each frame back. Where r ends, the exit status says why.
func readFrames(r io.Reader, take func([]byte)) error {
	parts, length := bufio.NewReader(r), 0
	for {
		line, err := parts.ReadSlice('\n')
		if errors.Is(err, bufio.ErrBufferFull) {
			return errGarbled
		}
		if err != nil {
			return nil //nolint:nilerr // see above
		}
		switch name, value, _ := strings.Cut(strings.TrimSpace(string(line)), ": "); {
		case strings.EqualFold(name, "Content-Length"):
			if length, err = strconv.Atoi(value); err != nil || length < 1 || length > maxFrame {
				return errGarbled
			}
		case name == "" && length > 0:
			frame := make([]byte, length)
			if n, _ := io.ReadFull(parts, frame); n == length {
				take(frame)
			}
			length = 0
		}
	}
}
