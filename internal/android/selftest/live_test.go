package selftest

import (
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/android/device"
	"github.com/superfarm/superfarm/internal/android/scrcpy"
	"github.com/superfarm/superfarm/internal/simdroid"
	"github.com/superfarm/superfarm/lab"
)

// These run in real time, since the encoder is a process.
func TestLiveChecks(t *testing.T) {
	lab.Program(t, "ffmpeg")
	const ok, warn, fail, skip = api.CheckOK, api.CheckWarn, api.CheckFail, api.CheckSkip
	docs, err := os.ReadFile("../../../docs/selftest.md")
	if err != nil {
		t.Fatal(err)
	}
	jar := scrcpy.JarOf(simdroid.ScrcpyServer())
	for name, c := range map[string]struct {
		// Each check in broken has a part of its services replaced.
		broken map[string][2]string
		deny   bool
		want   [4]api.CheckStatus
	}{
		"well":      {want: [4]api.CheckStatus{ok, ok, ok, ok}},
		"no server": {broken: map[string][2]string{"scrcpy": {"app_process", "false"}}, want: [4]api.CheckStatus{warn, skip, skip, skip}},
		"in parts": {
			broken: map[string][2]string{"video": {"dumpsys display", "echo 'mBaseDisplayInfo=, real 900 x 90,'"}, "sound": {"audio_codec=raw", "audio_codec=none"}},
			deny:   true, want: [4]api.CheckStatus{ok, fail, warn, fail},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := boot(t)
			own, err := scrcpy.Start(t.Context(), p.Conn, jar, scrcpy.Options{Control: true})
			if err != nil {
				t.Fatal(err)
			}
			defer own.Close()
			ask := func(m scrcpy.Message) scrcpy.Reply {
				_ = own.Control.Send(m) // Receive then fails too
				reply, err := own.Control.Receive()
				if err != nil {
					t.Fatal(err)
				}
				return reply
			}
			ask(scrcpy.SetClipboard{Sequence: 1, Text: "the owner's"})
			before := p.timelessState()
			p.rewrite = func(check, service string) string {
				return strings.Replace(service, c.broken[check][0], c.broken[check][1], 1)
			}
			all := append(checks(), liveChecks()...)
			report := Run(t.Context(), device.New(p), Options{Reverse: p.Reverse, Scrcpy: &jar, Progress: func(done, _ int, _ string) {
				p.mu.Lock()
				defer p.mu.Unlock()
				if p.current = ""; done < len(all) {
					p.current = all[done].id
				}
				if p.fault(); c.deny && p.current == "live_input" {
					p.fault("input-denied")
				}
			}})
			for i, check := range liveChecks() {
				if got := result(report, check.id); got.Status != c.want[i] {
					t.Errorf("got %+v, want %s", got, c.want[i])
				}
				if !strings.Contains(string(docs), "`"+check.id+"`") {
					t.Errorf("docs/selftest.md lacks %s", check.id)
				}
			}
			if diff := cmp.Diff(before, p.timelessState()); diff != "" || result(report, "restore").Status != ok {
				t.Error(diff, result(report, "restore"))
			}
			if got := ask(scrcpy.GetClipboard{}).Clipboard; got != "the owner's" {
				t.Errorf("the clipboard holds %q", got)
			}
		})
	}
}
