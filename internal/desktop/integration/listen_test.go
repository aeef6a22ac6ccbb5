package integration_test

import (
	"bytes"
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/lab"
)

// withFFplay leaves the real ffplay as the only program, with a file for its speaker.
func withFFplay(t *testing.T) (speaker string) {
	bin := t.TempDir()
	dt.Must(0, os.Symlink(lab.Program(t, "ffplay"), filepath.Join(bin, "ffplay")))(t)
	speaker = filepath.Join(bin, "speaker.raw")
	t.Setenv("PATH", bin)
	t.Setenv("SDL_AUDIODRIVER", "disk")
	t.Setenv("SDL_DISKAUDIOFILE", speaker)
	return speaker
}

func TestListenPlaysOneAndroid(t *testing.T) {
	speaker := withFFplay(t)
	f, ctx := dt.Start(t), t.Context()
	f.Boot(2)
	f.Faults(1, "tone")
	if got := dt.Must(f.Listen(ctx, 1))(t); got != (api.Listening{ID: 1, Player: "ffplay", Available: true}) {
		t.Fatalf("%+v", got)
	}
	// 440 Hz at 48 kHz in stereo rises through zero every 436 bytes.
	dt.Eventually(t, "the tone is heard", func() bool {
		played, _ := os.ReadFile(speaker)
		steady, last := 0, 0
		samples := make([]int16, len(played)/2)
		_ = binary.Read(bytes.NewReader(played), binary.LittleEndian, samples)
		for i := 2; i < len(samples); i += 2 {
			if samples[i-2] < 0 && samples[i] >= 0 {
				if period := 2 * (i - last); period == 436 || period == 440 {
					steady++
				}
				last = i
			}
		}
		return steady > 100
	})

	token, narrow := f.As(api.ScopeOperate, "2")
	_, reader := f.As(api.ScopeRead, "")
	dt.Refused(reader.Listen(ctx, 1))(t, api.CodeForbidden, "operate")
	dt.Refused(narrow.Listen(ctx, 1))(t, api.CodeForbidden, "does not reach")
	dt.Refused(narrow.Listen(ctx, 2))(t, api.CodeBusy, "does not reach")
	if theirs, all := dt.Must(narrow.StopListening(ctx))(t), dt.Must(reader.Listening(ctx))(t); theirs.ID != 0 || all.ID != 1 {
		t.Errorf("a token for another Android saw %+v, and left %+v", theirs, all)
	}
	if got := dt.Must(f.Listen(ctx, 2))(t); got.ID != 2 {
		t.Errorf("in place of the first: %+v", got)
	}
	if got := dt.Must(narrow.StopListening(ctx))(t); got != (api.Listening{Available: true}) {
		t.Errorf("once stopped: %+v", got)
	}

	dt.Must(narrow.Listen(ctx, 2))(t)
	dt.Must(f.RevokeToken(ctx, token.Name))(t)
	dt.Eventually(t, "it ends with its token", func() bool {
		return strings.Contains(dt.Must(f.Listening(ctx))(t).Ended, "revoked")
	})
}

func TestListenSaysWhyNothingPlays(t *testing.T) {
	withFFplay(t)
	t.Setenv("SDL_AUDIODRIVER", "none")
	f, ctx := dt.Start(t), t.Context()
	f.Boot(1)
	dt.Refused(f.Listen(ctx, 1))(t, api.CodeCommandFailed, "SDL")
	if got := dt.Must(f.Listening(ctx))(t); !strings.Contains(got.Ended, "SDL") {
		t.Errorf("afterwards: %+v", got)
	}

	bin := t.TempDir()
	lab.Check(t, os.WriteFile(filepath.Join(bin, "aplay"), []byte("#!/bin/sh\n/bin/sleep 0.6; echo no card; echo so no sound; exit 1\n"), 0o700))
	t.Setenv("PATH", bin)
	dt.Refused(f.Listen(ctx, 1))(t, api.CodeCommandFailed, `aplay ended: "no card"`)

	t.Setenv("PATH", t.TempDir())
	dt.Refused(f.Listen(ctx, 1))(t, api.CodeRefused, "apt install ffmpeg")
	if got := dt.Must(f.Listening(ctx))(t); got.Available || got.Reason == "" {
		t.Errorf("%+v", got)
	}
}
