package notify

import (
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/lab"
)

const (
	title = `--help "$(x)'`
	text  = `<a href="x">é</a> & \074b\076`
)

func TestTextIsNeverPartOfAScript(t *testing.T) {
	mac, _ := command("darwin", title, text)
	if end := slices.Index(mac, "--"); !slices.Equal(mac[end+1:], []string{title, text}) || strings.Contains(strings.Join(mac[:end], ""), "$(x)") {
		t.Errorf("got %q", mac)
	}
	if argv, env := command("windows", title, text); strings.Contains(strings.Join(argv, ""), "$(x)") || !slices.Contains(env, "SF_NOTICE_TEXT="+text) {
		t.Errorf("got %q and %q", argv, env)
	}
}

func TestSendRunsNotifySendIfThereIsADesktop(t *testing.T) {
	if runtime.GOOS != "linux" {
		lab.Missing(t, "Linux")
	}
	dir := t.TempDir()
	lab.Check(t, os.WriteFile(filepath.Join(dir, "notify-send"), []byte("#!/bin/sh\nprintf '%s\\n' \"$@\" >\"$0.got\"\n"), 0o700))
	t.Setenv("PATH", dir)
	t.Setenv("XDG_RUNTIME_DIR", dir)
	t.Setenv("DBUS_SESSION_BUS_ADDRESS", "")
	if err := Send(t.Context(), title, text); err == nil || !strings.Contains(err.Error(), "no desktop") {
		t.Errorf("with no bus: %v", err)
	}
	lab.WriteFile(t, dir, "bus", "")
	lab.Check(t, Send(t.Context(), title, text))
	got, err := os.ReadFile(filepath.Join(dir, "notify-send.got"))
	if want := "--app-name=Super Farm\n--\n" + title + "\n" + `&lt;a href="x"&gt;é&lt;/a&gt; &amp; \\074b\\076` + "\n"; string(got) != want {
		t.Errorf("got %q, %v", got, err)
	}
}
