// Package codec is the simulated Android's media encoders. Each is a process of
// the host's ffmpeg, whose arguments hold nothing from the device but numbers.
package codec

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/superfarm/superfarm/internal/platform/excerpt"
)

// MaxEncoders is how many encoders one device runs at once.
const MaxEncoders = 6

// ErrBusy is returned past MaxEncoders.
var ErrBusy = fmt.Errorf("all %d encoders are in use", MaxEncoders)

// Available reports whether the host has ffmpeg.
func Available() bool {
	_, err := exec.LookPath("ffmpeg")
	return err == nil
}

// Pool is one device's encoders. The zero value is ready for use.
type Pool struct{ running atomic.Int32 }

// Packet is what an encoder puts out: its configuration, and then a frame at a time.
type Packet struct {
	Config, Key bool
	Data        []byte
}

// Encoder takes raw frames and gives packets. One goroutine may Write while
// another calls Next.
type Encoder struct {
	in   io.Writer
	out  flvReader
	stop func() string // returns what ffmpeg complained of
}

// start runs ffmpeg until ctx ends or Close. Should this process be killed, ffmpeg
// finds its input at an end and exits.
func (p *Pool) start(ctx context.Context, input, output string) (_ *Encoder, err error) {
	defer func() {
		if err != nil {
			p.running.Add(-1)
		}
	}()
	if p.running.Add(1) > MaxEncoders {
		return nil, ErrBusy
	}
	// FLV states each packet's length, so a frame is known to be whole without
	// waiting for the start of the next, as a bare H.264 stream would need.
	args := "-v error -nostdin -filter_threads 1 -probesize 32 -analyzeduration 0 -threads 1 " + input + " -i pipe:0 -threads 1 " + output +
		" -flush_packets 1 -flvflags no_metadata+no_duration_filesize -f flv pipe:1"
	cmd := exec.CommandContext(ctx, "ffmpeg", strings.Fields(args)...)
	complaint := excerpt.Head{Limit: 1024}
	cmd.Stderr = &complaint
	in, err := cmd.StdinPipe()
	if err != nil {
		return nil, err
	}
	out, err := cmd.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &Encoder{in: in, out: flvReader{r: bufio.NewReader(out)}, stop: sync.OnceValue(func() string {
		in.Close()
		_ = cmd.Process.Kill() // it may have exited
		_ = cmd.Wait()         // how it ended is in its complaint
		p.running.Add(-1)
		return excerpt.FirstLine(complaint.String())
	})}, nil
}

// Write hands over one raw frame.
func (e *Encoder) Write(frame []byte) error {
	_, err := e.in.Write(frame)
	return e.explain(err)
}

// Next waits for the next packet.
func (e *Encoder) Next() (Packet, error) {
	packet, err := e.out.next()
	return packet, e.explain(err)
}

func (e *Encoder) explain(err error) error {
	if err == nil {
		return nil
	}
	if complaint := e.stop(); complaint != "" {
		err = errors.New(complaint)
	}
	return fmt.Errorf("the host's ffmpeg has stopped: %w", err)
}

// Close ends the process, and waits for it.
func (e *Encoder) Close() { e.stop() }

// The form of raw sound: each sample is 16 bits, little-endian, left and then right.
const (
	SampleRate = 48000
	SampleSize = 4
)

// AAC starts an encoder of raw sound. It makes a packet of each 1,024 samples.
func (p *Pool) AAC(ctx context.Context, bitRate int) (*Encoder, error) {
	return p.start(ctx, fmt.Sprintf("-f s16le -ar %d -ac 2", SampleRate), fmt.Sprintf("-c:a aac -aac_coder fast -b:a %d", min(max(bitRate, 16_000), 320_000)))
}
