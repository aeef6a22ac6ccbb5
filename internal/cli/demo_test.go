package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/superfarm/superfarm/internal/cli/term"
	"github.com/superfarm/superfarm/internal/platform/home"
)

// demoHomeUsed runs the demo with a daemon that fails at once, and returns the
// home that it was given and what the demo said.
func demoHomeUsed(t *testing.T) (used home.Dir, said string) {
	t.Helper()
	var stderr strings.Builder
	streams := IOStreams{Out: &term.Output{W: io.Discard}, Err: &term.Output{W: &stderr}}
	exit := Main(t.Context(), []string{"demo", "--port", "0"}, streams, func(_ context.Context, o ServeOptions) error {
		used = o.Home
		return errors.Join(os.WriteFile(o.Home.Database(), nil, 0o600), errors.New("no room"))
	})
	if exit != exitFailed || !strings.Contains(stderr.String(), "no room") {
		t.Fatalf("exit %d: %s", exit, &stderr)
	}
	return used, stderr.String()
}

func TestDemoNeverTouchesARealFarm(t *testing.T) {
	named := isolate(t)
	expectTemporary := func(why string) {
		t.Helper()
		used, said := demoHomeUsed(t)
		if _, err := os.Stat(string(used)); used == named || err == nil || !strings.Contains(said, why) {
			t.Errorf("used %s, which must be temporary and gone, and said %q", used, said)
		}
	}
	for _, visit := range []string{"first", "second"} {
		if used, _ := demoHomeUsed(t); used != named {
			t.Errorf("the %s demo used %s, not %s", visit, used, named)
		}
	}
	if err := os.Remove(named.Path(demoMarker)); err != nil {
		t.Fatal(err)
	}
	expectTemporary("holds a real farm")

	user := t.TempDir()
	t.Setenv("HOME", user)
	t.Setenv(home.EnvVar, "")
	expectTemporary("temporary home")
	if entries, _ := os.ReadDir(user); len(entries) > 0 {
		t.Errorf("the default home was touched: %v", entries)
	}
}
