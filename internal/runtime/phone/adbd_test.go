package phone_test

import (
	"os"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/api"
	dt "github.com/superfarm/superfarm/internal/daemon/daemontest"
	"github.com/superfarm/superfarm/internal/runtime/runtimetest"
	"github.com/superfarm/superfarm/lab"
)

func TestSuiteOnRealAdbd(t *testing.T) {
	adbd := lab.ADBD(t, lab.Mksh)
	f := dt.Start(t)
	if a := attach(t, f, adbd.Address); len(a.Warnings) != 1 || !strings.Contains(a.Warnings[0], "not Android") {
		t.Errorf("warnings: %q", a.Warnings)
	}
	runtimetest.Run(t, runtimetest.Rig{
		// Given a socket for its input, bash would read the machine's .bashrc.
		Farm: f, ShellOnly: true, Dial: "bash --norc -c 'cat </dev/tcp/127.0.0.1/%d'", FileSize: 256 << 20,
		Cut: func() {
			adbd.Stop()
			adbd.Start()
		},
	})
}

func TestIdentityAndTypingOnRealAdbd(t *testing.T) {
	// Two daemons on one kernel, which claim the same serial, as containers do.
	space := lab.NewNamespace(t)
	getprop := lab.Stub("getprop", `case $1 in sys.boot_completed) echo 1;; ro.serialno) echo same;; esac`)
	first, second := space.ADBD(t, getprop, lab.Stub("input", `shift; printf %s "$1" >>/sdcard/typed`)), space.ADBD(t, getprop)
	f := dt.Start(t)
	attach(t, f, first.Address)
	attach(t, f, second.Address)
	alias := strings.Replace(first.Address, "127.0.0.1", "localhost", 1)
	dt.Refused(f.Attach(t.Context(), api.AttachRequest{Targets: []string{alias}}))(t, api.CodeConflict, "same device as Android 1")

	const text = "it's\"quoted\"$(pwd)`id`#~&\n;*"
	if got := dt.Must(f.TypeText(t.Context(), api.TextRequest{InputTarget: api.InputTarget{Selector: "1"}, Value: text}))(t); len(got.Failed) > 0 {
		t.Fatal(got)
	}
	if got := dt.Must(os.ReadFile(first.Path("/sdcard/typed")))(t); string(got) != text {
		t.Errorf("input was given %q", got)
	}

	_, operator := f.As(api.ScopeOperate, "")
	if got := f.Ended(operator.Shell(t.Context(), dt.Command(1, "id"))).Results[1]; got.Code != api.CodeForbidden {
		t.Errorf("an operator got this adbd's root shell: %+v", got)
	}
}
