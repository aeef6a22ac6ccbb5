package desktop

import (
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"os/exec"
	"strconv"
	"strings"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/live"
)

// playerProof is more bytes than a pipe and a player's first read hold. One that has taken them has found a speaker.
const playerProof = 128 << 10

var errNoPlayer = errors.New("the daemon's machine has none of pacat, ffplay and aplay; install one, such as with `apt install ffmpeg`, or listen in the panel")

// player is a program that plays what comes on its stdin.
type player struct {
	name, path string
	args       []string
	// header goes before the samples.
	header []byte
}

// findPlayer returns the first that is installed, set up for a sound.
func findPlayer(sound api.AudioInfo) (player, error) {
	rate, channels := strconv.Itoa(sound.Rate), strconv.Itoa(sound.Channels)
	buffer := max(sound.BufferMS, 1)
	for _, p := range []player{
		{name: "pacat", args: []string{"--playback", "--raw", "--format=s16le", "--rate=" + rate, "--channels=" + channels, "--latency-msec=" + strconv.Itoa(buffer)}},
		// As WAV, since its options for raw sound differ between versions.
		{name: "ffplay", header: wavHeader(sound), args: []string{
			"-nodisp", "-autoexit", "-loglevel", "error", "-probesize", "32", "-fflags", "nobuffer", "-f", "wav", "-ignore_length", "1", "-i", "pipe:0",
		}},
		{name: "aplay", args: []string{"-q", "-t", "raw", "-f", "S16_LE", "-r", rate, "-c", channels, "-B", strconv.Itoa(buffer * 1000)}},
	} {
		var err error
		if p.path, err = exec.LookPath(p.name); err == nil {
			return p, nil
		}
	}
	return player{}, errNoPlayer
}

// wavHeader begins a file of 16-bit samples that has no end.
func wavHeader(sound api.AudioInfo) []byte {
	rate, channels := uint32(sound.Rate), uint16(sound.Channels) //nolint:gosec // the farm's own constants
	le := binary.LittleEndian
	b := le.AppendUint32([]byte("RIFF"), math.MaxUint32)
	b = le.AppendUint32(append(b, "WAVEfmt "...), 16)
	b = le.AppendUint16(le.AppendUint16(b, 1), channels) // PCM
	b = le.AppendUint32(le.AppendUint32(b, rate), rate*2*uint32(channels))
	b = le.AppendUint16(le.AppendUint16(b, 2*channels), 16)
	return le.AppendUint32(append(b, "data"...), math.MaxUint32)
}

// play returns why the sound or the player ended. It calls playing once the player has taken playerProof.
func (p player) play(ctx context.Context, sound *live.Listener, playing func()) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	program := newProgram(ctx, p.path, p.args...)
	stdin, err := program.StdinPipe()
	if err == nil {
		err = program.Start()
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), program.explain(err))
	}
	fed := make(chan struct{})
	go func() {
		defer close(fed)
		defer stdin.Close()
		if err := feed(ctx, stdin, p.header, sound, playing); err != nil {
			stop(err)
		}
	}()
	_ = program.Wait() // its status says little: ffplay exits with 0 when it finds no speaker
	// The first line has the cause, and the rest follow from it.
	cause, _, _ := strings.Cut(strings.TrimSpace(string(program.said)), "\n")
	stop(api.Errorf(api.CodeCommandFailed, "%s ended: %.300q", p.name, cause))
	<-fed
	return context.Cause(ctx)
}

// feed returns the sound's error, or nil if the player stopped reading.
func feed(ctx context.Context, player io.Writer, samples []byte, sound *live.Listener, playing func()) (err error) {
	for taken := 0; err == nil; {
		if _, gone := player.Write(samples); gone != nil {
			return nil //nolint:nilerr // its own words say more
		}
		if taken = min(taken+len(samples), playerProof); taken == playerProof {
			playing()
		}
		samples, err = sound.Next(ctx)
	}
	return err
}
