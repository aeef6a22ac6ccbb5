package desktop

import (
	"encoding/binary"
	"errors"
	"math"
	"os/exec"
	"strconv"

	"github.com/superfarm/superfarm/api"
)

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
