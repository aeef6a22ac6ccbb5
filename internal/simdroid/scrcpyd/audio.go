package scrcpyd

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"time"

	"github.com/superfarm/superfarm/internal/simdroid/codec"
	"github.com/superfarm/superfarm/internal/simdroid/shell"
)

const (
	// block is how many samples Android hands over at a time.
	block = 1024
	// overrun is how late a reader may be before it loses sound.
	overrun = 500 * time.Millisecond

	tonePitch, toneLevel   = 440, 8000
	clickPitch, clickLevel = 1500, 12000
	clickLength            = codec.SampleRate / 25
)

func (s *server) streamAudio(ctx context.Context, socket io.ReadWriter) (fatal bool) {
	out := stream{s, socket}
	switch {
	case s.SDK < 30:
		s.log(warning, "Audio disabled: it is not supported before Android 11")
		out.disable(false)
	case s.audioCodec == "raw":
		if out.begin(s.audioCodec) == nil {
			s.record(ctx, time.Now(), func(pcm []byte, at time.Time) error { return out.packet(codec.Packet{Data: pcm}, at) })
		}
	case !s.findEncoder("audio", s.audioCodec, s.audioEncoder):
		out.disable(true)
		return true
	default:
		if err := s.streamAAC(ctx, out); ctx.Err() == nil && !errors.Is(err, errBrokenPipe) {
			s.trace("Audio encoding error", ioException(err))
			return true
		}
	}
	return false
}

func (s *server) streamAAC(ctx context.Context, out stream) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	encoder, err := s.Media.AAC(ctx, s.audioBitRate)
	if err != nil {
		out.disable(true)
		return err
	}
	defer encoder.Close()
	began, recorded := time.Now(), make(chan struct{})
	go func() {
		defer close(recorded)
		s.record(ctx, began, func(pcm []byte, _ time.Time) error { return encoder.Write(pcm) })
	}()
	err = out.begin(s.audioCodec)
	for samples := int64(0); err == nil; samples += block {
		var packet codec.Packet
		if packet, err = encoder.Next(); err == nil {
			err = out.packet(packet, began.Add(lasting(samples)))
		}
	}
	stop()
	<-recorded
	return err
}

// lasting returns how long so many samples play.
func lasting(samples int64) time.Duration {
	return time.Duration(float64(samples) / codec.SampleRate * float64(time.Second))
}

// record passes on what the device plays, each block once it has been played,
// until ctx ends or take fails. That is a click for each tap, and the fault's tone.
func (s *server) record(ctx context.Context, began time.Time, take func(pcm []byte, at time.Time) error) {
	pcm := make([]byte, 0, block*codec.SampleSize)
	taps, click := s.UI.Taps(), 0 // the samples that are left of it
	for n := int64(0); shell.Sleep(ctx, lasting(n+block)-time.Since(began)); n += block {
		if time.Since(began)-lasting(n) > overrun {
			continue
		}
		if now := s.UI.Taps(); now != taps {
			if taps = now; s.Setting("system", "sound_effects_enabled") != "0" {
				click = clickLength
			}
		}
		tone := s.Faults().Tone
		pcm = pcm[:0]
		for i := range int64(block) {
			level := 0.0
			if tone {
				level = toneLevel * wave(tonePitch, n+i)
			}
			if click > 0 {
				level += clickLevel * wave(clickPitch, int64(click)) * float64(click) / clickLength
				click--
			}
			sample := uint16(int16(level))
			pcm = binary.LittleEndian.AppendUint16(binary.LittleEndian.AppendUint16(pcm, sample), sample)
		}
		if take(pcm, began.Add(lasting(n))) != nil {
			return
		}
	}
}

func wave(pitch float64, sample int64) float64 {
	return math.Sin(2 * math.Pi * pitch * float64(sample%codec.SampleRate) / codec.SampleRate)
}
