//go:build linux

package browser

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/lab"
)

const link = "http://127.0.0.1:1/#/?code=secret"

func TestLauncher(t *testing.T) {
	for _, c := range [][3]string{
		{"linux", "", "[]"},
		{"linux", "DISPLAY=:0", "[xdg-open]"},
		{"linux", "WAYLAND_DISPLAY=w", "[xdg-open]"},
		{"linux", "DISPLAY=:0;SSH_CONNECTION=x", "[]"},
		{"linux", "SSH_CONNECTION=x;BROWSER=one --new %s:two", "[one --new]"},
		{"darwin", "", "[open]"},
		{"windows", "", "[rundll32 url.dll,FileProtocolHandler]"},
		{"windows", `BROWSER=C:\b.exe`, `[C:\b.exe]`},
	} {
		env := map[string]string{}
		for setting := range strings.SplitSeq(c[1], ";") {
			name, value, _ := strings.Cut(setting, "=")
			env[name] = value
		}
		if got := fmt.Sprint(launcher(c[0], func(name string) string { return env[name] })); got != c[2] {
			t.Errorf("%v: got %s", c, got)
		}
	}
}

// visit returns the status of a page, and where it leads.
func visit(t *testing.T, address string) string {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, address, nil)
	lab.Check(t, err)
	req.Close = true
	resp, err := new(http.Transport).RoundTrip(req)
	lab.Check(t, err)
	defer resp.Body.Close()
	return fmt.Sprint(resp.StatusCode, " ", resp.Header.Get("Location"))
}

func TestTheRelayTellsItsUserOnce(t *testing.T) {
	for uid, want := range map[int]string{os.Getuid(): "403 , 303 " + link + ", 410 ", os.Getuid() + 1: "403 , 403 , 403 "} {
		r, err := newRelay(uid, func() (string, error) { return link, nil })
		lab.Check(t, err)
		if got := visit(t, r.address+"x") + ", " + visit(t, r.address) + ", " + visit(t, r.address); got != want {
			t.Errorf("for user %d: got %q, want %q", uid, got, want)
		}
		r.close()
	}
}

func TestTheBrowsersProcessHoldsNoSecret(t *testing.T) {
	dir := t.TempDir()
	program := filepath.Join(dir, "a browser")
	lab.Check(t, os.WriteFile(program, []byte("#!/bin/sh\ncd \"${0%/*}\"; echo \"$1$SUPERFARM_TOKEN\" >new; mv new given\n"), 0o700))
	t.Setenv("BROWSER", program)
	t.Setenv("SUPERFARM_TOKEN", "secret")
	opened := make(chan error, 1)
	go func() { opened <- Open(t.Context(), func() (string, error) { return link, nil }) }()
	var given []byte
	for ; len(given) == 0 && len(opened) == 0; time.Sleep(10 * time.Millisecond) {
		given, _ = os.ReadFile(filepath.Join(dir, "given"))
	}
	if strings.Contains(string(given), "secret") || visit(t, strings.TrimSpace(string(given))) != "303 "+link {
		t.Errorf("the browser was given %s", given)
	}
	lab.Check(t, <-opened)

	t.Setenv("BROWSER", "false")
	if err := Open(t.Context(), nil); err == nil || errors.Is(err, ErrNone) {
		t.Errorf("a browser that fails: %v", err)
	}
}
