package ingress

import (
	"context"
	"io"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/superfarm/superfarm/api"
	"github.com/superfarm/superfarm/internal/platform/confine"
	"github.com/superfarm/superfarm/lab"
)

// TestMain is also the child, with the internet in its own memory; and two children that have gone wrong.
func TestMain(m *testing.M) {
	switch os.Args[0] {
	case "injected":
		_, n := newInternet()
		os.Exit(child(n))
	case "flooding":
		for {
			_, _ = os.Stdout.Write(make([]byte, 1<<12))
		}
	case "crashing":
		_, _ = os.Stdout.WriteString("part")
		os.Exit(2)
	}
	m.Run()
}

func through(ctx context.Context, t *testing.T, name string, p Policy, path string) (string, error) {
	if err := confine.Check(); err != nil {
		lab.Missing(t, "%v", err)
	}
	ended := 0
	download, err := start(ctx, name, order{p, "https://" + realName + path}, func() { ended++ })
	lab.Check(t, err)
	got, err := io.ReadAll(download)
	if download.Close(); ended != 1 {
		t.Errorf("its place was given back %d times", ended)
	}
	return string(got), err
}

func TestTheChildHasNoFileAndNoCredential(t *testing.T) {
	t.Setenv("SUPERFARM_TOKEN", "the owner's")
	// Open to every user, so that only the confinement keeps the child out.
	file, err := os.CreateTemp("", "open") //nolint:usetesting // a test's own folder is private
	lab.Check(t, err)
	defer os.Remove(file.Name())
	lab.Check(t, file.Chmod(0o666))
	file.Close()
	if got := probe(file.Name()); !strings.HasPrefix(got, "read=true list=true write=true") || !strings.Contains(got, "owner") {
		t.Fatalf("the control: %s", got)
	}
	got, err := through(t.Context(), t, "injected", testPolicy, "/probe?file="+url.QueryEscape(file.Name()))
	if got != `read=false list=false write=false root=false token=""` || err != nil {
		t.Errorf("%s, %v", got, err)
	}
}

func TestAFailureOfTheChildIsNeverAWholeFile(t *testing.T) {
	stalls := testPolicy
	stalls.Stall = 50 * time.Millisecond
	_, err := through(t.Context(), t, "injected", stalls, "/stall")
	if api.CodeOf(err) != api.CodeTimeout || !strings.Contains(err.Error(), "stalled") {
		t.Errorf("stalled: %v", err)
	}
	if got, err := through(t.Context(), t, "flooding", testPolicy, "/"); api.CodeOf(err) != api.CodeTooLarge || len(got) > 1<<16 {
		t.Errorf("flooded with %d bytes: %v", len(got), err)
	}
	if _, err := through(t.Context(), t, "crashing", testPolicy, "/"); err == nil || !strings.Contains(err.Error(), "ended early") {
		t.Errorf("crashed: %v", err)
	}
	ctx, cancel := context.WithTimeoutCause(t.Context(), 300*time.Millisecond, errLate(testPolicy))
	defer cancel()
	if _, err := through(ctx, t, "injected", testPolicy, "/stall"); api.CodeOf(err) != api.CodeTimeout {
		t.Errorf("given up: %v", err)
	}
}
